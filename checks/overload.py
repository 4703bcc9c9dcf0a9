"""Overloads three nodes that share a quarter of a core. Needs root. Exits 1 if a bound is missed.

A bystander asks for a tenth of what the cluster can carry, before, during and after each trouble.
In a flood, other clients bring the load to three times that. Deaf clients ask for large results
and never read them.
"""

import argparse
import math
import socket
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from cases import lasting
from confinement import CPU_PERIOD_US, cpu_cgroup
from differential import wire
from gauges import peak_rss
from local_cluster import CQL_PORT, HTTP_PORT, LocalCluster
from servers import Server, Table, note

MIB = 1 << 20
ROWS = 30_000
OVERLOAD = 3
BYSTANDER = 0.1
KEPT = 0.8
RECOVERY_SECONDS = 2
REST_SECONDS = 4
WINDOW_SECONDS = 0.2
DEAF_CLIENTS = 8
FIRSTS = {"errors": "first_error", "refused": "first_refusal"}
PARTS = ["read", "mixed", "write", "deaf"]
RULES = f"--rows {ROWS} --no-retries --window {round(WINDOW_SECONDS * 1000)}ms"
# One client cannot have enough in flight to keep to its rate while its requests wait.
FLOODERS = 2
OPEN_LOOP = "--concurrency 30000"


def windows(report: Any, series: str, start: float, end: float) -> Iterator[tuple[float, float]]:
    """The end and the value of each window that ends between these times."""
    for number, value in enumerate(report[f"window_{series}"], 1):
        at = report["start_unix_seconds"] + number * WINDOW_SECONDS
        if start < at <= end:
            yield at, value or 0


def mean_rate(report: Any, start: float, end: float) -> float:
    rates = [rate for _, rate in windows(report, "requests_per_second", start, end)]
    return sum(rates) / len(rates)


def worst_p99(report: Any, start: float, end: float) -> float:
    return max(p99 for _, p99 in windows(report, "p99_us", start, end))


def tolerable_p99(bystander: Any, trouble_began: float) -> float:
    """Twice the worst at rest. A request may wait out the cgroup's period at any load."""
    return 2 * max(worst_p99(bystander, 0, trouble_began), CPU_PERIOD_US)


class Trial:
    def __init__(self, server: Server, workload: str, seconds: float, table: Table) -> None:
        self.server, self.workload, self.seconds, self.table = server, workload, seconds, table
        self.flags = f"--workload {workload} {RULES}"
        server.bench(f"{self.flags} --keyspace bystander --requests 1")
        server.bench(f"{self.flags} {lasting(1)}")
        closed_loops = (f"{self.flags} {lasting(4)} --concurrency {it}" for it in [256, 2048])
        self.capacity: float = max(server.bench(it)["requests_per_second"] for it in closed_loops)

    def check(self, what: str, figure: float, bound: str, is_met: bool) -> None:
        self.table.row(self.name, what, figure, self.table.judged(bound, is_met))

    def beside_bystander(self, name: str, trouble: Callable[[], Any]) -> tuple[Any, Any]:
        self.name = name
        span = lasting(self.seconds + 2 * REST_SECONDS + RECOVERY_SECONDS)
        load = f"--rate {round(BYSTANDER * self.capacity)} --concurrency 8192 {span}"
        with ThreadPoolExecutor() as pool:
            flags = f"{self.flags} --keyspace bystander {load}"
            bystander = pool.submit(self.server.bench, flags, may_fail=True)
            time.sleep(REST_SECONDS)
            return trouble(), bystander.result()

    def flood(self) -> None:
        rate = round((OVERLOAD - BYSTANDER) * self.capacity / FLOODERS)
        flags = f"{self.flags} --rate {rate} {OPEN_LOOP} {lasting(self.seconds)}"

        def trouble() -> list[Any]:
            with ThreadPoolExecutor() as pool:
                return list(pool.map(partial(self.server.bench, may_fail=True), [flags] * FLOODERS))

        floods, bystander = self.beside_bystander(f"A flood of `{self.workload}`", trouble)
        everyone = [*floods, bystander]
        start = max(it["start_unix_seconds"] for it in floods)
        end = start + self.seconds
        self.check("Requests a second that it can carry", self.capacity, "", True)

        sent = sum(it["requests"] + it["refused"] + it["errors"] for it in floods)
        offered = sent / self.seconds / self.capacity + BYSTANDER
        self.check("Times that which were sent", offered, f"{OVERLOAD}", offered > 0.95 * OVERLOAD)
        kept = sum(mean_rate(it, start, end) for it in everyone) / self.capacity
        self.check("Throughput kept, %", 100 * kept, f"{100 * KEPT:.0f}", kept >= KEPT)
        refused = sum(it["refused"] for it in floods)
        self.check("Refused as Overloaded", refused, "Some", refused > 0)
        self.check_errors(everyone, "errors")
        self.check("Median latency of those served, ms", floods[0]["p50_us"] / 1000, "", True)

        bound = tolerable_p99(bystander, start)
        slow = [at for at, p99 in windows(bystander, "p99_us", end, math.inf) if p99 > bound]
        last_answers = [it["start_unix_seconds"] + it["seconds"] for it in floods]
        recovery = max(slow + last_answers) - end
        is_quick = recovery <= RECOVERY_SECONDS
        self.check("Back to normal after, s", recovery, f"{RECOVERY_SECONDS}", is_quick)

    def deaf(self) -> None:
        def trouble() -> float:
            start = time.time()
            with ExitStack() as sockets:
                for port, requests in [deaf_cql(), deaf_http()] * (DEAF_CLIENTS // 2):
                    client = socket.create_connection((self.server.host, port), timeout=0.1)
                    with suppress(TimeoutError):
                        sockets.enter_context(client).sendall(requests)
                time.sleep(start + self.seconds - time.time())
            return start

        start, bystander = self.beside_bystander(f"{DEAF_CLIENTS} deaf clients", trouble)
        self.check_errors([bystander], "errors", "refused")
        # At first they are served like any other client, until their buffers are full.
        p99 = worst_p99(bystander, start + self.seconds / 2, start + self.seconds)
        bound = tolerable_p99(bystander, start)
        self.check("The bystander's worst p99, ms", p99 / 1000, f"{bound / 1000:.0f}", p99 <= bound)

    def check_errors(self, reports: list[Any], *kinds: str) -> None:
        for first in filter(None, (it[FIRSTS[kind]] for it in reports for kind in kinds)):
            note(first)
        count = sum(it[kind] for it in reports for kind in kinds)
        self.check("Other failures", count, "0", count == 0)


def deaf_cql() -> tuple[int, bytes]:
    def frame(stream: int, opcode: int, body: bytes) -> bytes:
        return wire.HEADER.pack(4, 0, stream, opcode, len(body)) + body

    options = wire.short(1) + wire.string("CQL_VERSION") + wire.string("3.0.0")
    query = wire.sized(b"SELECT * FROM quoit_bench.pairs LIMIT 100") + wire.QUORUM + b"\0"
    queries = b"".join(frame(stream, wire.QUERY, query) for stream in range(1, 30_000))
    return CQL_PORT, frame(0, wire.STARTUP, options) + queries


def deaf_http() -> tuple[int, bytes]:
    path = "/v1/keyspaces/quoit_bench/tables/pairs/rows?limit=100"
    return HTTP_PORT, f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 30_000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=float, default=0.25, help="of all the nodes together")
    parser.add_argument("--memory-mib", type=int, default=256, help="of each node")
    parser.add_argument("--seconds", type=float, default=12, help="of each trouble")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    table = Table("Trouble", "What", "Figure", "Bound")

    for part in args.only:
        with (
            cpu_cgroup(args.cores) as prefix,
            LocalCluster(3, prefix=prefix, flags=["--memory", f"{args.memory_mib}MiB"]) as cluster,
        ):
            workload = "read" if part == "deaf" else part
            trial = Trial(Server.of_cluster(cluster), workload, args.seconds, table)
            (trial.deaf if part == "deaf" else trial.flood)()
            peak = max(peak_rss(node.pid) for node in cluster.nodes) / MIB
            trial.check(
                "A node's peak memory, MiB", peak, f"{args.memory_mib}", peak <= args.memory_mib
            )
    return int(table.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
