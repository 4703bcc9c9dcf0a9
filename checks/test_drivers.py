"""Apache's cqlsh and Python driver, against three nodes with TLS and accounts."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster, Session
from cassandra.query import SimpleStatement
from cassandra.util import Date, Duration, Time

from local_cluster import LocalCluster, wait_until

EXPECTED_WARNINGS = (
    "Downgrading core protocol version",
    # About the driver's own defaults, and logged before it connects to anything.
    "Cluster.__init__ called with contact_points specified, but no load_balancing_policy",
)

SCALARS: dict[str, list[object]] = {
    "ascii": ["", "plain"],
    "bigint": [-(2**63), 2**63 - 1],
    "blob": [b"", b"\x00\xff"],
    "boolean": [False, True],
    "date": [Date("1969-12-31"), Date("2013-01-01")],
    "decimal": [Decimal("-1E+30"), Decimal("3.14159")],
    "double": [float("-inf"), 0.1],
    "duration": [Duration(-1, -2, -3), Duration(14, 3, 10**15)],
    "float": [-1.5, 2.0**100],
    "inet": ["2001:db8::1", "192.0.2.1"],
    "int": [-(2**31), 2**31 - 1],
    "smallint": [-(2**15), 2**15 - 1],
    "text": ["it's", "日本語 🪁"],
    "time": [Time(0), Time("23:59:59.999999999")],
    "timestamp": [datetime(1901, 2, 3), datetime(2013, 1, 1, 5, 15, 0, 125_000)],
    "timeuuid": [
        UUID("ffffffff-0000-11ee-8000-000000000001"),
        UUID("00000000-0001-11ee-8000-000000000001"),
    ],
    "tinyint": [-128, 127],
    "uuid": [
        UUID("00000000-0000-4000-8000-000000000000"),
        UUID("ffffffff-ffff-4fff-bfff-ffffffffffff"),
    ],
    "varchar": ["a", "b"],
    "varint": [-(10**40), 10**40],
}
"""Two values of each type, in ascending order."""


def driver_for(cluster: LocalCluster, contacts: list[str]) -> Cluster:
    assert cluster.secrets
    login = PlainTextAuthProvider("admin", cluster.secrets.password)
    return Cluster(contacts, auth_provider=login, ssl_context=cluster.secrets.tls())


def create_keyspace(session: Session, name: str, replication: int) -> None:
    session.execute(
        f"CREATE KEYSPACE {name} WITH replication = "
        f"{{'class': 'NetworkTopologyStrategy', 'datacenter1': {replication}}}"
    )


@pytest.fixture(scope="module")
def cluster() -> Iterator[LocalCluster]:
    with LocalCluster(secure=True) as cluster:
        with driver_for(cluster, cluster.addresses) as driver:
            session = driver.connect()
            # With one replica, a read at the default level sees every earlier write.
            create_keyspace(session, "shop", 1)
            session.execute(
                "CREATE TABLE shop.orders (region text, customer int, placed timestamp, "
                "name text STATIC, total decimal, PRIMARY KEY ((region, customer), placed)) "
                "WITH CLUSTERING ORDER BY (placed DESC)"
            )
        yield cluster


@pytest.fixture
def session(cluster: LocalCluster, caplog: pytest.LogCaptureFixture) -> Iterator[Session]:
    """A new driver, which must have logged no unexpected warning by the end of the test."""
    with driver_for(cluster, cluster.addresses[:1]) as driver:
        yield driver.connect("shop", wait_for_all_pools=True)
        records = caplog.get_records("setup") + caplog.get_records("call")
    warnings = [record.getMessage() for record in records if record.levelno >= logging.WARNING]
    assert [it for it in warnings if not it.startswith(EXPECTED_WARNINGS)] == []


def test_sees_three_nodes(cluster: LocalCluster, session: Session) -> None:
    hosts = session.cluster.metadata.all_hosts()
    assert sorted(host.address for host in hosts) == cluster.addresses
    assert {(it.is_up, it.datacenter, it.rack) for it in hosts} == {(True, "datacenter1", "rack1")}
    assert len({host.host_id for host in hosts}) == 3
    assert session.cluster.protocol_version == 4


def test_sees_the_schema(session: Session) -> None:
    table = session.cluster.metadata.keyspaces["shop"].tables["orders"]
    assert [column.name for column in table.partition_key] == ["region", "customer"]
    assert [(it.name, it.is_reversed) for it in table.clustering_key] == [("placed", True)]
    assert table.columns["name"].is_static
    assert table.columns["total"].cql_type == "decimal"
    assert not table.is_compact_storage


def test_routes_by_token(cluster: LocalCluster, session: Session) -> None:
    metadata = session.cluster.metadata
    insert = session.prepare("INSERT INTO orders (region, customer, placed) VALUES (?, ?, 0)")
    select = session.prepare(
        "SELECT token(region, customer) FROM orders WHERE region = ? AND customer = ?"
    )
    coordinators = set()
    for customer in range(60):
        # Keys of every length, with bytes above 127, where Cassandra's Murmur3 is its own.
        key = ("é" * (customer % 20) + "x" * (customer % 2), customer)
        routing_key = insert.bind(key).routing_key
        coordinator = session.execute(insert, key).response_future.coordinator_host
        assert [coordinator] == metadata.get_replicas("shop", routing_key)
        token = metadata.token_map.token_class.from_key(routing_key)
        assert session.execute(select, key).one() == (token.value,)
        coordinators.add(coordinator.address)
    assert sorted(coordinators) == cluster.addresses


@pytest.mark.parametrize("kind", SCALARS)
def test_round_trips(session: Session, kind: str) -> None:
    values = SCALARS[kind]
    # A duration has no order, so it cannot be in a key.
    key_kind, keys = ("int", SCALARS["int"]) if kind == "duration" else (kind, values)
    session.execute(f"CREATE TABLE of_{kind} (p int, c {key_kind}, v {kind}, PRIMARY KEY (p, c))")
    insert = f"INSERT INTO of_{kind} (p, c, v) VALUES (?, ?, ?)"
    rows = list(zip(keys, values, strict=True))
    for row in reversed(rows):
        session.execute(session.prepare(insert), (0, *row))
        # Unprepared, the driver writes the values into the text, as literals.
        session.execute(insert.replace("?", "%s"), (1, *row))
    for partition in (0, 1):
        assert list(session.execute(f"SELECT c, v FROM of_{kind} WHERE p = {partition}")) == rows


def test_pages(session: Session) -> None:
    session.execute("CREATE TABLE paged (p int, c int, PRIMARY KEY (p, c))")
    rows = [(p, c) for p in range(10) for c in range(25)]
    insert = session.prepare("INSERT INTO paged (p, c) VALUES (?, ?)")
    for row in rows:
        session.execute(insert, row)

    everything = session.execute(SimpleStatement("SELECT p, c FROM paged", fetch_size=7))
    assert len(everything.current_rows) == 7
    assert sorted(everything) == rows

    backwards = "SELECT c FROM paged WHERE p = 3 ORDER BY c DESC LIMIT 20"
    result = session.execute(SimpleStatement(backwards, fetch_size=6))
    assert [row.c for row in result] == list(range(24, 4, -1))


def test_hears_of_changes_made_elsewhere(cluster: LocalCluster, session: Session) -> None:
    metadata = session.cluster.metadata
    with driver_for(cluster, cluster.addresses[2:]) as other_driver:
        other = other_driver.connect()
        create_keyspace(other, "news", 3)
        wait_until("the keyspace is heard of", lambda: "news" in metadata.keyspaces)
        other.execute("CREATE TABLE news.items (id int PRIMARY KEY)")
        wait_until("the table is heard of", lambda: "items" in metadata.keyspaces["news"].tables)
        other.execute("DROP TABLE news.items")
        wait_until("the table is gone", lambda: not metadata.keyspaces["news"].tables)
        other.execute("DROP KEYSPACE news")
        wait_until("the keyspace is gone", lambda: "news" not in metadata.keyspaces)


def test_a_prepared_statement_follows_a_recreated_table(session: Session) -> None:
    session.execute("CREATE TABLE reborn (id int PRIMARY KEY, a int, b text)")
    session.execute("INSERT INTO reborn (id, a, b) VALUES (1, 2, 'three')")
    select = session.prepare("SELECT * FROM reborn WHERE id = ?")
    assert session.execute(select, [1]).one()._asdict() == {"id": 1, "a": 2, "b": "three"}

    session.execute("DROP TABLE reborn")
    # Four bytes of text would pass for the old table's int.
    session.execute("CREATE TABLE reborn (id int PRIMARY KEY, x text, y double, z boolean)")
    assert session.execute(select, [1]).one() is None
    session.execute("INSERT INTO reborn (id, x, y, z) VALUES (1, 'four', 0.5, true)")
    expected = {"id": 1, "x": "four", "y": 0.5, "z": True}
    assert session.execute(select, [1]).one()._asdict() == expected


def cqlsh(cluster: LocalCluster, home: Path, script: str, *contact: str) -> str:
    """Runs a script, which must succeed with no warning."""
    assert cluster.secrets
    credentials = home / "credentials"
    credentials.touch(0o600)
    credentials.write_text(
        f"[PlainTextAuthProvider]\nusername = admin\npassword = {cluster.secrets.password}\n"
    )
    command = [str(Path(sys.executable).with_name("cqlsh")), *(contact or cluster.addresses[:1])]
    command += ["-e", script, "--ssl", "--credentials", str(credentials)]
    environment = {"HOME": str(home), "LANG": "C.UTF-8", "TZ": "UTC"}
    environment["SSL_CERTFILE"] = str(cluster.secrets.authority)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert "warning" not in done.stdout.lower()
    return done.stdout


def test_cqlsh_sees_the_nodes_and_the_schema(cluster: LocalCluster, tmp_path: Path) -> None:
    peers = cqlsh(cluster, tmp_path, "SELECT peer FROM system.peers")
    assert [address in peers for address in cluster.addresses] == [False, True, True]
    assert "shop" in cqlsh(cluster, tmp_path, "DESCRIBE KEYSPACES").split()
    table = cqlsh(cluster, tmp_path, "DESCRIBE TABLE shop.orders")
    assert "PRIMARY KEY ((region, customer), placed)" in table
    assert "CLUSTERING ORDER BY (placed DESC)" in table


def test_cqlsh_writes_and_reads(cluster: LocalCluster, tmp_path: Path) -> None:
    output = cqlsh(
        cluster,
        tmp_path,
        "USE shop; CONSISTENCY QUORUM; INSERT INTO orders (region, customer, placed, name, total) "
        "VALUES ('north', 7, '2013-01-01 05:15+0000', 'Zoë', 19.90); "
        "SELECT * FROM orders WHERE region = 'north' AND customer = 7",
    )
    rows = [[cell.strip() for cell in line.split("|")] for line in output.splitlines()]
    assert ["north", "7", "2013-01-01 05:15:00.000000+0000", "Zoë", "19.90"] in rows


def test_cqlsh_traces_a_write_through_its_replicas(cluster: LocalCluster, tmp_path: Path) -> None:
    with driver_for(cluster, cluster.addresses) as driver:
        session = driver.connect()
        create_keyspace(session, "traced", 3)
        session.execute("CREATE TABLE traced.t (k text PRIMARY KEY)")
    script = "CONSISTENCY ALL; TRACING ON; INSERT INTO traced.t (k) VALUES ('secret')"
    output = cqlsh(cluster, tmp_path, script)
    rows = [[cell.strip() for cell in line.split("|")] for line in output.splitlines()]
    writers = [row[2] for row in rows if row[0].startswith("Finished write in")]
    assert sorted(writers) == cluster.addresses
    assert "VALUES (?)" in output
    assert "Request complete" in output
    assert "secret" not in output
