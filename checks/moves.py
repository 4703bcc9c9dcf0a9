"""Checks joins, departures and replacements, on real processes. Exits 1 if a bound is missed."""

import argparse
import json
import logging
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cassandra import ConsistencyLevel, Unavailable
from cassandra.cluster import Cluster, NoHostAvailable, Session
from cassandra.query import SimpleStatement

from local_cluster import MOVE_SECONDS, QUOIT, LocalCluster, Node, wait_until
from storage import MIB, Verdict

WINDOW_SECONDS = 0.25
SMALL = ("--memory", "128MiB")
REPLICATIONS = {
    "simple": "{'class': 'SimpleStrategy', 'replication_factor': 2}",
    "spread": "{'class': 'NetworkTopologyStrategy', 'east': 2, 'west': 1}",
}


def bench_command(cluster: LocalCluster, words: str) -> list[str]:
    hosts = ",".join(node.address for node in cluster.nodes if node.is_running)
    # Hundreds of scans at once would time one another out.
    words += " --concurrency 8" if "scan" in words else ""
    # The checks scan every row themselves.
    words += " --json --quiet --read-back 0"
    return [str(QUOIT), "bench", "--host", hosts, *words.split()]


def bench(cluster: LocalCluster, words: str) -> Any:
    """Raises if a request fails, or a read is wrong."""
    done = subprocess.run(bench_command(cluster, words), stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def load(cluster: LocalCluster, words: str) -> int:
    """Writes rows, and leaves them in settled files. Gives the bytes of all replicas."""
    bench(cluster, f"--workload write {words}")
    cluster.admin("flush")
    cluster.admin("compact")
    return sum(share["bytes"] for share in cluster.admin("status")["tables"])


def decommission(cluster: LocalCluster, *nodes: Node) -> None:
    for node in nodes:
        cluster.admin("decommission", node.address, "--no-wait")
    cluster.admin("wait")
    if any(node.exit_status() != 0 for node in nodes):
        raise RuntimeError("a node that left did not exit 0")


def p99_ms(reports: list[Any], start: float, end: float) -> float:
    """Of the requests that ended between two times, to within 5%."""
    counts: Counter[int] = Counter()
    for report in reports:
        for index, histogram in enumerate(report["window_histograms"]):
            opened = report["start_unix_seconds"] + index * WINDOW_SECONDS
            if start - WINDOW_SECONDS < opened < end:
                counts.update(dict(histogram))
    slower = counts.total() / 100
    for micros, count in sorted(counts.items(), reverse=True):
        slower -= count
        if slower < 0:
            return micros / 1000
    return float("inf")


def under_load(args: argparse.Namespace, verdict: Verdict) -> None:
    """Goes from 3 nodes to 6 and back, and replaces one, under steady reads and writes."""
    with LocalCluster(flags=("--memory", args.memory)) as cluster, ExitStack() as cleanup:
        load(cluster, f"--rows {args.rows}")
        steady = (
            f"--rate {args.rate // 2} --duration {5 * MOVE_SECONDS}s --concurrency 1024 "
            f"--window {WINDOW_SECONDS}s --histograms"
        )
        # Every write is of a new key, so that each one that is lost is missed.
        new_keys = f"--first-key {args.rows}"
        clients = []
        for words in f"write {new_keys} --rows {10**12}", f"read --rows {args.rows}":
            command = bench_command(cluster, f"--workload {words} {steady}")
            clients.append(cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)))
            cleanup.callback(clients[-1].kill)

        actions: dict[str, Callable[[], None]] = {
            "at rest": lambda: time.sleep(args.rest),
            "3 to 6 nodes": lambda: cluster.settle(*[cluster.add() for _ in range(3)]),
            "6 to 3 nodes": lambda: decommission(cluster, *cluster.nodes[:3]),
            "wipe and replace": lambda: cluster.settle(cluster.replace(cluster.nodes[3])),
        }
        phases = {}
        time.sleep(3)
        for name, action in actions.items():
            start = time.time()
            action()
            phases[name] = (start, time.time())
            time.sleep(args.rest / 4)
        for client in clients:
            client.send_signal(signal.SIGINT)
        writes, reads = reports = [json.loads(client.communicate()[0]) for client in clients]

        bound = max(3 * p99_ms(reports, *phases["at rest"]), args.p99)
        for name, (start, end) in phases.items():
            p99 = p99_ms(reports, start, end)
            verdict.at_most(f"{name} ({end - start:.1f} s): p99, ms", p99, bound)
        rate = writes["requests_per_second"] + reads["requests_per_second"]
        verdict.expect(f"the rate was kept: {rate:.0f} a second", rate > 0.98 * args.rate)
        verdict.at_most("failed requests", sum(it["errors"] + it["refused"] for it in reports), 0)
        verdict.at_most("wrong reads", reads["wrong_reads"], 0)
        rows = args.rows + writes["requests"]
        command = bench_command(cluster, f"--workload scan --rows {rows}")
        scan = subprocess.run(command, stdout=subprocess.DEVNULL)
        verdict.expect(f"all {rows} rows are there", scan.returncode == 0)


@contextmanager
def driver(node: Node) -> Iterator[Session]:
    with Cluster([node.address], protocol_version=4) as connection:
        yield connection.connect()


def compare_shares(cluster: LocalCluster, when: str, verdict: Verdict) -> None:
    """What each node holds by the driver's placement, against what the cluster says."""
    with driver(next(node for node in cluster.nodes if node.is_running)) as session:
        tokens = session.cluster.metadata.token_map
        owned: dict[tuple[str, str], float] = {}
        for before, token in zip([tokens.ring[-1], *tokens.ring], tokens.ring, strict=False):
            for keyspace in REPLICATIONS:
                # The driver gives the replicas of the range that follows a token.
                for host in tokens.get_replicas(keyspace, type(token)(token.value - 1)):
                    key, width = (keyspace, str(host.host_id)), (token.value - before.value) % 2**64
                    owned[key] = owned.get(key, 0) + width / 2**64
    shares = cluster.admin("ring")["shares"]
    gaps = [abs(owned.get((it["keyspace_name"], it["node_id"]), 0) - it["owns"]) for it in shares]
    verdict.expect(f"{when}: the driver finds the same shares", max(gaps) < 1e-9)
    # A ring cannot be balanced both within datacentres and across them.
    spread = [it for it in shares if it["keyspace_name"] == "spread"]
    errors = [abs(it["owns"] / it["fair_share"] - 1) for it in spread]
    verdict.at_most(f"{when}: furthest from a fair share, %", 100 * max(errors), 5)


def holds(session: Session, keyspace: str, key: int) -> bool:
    query = f"SELECT * FROM {keyspace}.ids WHERE id = {key}"
    try:
        return bool(session.execute(SimpleStatement(query, consistency_level=ConsistencyLevel.ONE)))
    except (Unavailable, NoHostAvailable):
        return False


def replicas(args: argparse.Namespace, verdict: Verdict) -> None:
    """The Python driver finds the right replicas after moves, with racks and two datacentres."""
    logging.getLogger("cassandra").setLevel(logging.CRITICAL)
    with LocalCluster(1, flags=SMALL, founder_flags=("--datacenter", "east")) as cluster:
        places = [("east", "rack2"), ("west", "rack1")]
        cluster.settle(*[cluster.add("--datacenter", dc, "--rack", rack) for dc, rack in places])
        with driver(cluster.nodes[0]) as session:
            for keyspace, replication in REPLICATIONS.items():
                session.execute(f"CREATE KEYSPACE {keyspace} WITH replication = {replication}")
                session.execute(f"CREATE TABLE {keyspace}.ids (id int PRIMARY KEY)")
                insert = session.prepare(f"INSERT INTO {keyspace}.ids (id) VALUES (?)")
                insert.consistency_level = ConsistencyLevel.ALL
                for key in range(args.keys):
                    session.execute(insert, [key])

        places = [("east", "rack2"), ("east", "rack3"), ("west", "rack2")]
        cluster.settle(*[cluster.add("--datacenter", dc, "--rack", rack) for dc, rack in places])
        compare_shares(cluster, "after three joins", verdict)
        cluster.admin("weight", cluster.nodes[2].address, "2")
        compare_shares(cluster, "after a change of weight", verdict)
        decommission(cluster, cluster.nodes[0])
        compare_shares(cluster, "after a departure", verdict)

        rows = [(keyspace, key) for keyspace in REPLICATIONS for key in range(args.keys)]
        with driver(cluster.nodes[1]) as session:
            find = session.cluster.metadata.get_replicas
            hosts = {row: {it.address for it in find(row[0], row[1].to_bytes(4))} for row in rows}
        cluster.kill()
        for node in cluster.nodes[1:]:
            cluster.start(node)
            wait_until("it is alone", lambda: len(node.sees_up()) == 1)  # noqa: B023
            with driver(node) as session:
                wrong = sum(holds(session, *row) != (node.address in hosts[row]) for row in rows)
            verdict.at_most(f"rows on which {node.address}, alone, and the driver differ", wrong, 0)
            node.kill()


def economy(args: argparse.Namespace, verdict: Verdict) -> None:
    """A join moves little more than the share that the joiner must have."""
    with LocalCluster(args.nodes, flags=SMALL) as cluster:
        copy_bytes = load(cluster, f"--rows {args.rows} --replication 3 --consistency ALL") / 3
        joiner = cluster.add()
        cluster.settle(joiner)
        ring = cluster.admin("ring")
        (share,) = [it["fair_share"] for it in ring["shares"] if it["node_name"] == joiner.address]
        with driver(joiner) as session:
            repaired = session.execute("SELECT sum(rows_repaired) FROM system_views.nodes").one()[0]
        moved = sum(it["bytes_moved_in"] for it in ring["nodes"])
        print(f"{moved / MIB:.1f} MiB moved as files, and {repaired} rows singly")
        moved += repaired * copy_bytes / args.rows
        verdict.at_most("bytes moved, against the least", moved / (share * copy_bytes), args.bound)
        verdict.expect("the figure counts what the joiner holds", moved > 0.8 * share * copy_bytes)
        bench(cluster, f"--workload scan --rows {args.rows} --consistency ALL")


def crowd(args: argparse.Namespace, verdict: Verdict) -> None:
    """Three nodes with data grow to thirty at once, and serve."""
    rows = f"--rows {args.rows} --concurrency 32"
    with LocalCluster(flags=SMALL) as cluster:
        load(cluster, rows)
        start = time.monotonic()
        cluster.settle(*[cluster.add() for _ in range(args.nodes - 3)])
        print(f"{args.nodes} nodes were at rest after {time.monotonic() - start:.1f} s")
        served = bench(cluster, f"--workload mixed {rows}")
        print(f"they served {served['requests_per_second']:.0f} requests a second")
        bench(cluster, f"--workload scan --rows {args.rows} --consistency ALL")
        start = time.monotonic()
        ring = cluster.admin("ring")
        print(f"`admin ring` took {time.monotonic() - start:.2f} s")
        serving = [it for it in ring["nodes"] if it["state"] == "normal" and it["version"]]
        verdict.expect(f"{len(serving)} nodes report", len(serving) == args.nodes)
        errors = [abs(it["owns"] / it["fair_share"] - 1) for it in ring["shares"]]
        verdict.at_most("furthest from a fair share, %", 100 * max(errors), 5)


def speed(args: argparse.Namespace, verdict: Verdict) -> None:
    """A joiner of an idle cluster is filled at 300 MB/s, or half as fast as `cp` with a sync."""
    with LocalCluster(1) as cluster:
        rows = args.mib * MIB // 1000
        size = load(cluster, f"--rows {rows} --value-size 1000 --replication 2 --consistency ONE")
        (copies := cluster.directory / "copies").mkdir()
        os.sync()
        start = time.monotonic()
        files = list(cluster.nodes[0].data_dir.rglob("*.sst"))
        subprocess.run(["cp", "--reflink=never", *files, copies], check=True)
        subprocess.run(["sync", *copies.iterdir()], check=True)
        cp_rate = size / 1e6 / (time.monotonic() - start)
        subprocess.run(["rm", "-r", copies], check=True)
        os.sync()

        start = time.monotonic()
        joiner = cluster.add()
        wait_until("it serves", joiner.has_been_ready, MOVE_SECONDS)
        seconds = time.monotonic() - start
        print(
            f"{size / MIB:.0f} MiB: cp does {cp_rate:.0f} MB/s, a join {size / 1e6 / seconds:.1f}"
        )
        allowed = size / 1e6 / min(300, cp_rate / 2) + args.slack
        verdict.at_most("seconds from the joiner's start until it serves", seconds, allowed)
        cluster.admin("wait")
        cluster.nodes[0].kill()
        bench(cluster, f"--workload scan --rows {rows} --value-size 1000 --consistency ONE")


CHECKS: dict[Callable[[argparse.Namespace, Verdict], None], dict[str, float | str]] = {
    under_load: {"rate": 5000, "rows": 1_000_000, "rest": 20.0, "p99": 25.0, "memory": "512MiB"},
    replicas: {"keys": 500},
    economy: {"nodes": 5, "rows": 1_000_000, "bound": 1.1},
    crowd: {"nodes": 30, "rows": 100_000},
    speed: {"mib": 2048, "slack": 0.0},
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for check, options in CHECKS.items():
        command = commands.add_parser(check.__name__.replace("_", "-"), help=check.__doc__)
        command.set_defaults(check=check)
        for name, usual in options.items():
            command.add_argument(f"--{name}", type=type(usual), default=usual, help=f"[{usual}]")
    args, verdict = parser.parse_args(), Verdict()
    args.check(args, verdict)
    return int(verdict.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
