"""A node's HTTP API, for the checks of it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse

from local_cluster import HTTP_PORT


@contextmanager
def call(
    host: str, method: str, path: str, body: Iterable[bytes] | bytes | None = None, **headers: str
) -> Iterator[HTTPResponse]:
    """Raises unless the request succeeded in full."""
    with closing(HTTPConnection(host, HTTP_PORT, timeout=120)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        if response.status not in (200, 204):
            raise RuntimeError(f"{method} {path}: {response.status} {response.read(2000)!r}")
        yield response


def cql(host: str, query: str) -> None:
    with call(host, "POST", "/v1/cql", json.dumps({"query": query}).encode()):
        pass


def create_table(host: str, name: str, definition: str, replicas: int = 1) -> str:
    """In the keyspace `checks`. Returns the path of its rows."""
    replication = {"class": "SimpleStrategy", "replication_factor": replicas}
    cql(host, f"CREATE KEYSPACE IF NOT EXISTS checks WITH replication = {replication}")
    cql(host, f"CREATE TABLE checks.{name} {definition}")
    return f"/v1/keyspaces/checks/tables/{name}/rows"
