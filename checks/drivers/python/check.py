"""Apache's Python driver. `test_languages.py` says what it is given and what it must do."""

import os
import ssl
import sys
import time
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from cassandra import ConsistencyLevel
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster, Session
from cassandra.query import PreparedStatement, SimpleStatement
from cassandra.util import Date, Duration, Time

VALUES = {
    "c_ascii": "plain",
    "c_bigint": -(2**63),
    "c_blob": b"\x00\xff",
    "c_boolean": True,
    "c_date": Date("1969-12-31"),
    "c_decimal": Decimal("-3.140"),
    "c_double": 0.1,
    "c_duration": Duration(14, 3, 4),
    "c_float": 1.5,
    "c_inet": "192.0.2.1",
    "c_int": 2**31 - 1,
    "c_smallint": -(2**15),
    "c_text": "日本語 🪁",
    "c_time": Time(1_000_000_002),
    "c_timestamp": datetime(2013, 1, 1, 5, 15, 0, 125_000),
    "c_timeuuid": UUID("ffffffff-0000-11ee-8000-000000000001"),
    "c_tinyint": -128,
    "c_uuid": UUID("00000000-0000-4000-8000-000000000002"),
    "c_varint": -(10**30),
    "c_list": [3, 1, 3],
    "c_set": {"a", "b"},
    "c_map": {"a": 1, "b": 2},
    "c_tuple": (1, "one"),
    "c_place": ("Main", 7),
    "c_nested": {"home": [("Main", 7)]},
    "c_vector": [0.5, -1.0, 2.0],
}


def prepare(session: Session, cql: str) -> PreparedStatement:
    statement = session.prepare(cql)
    statement.consistency_level = ConsistencyLevel.QUORUM
    return statement


def round_trip(session: Session) -> None:
    select = prepare(session, "SELECT * FROM every_type WHERE id = ?")
    for column, value in VALUES.items():
        insert = prepare(session, f"INSERT INTO every_type (id, {column}) VALUES (1, ?)")
        session.execute(insert, [value])
    for key in (0, 1):
        row = session.execute(select, [key]).one()._asdict()
        assert row == VALUES | {"id": key}, row


def page(session: Session, insert: PreparedStatement) -> None:
    for number in range(100):
        session.execute(insert, [0, number])
    select = prepare(session, "SELECT c FROM numbers WHERE p = 0")
    select.fetch_size = 7
    result = session.execute(select)
    assert len(result.current_rows) == 7
    assert [row.c for row in result] == list(range(100))


def kinds_of_table(session: Session) -> None:
    def one(cql: str, *values: object) -> tuple[Any, ...]:
        return tuple(session.execute(prepare(session, cql), values).one() or ())

    tables = session.cluster.metadata.keyspaces[session.keyspace].tables
    assert tables["web"].columns["anchor"].cql_type == "map<text, text>"
    assert list(tables["users"].indexes) == ["users_city_idx"]

    read_cart = "SELECT siblings(items), context() FROM carts WHERE id = 'ann'"
    siblings, context = one(read_cart)
    assert siblings == [{"eggs"}, {"milk"}]
    one("UPDATE carts USING CONTEXT ? SET items = ? WHERE id = 'ann'", context, {"eggs", "milk"})
    assert one(read_cart)[0] == [{"eggs", "milk"}]

    page = one("SELECT anchor, versions(anchor[?]) FROM web WHERE site = 'a'", "home")
    assert page == ({"home": "new"}, [(2, "new"), (1, "old")])

    one("UPDATE hits SET total = total + ? WHERE site = 'a'", 5)
    assert one("SELECT total FROM hits WHERE site = 'a'") == (5,)

    claim = "INSERT INTO users (name, city) VALUES ('ann', ?) IF NOT EXISTS"
    assert [one(claim, "Oslo"), one(claim, "Rome")] == [(True,), (False, "ann", "Oslo")]


def follow_nodes(session: Session, insert: PreparedStatement) -> None:
    select = prepare(session, "SELECT c FROM numbers WHERE p = ?")
    local = prepare(session, "SELECT host_id FROM system.local")
    key = 0
    for line in sys.stdin:
        answered, least = set[UUID](), key + 20
        while len(answered) < int(line) or key < least:
            key += 1
            session.execute(insert, [key, -key])
            assert session.execute(select, [key]).one().c == -key
            answered.update(session.execute(local).one().host_id for _ in range(3))
            time.sleep(0.01)
        print("ok", flush=True)


def main(host: str, port: str, keyspace: str, schema: str) -> None:
    login = PlainTextAuthProvider(os.environ["QUOIT_USER"], os.environ["QUOIT_PASSWORD"])
    tls = ssl.create_default_context(cafile=os.environ["QUOIT_TLS_CA"])
    with Cluster([host], port=int(port), auth_provider=login, ssl_context=tls) as cluster:
        session = cluster.connect(keyspace)
        for cql in Path(schema).read_text("utf-8").split(";")[:-1]:
            session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.QUORUM))
        round_trip(session)
        insert = prepare(session, "INSERT INTO numbers (p, c) VALUES (?, ?)")
        page(session, insert)
        kinds_of_table(session)
        follow_nodes(session, insert)


if __name__ == "__main__":
    main(*sys.argv[1:])
