"""Saves three real nodes that disagree, under load, and restores them into one node and into five.

`directory` uses a file:// URL. `s3` starts SeaweedFS, whose binary is $WEED or else `weed`.
Prints what it finds, and exits 1 if anything is amiss.
"""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

from cassandra import ConsistencyLevel, InvalidRequest
from cassandra.cluster import Session
from cassandra.query import SimpleStatement

from flights import connect
from local_cluster import QUOIT, LocalCluster, Node, wait_until
from storage import MIB, Verdict, note, run

WEED = shutil.which(os.environ.get("WEED", "weed"))
SCHEMA = [
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}",
    "CREATE TYPE k.point (x int, y int)",
    "CREATE TABLE k.rows (p int, c int, v int, at frozen<point>, PRIMARY KEY (p, c))",
    "CREATE INDEX ON k.rows (v)",
    "CREATE TABLE k.sums (id int PRIMARY KEY, n counter)",
    "CREATE TABLE k.carts (id int PRIMARY KEY, v int) WITH conflict_resolution = 'causal'",
    "CREATE TABLE k.web (id int PRIMARY KEY, page family<int>)"
    " WITH FAMILY page = {'max_versions': 2}",
    "CREATE TABLE k.blobs (id int PRIMARY KEY, v blob)",
    "CREATE TABLE k.load (id int PRIMARY KEY)",
]
QUERIES = [
    "SELECT p, c, v, writetime(v), at FROM k.rows",
    "SELECT p, c FROM k.rows WHERE v = 101",
    "SELECT * FROM k.sums",
    "SELECT siblings(v) FROM k.carts",
    "SELECT versions(page['a']) FROM k.web",
    "SELECT * FROM k.blobs",
]
KEYS = str(tuple(range(12)))
TTL_SECONDS = 50_000


class Directory:
    def __init__(self, path: Path) -> None:
        self.url, self._path = f"file://{path}", path

    def files(self) -> dict[str, int]:
        return {f"files/{it.name}": it.stat().st_size for it in (self._path / "files").iterdir()}

    def read(self, name: str) -> bytes:
        return (self._path / name).read_bytes()

    def write(self, name: str, contents: bytes) -> None:
        (self._path / name).write_bytes(contents)

    def delete(self, name: str) -> None:
        (self._path / name).unlink()


class Bucket:
    """Nodes reach it by S3. This reaches the same objects by SeaweedFS's own interface."""

    url = "s3://backups/some/prefix"

    def __init__(self, host: str) -> None:
        self._root = f"http://{host}:8888/buckets/backups/some/prefix"

    def files(self) -> dict[str, int]:
        entries = json.loads(self.read("files/?limit=10000"))["Entries"]
        return {f"files/{Path(it['FullPath']).name}": it["FileSize"] for it in entries}

    def read(self, name: str) -> bytes:
        return self._call("GET", name)

    def write(self, name: str, contents: bytes) -> None:
        self._call("PUT", name, contents)

    def delete(self, name: str) -> None:
        self._call("DELETE", name)

    def is_ready(self) -> bool:
        try:
            self.write("notes", os.urandom(4096))
        except (URLError, OSError):
            return False
        return True

    def _call(self, method: str, name: str, body: bytes | None = None) -> bytes:
        headers = {"Accept": "application/json", "Content-Type": "application/octet-stream"}
        request = Request(f"{self._root}/{name}", body, headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
            return bytes(response.read())


Store = Directory | Bucket


@contextmanager
def seaweed(host: str, directory: Path) -> Iterator[Bucket]:
    """Nodes that start within it have its endpoint and credentials, and no other AWS setting."""
    if WEED is None:
        sys.exit("SeaweedFS is missing: install it, or set WEED")
    key, secret = secrets.token_hex(10), secrets.token_hex(20)
    identity = {"name": "q", "actions": ["Admin", "Read", "Write", "List"]}
    credentials = [{"accessKey": key, "secretKey": secret}]
    config = directory / "s3.json"
    config.write_text(json.dumps({"identities": [{**identity, "credentials": credentials}]}))
    for name in [it for it in os.environ if it.startswith("AWS_") or "PROXY" in it.upper()]:
        del os.environ[name]
    command = [
        *(WEED, "server", f"-dir={directory}", f"-ip={host}", f"-ip.bind={host}", "-s3"),
        *(f"-s3.config={config}", "-s3.port.iceberg=0", "-master.telemetry=false"),
        *("-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=32"),
        *(f"-s3.localSocket={directory}/s3", f"-filer.localSocket={directory}/filer"),
    ]
    with (
        (directory / "log").open("wb") as log,
        subprocess.Popen(command, cwd=directory, stdout=log, stderr=log) as server,
    ):
        try:
            os.environ.update(AWS_ACCESS_KEY_ID=key, AWS_SECRET_ACCESS_KEY=secret)
            os.environ.update(AWS_ENDPOINT=f"http://{host}:8333", AWS_ALLOW_HTTP="true")
            wait_until("SeaweedFS is ready", Bucket(host).is_ready)
            yield Bucket(host)
        finally:
            server.kill()


def refusal(node: Node, *words: str) -> str:
    command = [str(QUOIT), "admin", "--host", node.address, *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    return done.stderr if done.returncode == 1 else ""


def logs_of(cluster: LocalCluster) -> str:
    return "".join(node.log.read_text() for node in cluster.nodes)


def ask(session: Session, query: str, level: int = ConsistencyLevel.ONE) -> list[Any]:
    return list(session.execute(SimpleStatement(query, consistency_level=level, fetch_size=16)))


def diverge(cluster: LocalCluster, mebibytes: int) -> None:
    """Each node takes writes while it is alone, and its hints are then destroyed."""
    with connect(cluster.addresses) as session:
        for statement in SCHEMA:
            session.execute(statement)
        rows = f"p IN {KEYS} AND c IN (0, 1, 2, 3, 4)"
        ask(session, f"UPDATE k.rows SET v = 0, at = {{x: 1}} WHERE {rows}", ConsistencyLevel.ALL)
        insert = session.prepare("INSERT INTO k.blobs (id, v) VALUES (?, ?)")
        insert.consistency_level = ConsistencyLevel.ALL
        for key in range(mebibytes * 4):
            session.execute(insert, (key, os.urandom(MIB // 4)))
    cluster.kill()
    for number, node in enumerate(cluster.nodes):
        cluster.start(node)
        script = f"""CONSISTENCY ONE;
            DELETE FROM k.rows WHERE p = {number};
            DELETE FROM k.rows WHERE p = 3 AND c >= {number} AND c <= {number};
            UPDATE k.rows SET v = {100 + number} WHERE p IN (4, 5, 6, 7) AND c = {number};
            UPDATE k.rows USING TTL {TTL_SECONDS} SET v = 9 WHERE p = 8 AND c = {number};
            UPDATE k.sums SET n = n + {1 << number} WHERE id IN {KEYS};
            INSERT INTO k.carts (id, v) VALUES (0, {number});
            UPDATE k.web USING TIMESTAMP {number} SET page['a'] = {number} WHERE id = 0;"""
        run(node, "shell", script)
        node.kill()
        shutil.rmtree(node.data_dir / "hints", ignore_errors=True)
    cluster.start()


def save_under_load(cluster: LocalCluster, session: Session, store: Store) -> int:
    """Returns how many writes had been acknowledged when it began."""
    written: list[int] = []
    done = threading.Event()

    def write() -> None:
        while not done.is_set():
            session.execute(f"INSERT INTO k.load (id) VALUES ({len(written)})")
            written.append(len(written))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        wait_until("the load runs", lambda: len(written) > 20)
        before, started = len(written), time.monotonic()
        [saved] = cluster.admin("snapshot", "--to", store.url, "--name", "first", "k")
    finally:
        done.set()
        writer.join()
    note(f"saved {saved['bytes'] / MIB:.1f} MiB in {time.monotonic() - started:.1f} s")
    note(f"beside {len(written) - before} writes")
    return before


def check_damage(verdict: Verdict, cluster: LocalCluster, store: Store, name: str) -> None:
    sound, restore = store.read(name), ["restore", "--from", store.url, "--name", "first"]
    store.write(name, sound[:-100] + bytes([sound[-100] ^ 1]) + sound[-99:])
    said = refusal(cluster.nodes[0], *restore)
    verdict.expect("a damaged file is named", f"{name} is damaged" in said)
    store.delete(name)
    said = refusal(cluster.nodes[0], *restore)
    verdict.expect("a missing file is named", f"{name} is missing" in said)
    store.write(name, sound)
    shown = run(cluster.nodes[0], "shell", "DESCRIBE TABLES;")
    verdict.expect("neither has made a table", "carts" not in shown)


def check_life_goes_on(verdict: Verdict, session: Session, stale: bytes) -> None:
    for _ in range(10):
        ask(session, "UPDATE k.sums SET n = n + 10 WHERE id = 0")
    [(context,)] = ask(session, "SELECT context() FROM k.carts")
    ask(session, "INSERT INTO k.carts (id, v) VALUES (0, 7)")
    replace = "UPDATE k.carts USING CONTEXT 0x{} SET v = 8 WHERE id = 0"
    ask(session, replace.format(context.hex()))
    try:
        ask(session, replace.format(stale.hex()))
        verdict.expect("an old context is refused", False)
    except InvalidRequest as error:
        verdict.expect("an old context is refused", "context" in str(error))
    [(total,)] = session.execute("SELECT n FROM k.sums WHERE id = 0")
    [(siblings,)] = session.execute("SELECT siblings(v) FROM k.carts")
    verdict.expect("later increments count", total == 107)
    verdict.expect("later causal writes count", sorted(siblings) == [7, 8])
    [(ttl,)] = ask(session, "SELECT ttl(v) FROM k.rows WHERE p = 8 AND c = 1")
    verdict.expect("a TTL has run on", TTL_SECONDS - 3600 < ttl < TTL_SECONDS)


def check(verdict: Verdict, store: Store, mebibytes: int) -> None:
    with LocalCluster(3) as old:
        diverge(old, mebibytes)
        with connect(old.addresses) as session:
            acknowledged = save_under_load(old, session, store)
            largest = max(store.files(), key=store.files().__getitem__)
            expected = [ask(session, query, ConsistencyLevel.ALL) for query in QUERIES]
            [(stale,)] = ask(session, "SELECT context() FROM k.carts")
            verdict.expect("the deletes were made", len(expected[0]) == 9 * 5 - 3)
            [again] = old.admin("snapshot", "--to", store.url, "--name", "second")
            verdict.at_most("the part sent again", again["bytes_sent"] / again["bytes"], 0.5)
            session.execute("DROP TABLE k.rows")
            old.admin("undrop", "k.rows")
            verdict.expect("a dropped table is back", ask(session, QUERIES[1]) == expected[1])
        wait_until("it is repaired", lambda: "undropped are in step" in logs_of(old))
        logs = logs_of(old)
        hidden = [os.environ.get(f"AWS_{it}") for it in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY")]
        verdict.expect("no log has a credential", not any(it and it in logs for it in hidden))

    for size in (1, 5):
        with LocalCluster(size) as new:
            check_damage(verdict, new, store, largest)
            started = time.monotonic()
            new.admin("restore", "--from", store.url, "--name", "first")
            note(f"restored into {size} in {time.monotonic() - started:.1f} s")
            with connect(new.addresses) as session:
                for query, rows in zip(QUERIES, expected, strict=True):
                    verdict.expect(query, ask(session, query) == rows)
                loaded = {row.id for row in ask(session, "SELECT id FROM k.load")}
                verdict.expect("all that was acknowledged", loaded >= set(range(acknowledged)))
                if size == 1:
                    session.execute(SCHEMA[0].replace("CREATE", "ALTER").replace("3", "1"))
                    new.admin("wait")
                check_life_goes_on(verdict, session, stale)
            if size == 5:
                new.admin("snapshots", "--in", store.url, "--keep", "1")
                listed = [it["name"] for it in new.admin("snapshots", "--in", store.url)]
                verdict.expect("pruning keeps the newest", listed == ["second"])
                new.admin("restore", "--from", store.url, "--table", "k.blobs", "--as", "copy")


def check_moves(verdict: Verdict, url: str, rows: int = 2000) -> None:
    """With one replica, a range that a snapshot misses as it moves is on no other node."""
    with LocalCluster(2) as cluster, connect(cluster.addresses[:1]) as session:
        session.execute(SCHEMA[0].replace("3", "1"))
        for table in ("live", "gone"):
            session.execute(f"CREATE TABLE k.{table} (id int PRIMARY KEY, v int)")
            for first in range(0, rows, 100):
                keys = tuple(range(first, first + 100))
                session.execute(f"UPDATE k.{table} SET v = 1 WHERE id IN {keys}")
        session.execute("DROP TABLE k.gone")
        names: list[str] = []
        joiner = cluster.add()
        while not joiner.has_been_ready():
            # It is refused until the joiner is seen to be up.
            name = f"s{len(names)}"
            said = refusal(cluster.nodes[0], "snapshot", "--to", url, "--name", name)
            if not said:
                names.append(name)
            elif "down" not in said:
                verdict.expect(f"a snapshot beside a move: {said}", False)
        cluster.settle(joiner)
        cluster.admin("undrop", "k.gone")
        for name in names:
            cluster.admin("restore", "--from", url, "--name", name, "--table=k.live", "--as", name)
        counts = [ask(session, f"SELECT count(*) FROM k.{it}")[0].count for it in ["gone", *names]]
        verdict.expect("a move has carried a dropped table", counts[0] == rows)
        verdict.expect(f"{len(names)} snapshots beside a join are whole", set(counts[1:]) == {rows})


def check_unshared(verdict: Verdict, directory: Path) -> None:
    """Each node has its own working directory, and so its own /proc/self/cwd."""
    hosts = {}
    with LocalCluster(1) as claimed:
        for number in (11, 12):
            (home := directory / str(number) / "backups").mkdir(parents=True)
            subnet = claimed.addresses[0].rpartition(".")[0]
            hosts[f"{subnet}.{number}"] = ("env", f"--chdir={home.parent}")
        with LocalCluster(hosts=hosts) as cluster:
            said = refusal(cluster.nodes[0], "snapshot", "--to", "file:///proc/self/cwd/backups")
    verdict.expect("a directory that is not shared is refused", "all nodes share" in said)


def check_wrong_key(verdict: Verdict, url: str) -> None:
    os.environ["AWS_SECRET_ACCESS_KEY"] = secrets.token_hex(20)
    with LocalCluster(1) as cluster:
        said = refusal(cluster.nodes[0], "snapshot", "--to", url)
        shown = said + cluster.nodes[0].log.read_text()
    hidden = [os.environ[f"AWS_{it}"] for it in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "ENDPOINT")]
    verdict.expect(f"a wrong key is explained: {said.strip()}", "Signature" in said)
    verdict.expect("and no setting is shown", not any(it in shown for it in hidden))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", choices=["directory", "s3"])
    parser.add_argument("--mebibytes", type=int, default=200, help="of each replica's blobs")
    parser.add_argument("--s3-host", default="127.0.16.1", help="where SeaweedFS is to listen")
    arguments, verdict = parser.parse_args(), Verdict()
    with tempfile.TemporaryDirectory(prefix="quoit-") as scratch:
        if arguments.store == "directory":
            check(verdict, Directory(Path(scratch) / "backups"), arguments.mebibytes)
            check_moves(verdict, f"file://{scratch}/moving")
            check_unshared(verdict, Path(scratch))
        else:
            with seaweed(arguments.s3_host, Path(scratch)) as bucket:
                check(verdict, bucket, arguments.mebibytes)
                check_wrong_key(verdict, bucket.url)
    return 1 if verdict.misses else 0


if __name__ == "__main__":
    sys.exit(main())
