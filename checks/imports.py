"""Imports from a real Cassandra beside dual writes, with a kill -9 midway, and compares the sides.

    python imports.py CASSANDRA_HOST

It drops and creates the keyspace `import_check` there. The comparison here shares no code with
`quoit import --verify`, and both must catch differences that are planted at the end.
"""

import argparse
import random
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cassandra import ConsistencyLevel
from cassandra.cluster import Cluster, Session
from cassandra.concurrent import execute_concurrent
from cassandra.protocol import _ProtocolHandler
from cassandra.query import SimpleStatement, dict_factory

from local_cluster import QUOIT, LocalCluster, wait_until

KEYSPACE = "import_check"
QUORUM = ConsistencyLevel.QUORUM
# For each column: its type, and a literal in which # stands for a small number.
TYPES = {
    "a": ("ascii", "'a#'"),
    "bi": ("bigint", "-#"),
    "bl": ("blob", "0x00ff"),
    "bo": ("boolean", "true"),
    "da": ("date", "'2024-02-29'"),
    "de": ("decimal", "#.500"),
    "dou": ("double", "NaN"),
    "du": ("duration", "1y#d"),
    "f": ("float", "#.25"),
    "ine": ("inet", "'::#'"),
    "i": ("int", "#"),
    "empty": ("int", "blob_as_int(0x)"),
    "sm": ("smallint", "#"),
    '"Odd ""name"': ("text", "'it''s 日本#'"),
    "ti": ("time", "'13:30:54.234'"),
    "ts": ("timestamp", "#"),
    "tu": ("timeuuid", "13814000-1dd2-11b2-8080-80808080808#"),
    "tin": ("tinyint", "#"),
    "uu": ("uuid", "13814000-1dd2-41b2-8080-80808080808#"),
    "va": ("varint", "123456789012345678901234567890#"),
    "ve": ("vector<float, 2>", "[#.5, 1]"),
    "vt": ("vector<text, 2>", "['#', 'b']"),
    "tup": ("tuple<int, text>", "(#, null)"),
    "fl": ("frozen<list<frozen<set<int>>>>", "[{#}, {}]"),
    "fu": ("frozen<area>", "{corner: {x: #}}"),
    "l": ("list<int>", "[#, 1, #]"),
    "s": ("set<text>", "{'#', 'z'}"),
    "m": ("map<int, frozen<point>>", "{#: {y: 'y'}}"),
    "u": ("point", "{x: #, z: 1}"),
    "st": ("int STATIC", "#"),
    "sl": ("list<int> STATIC", "[#]"),
}
SCHEMA = [
    "CREATE TYPE point (x int, y text, z int)",
    "CREATE TYPE area (corner frozen<point>)",
    f"CREATE TABLE every (k int, c int, {', '.join(f'{n} {t}' for n, (t, _) in TYPES.items())},"
    " PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC)",
    "CREATE INDEX ON every (keys(m))",
    "CREATE INDEX ON every (i) USING 'sai'",
    "CREATE TABLE counts (k int, c int, n counter, total counter STATIC, PRIMARY KEY (k, c))",
    "CREATE TABLE wide (k int, c int, v int, PRIMARY KEY (k, c)) WITH default_time_to_live = 9000",
]
STAMPED = {"every": list(TYPES), "counts": [], "wide": ["v"]}


def statement(chance: random.Random, partitions: int) -> str:
    """A write of the application's. Even partitions have rows, and odd ones only statics."""
    k, c, n = 2 * chance.randrange(partitions), chance.randrange(3), chance.randrange(1, 10)
    ttl = f"USING TTL {chance.choice([0, 0, 5000, 80000])}"
    row, column = f"WHERE k = {k} AND c = {c}", chance.choice(list(TYPES)[:-2])
    values = ", ".join(literal for _, literal in TYPES.values())
    changes = ["l = l + [#]", "l = [#] + l", "l = l - [#]", "l = [#]", "s = s + {'#'}", "u.y = '#'"]
    changes += ["s = s - {'#'}", "s = {'#'}", "m[#] = {x: #}", f"{column} = {TYPES[column][1]}"]
    # A row's own liveness is hidden, so every row keeps `bo` until the row is deleted.
    updates = [f"UPDATE every {ttl} SET {it} {row}" for it in changes]
    doomed = chance.choice([row, f"WHERE k = {k}", row.replace("c =", "c >")])
    return chance.choice(
        [
            *[f"INSERT INTO every (k, c, {', '.join(TYPES)}) VALUES ({k}, {c}, {values}) {ttl}"]
            * 3,
            *[f"BEGIN BATCH UPDATE every SET bo = true {row}; {it}; APPLY BATCH" for it in updates],
            f"UPDATE every {ttl} SET st = #, sl = sl + [#] WHERE k = {k + n % 2}",
            f"INSERT INTO every (k, c) VALUES ({k}, {c + 3})",
            f"DELETE s, m[#], u.x, l FROM every {row}",
            f"DELETE FROM every {doomed}",
            *[f"UPDATE counts SET n = n + #, total = total - # {row}"] * 4,
            f"INSERT INTO wide (k, c, v) VALUES (0, {k}, #)",
            f"DELETE FROM wide WHERE k = 0 AND c = {k}",
        ]
    ).replace("#", str(n))


def write_to_both(sessions: list[Session], partitions: int, stop: threading.Event) -> int:
    chance, count, now = random.Random(2), 0, 0
    for session in sessions:
        session.cluster.timestamp_generator = lambda: now
    while not stop.is_set():
        cql, now, count = statement(chance, partitions), time.time_ns() // 1000, count + 1
        for session in chance.sample(sessions, 2):
            session.execute(SimpleStatement(cql, consistency_level=QUORUM))
    return count


def contents(session: Session, table: str) -> Iterator[tuple[Any, Any, list[float | None]]]:
    """Each row's key, its values and write times as the driver reads them, and its expiries."""
    stamps = "".join(f", writetime({it}), ttl({it})" for it in STAMPED[table])
    columns = ", ".join(STAMPED[table] or ["n", "total"])
    query = f"SELECT k, c, {columns}{stamps} FROM {table}"
    session.row_factory = dict_factory
    # The compiled decoder fails on a list with nulls, as `ttl` gives.
    session.client_protocol_handler = _ProtocolHandler
    page = session.execute(SimpleStatement(query, consistency_level=QUORUM, fetch_size=100))
    for row in page:
        expiries = []
        for name in [it for it in row if it.startswith("ttl(")]:
            ttls = row.pop(name)
            expiries += [it and it + time.time() for it in (ttls if type(ttls) is list else [ttls])]
        yield (table, row["k"], row["c"]), {it: repr(row[it]) for it in row}, expiries


def unequal_rows(sessions: list[Session]) -> set[Any]:
    theirs, ours = (
        {key: (row, ends) for table in STAMPED for key, row, ends in contents(it, table)}
        for it in sessions
    )
    unequal = theirs.keys() ^ ours.keys()
    for key in theirs.keys() & ours.keys():
        (row, expiries), (twin, others) = theirs[key], ours[key]
        gaps = (abs((a or 0) - (b or 0)) for a, b in zip(expiries, others, strict=True))
        if row != twin or max(gaps, default=0) > 5:
            print(key, sorted(row.items() ^ twin.items()) or "TTL")
            unequal.add(key)
    print(f"Python compared {len(theirs)} rows, and {len(unequal)} differ")
    return unequal


def check(source: Session, cluster: LocalCluster, host: str, partitions: int) -> None:
    checkpoint: Path = cluster.directory / "checkpoint"
    command = [str(QUOIT), "import", KEYSPACE, "--from", host, "--host", cluster.addresses[0]]
    command += ["--checkpoint", str(checkpoint), "--page-size", "50", "--concurrency", "32"]

    def run(*flags: str, status: int = 0) -> str:
        done = subprocess.run([*command, *flags], stdout=subprocess.PIPE, text=True, timeout=600)
        print(done.stdout, end="")
        assert done.returncode == status
        return done.stdout

    chance = random.Random(1)
    history = [statement(chance, partitions) for _ in range(partitions * 20)]
    history += [f"INSERT INTO wide (k, c, v) VALUES (0, {c}, 0)" for c in range(partitions * 10)]
    execute_concurrent(source, [(it, ()) for it in history], concurrency=16)
    run("--schema-only")
    with Cluster(cluster.addresses, protocol_version=4) as driver, ThreadPoolExecutor() as pool:
        quoit, stop = driver.connect(KEYSPACE), threading.Event()
        writes = pool.submit(write_to_both, [source, quoit], partitions, stop)
        try:
            with subprocess.Popen([*command, "--rate", str(partitions // 2)]) as first:
                try:
                    wait_until("there is a checkpoint", checkpoint.exists)
                    assert first.poll() is None
                finally:
                    first.kill()
            assert "after the checkpoint" in run()
            run("--verify")
        finally:
            stop.set()
        print(f"{writes.result()} writes went to both sides meanwhile")
        assert not unequal_rows([source, quoit])
        run("--verify")

        insert = "INSERT INTO wide (k, c, v) VALUES (1, {}, {}) USING TIMESTAMP {} AND TTL {}"
        for c, planted in enumerate([(2, 5, 900), (1, 6, 900), (1, 5, 800)]):
            source.execute(insert.format(c, 1, 5, 900))
            quoit.execute(SimpleStatement(insert.format(c, *planted), consistency_level=QUORUM))
        source.execute(insert.format(3, 1, 5, 0))
        quoit.execute(SimpleStatement(insert.format(4, 1, 5, 0), consistency_level=QUORUM))
        assert unequal_rows([source, quoit]) == {("wide", 1, c) for c in range(5)}
        assert run("--verify", status=1).count("DIFFERS") == 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cassandra")
    parser.add_argument("--partitions", type=int, default=200)
    parser.add_argument("--nodes", nargs="+", help="loopback addresses; by default, any three")
    args = parser.parse_args()
    hosts = args.nodes and dict.fromkeys(args.nodes, ())
    with Cluster([args.cassandra], protocol_version=4) as driver, LocalCluster(hosts=hosts) as ours:
        source = driver.connect()
        source.default_timeout = 60
        source.execute(f"DROP KEYSPACE IF EXISTS {KEYSPACE}")
        replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        source.execute(f"CREATE KEYSPACE {KEYSPACE} WITH replication = {replication}")
        source.set_keyspace(KEYSPACE)
        for definition in SCHEMA:
            source.execute(definition)
        check(source, ours, args.cassandra, args.partitions)
    print("passed")


if __name__ == "__main__":
    main()
