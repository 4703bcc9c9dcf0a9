"""Measures server CPU for each request, and latency, on Quoit and on one Cassandra node.

Cassandra must be running on this machine. Run this once while it has `commitlog_sync: periodic`,
and once with `batch`: each time, the parts that suit it are run. Quoit always syncs.
Exits 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Event
from typing import NamedTuple

from cases import Case, Method, lasting, warm_up_jvm
from servers import Comparison, Figure, Server, Table, add_cassandra_flags, note, quoit

ROWS = 1_000_000
FLUSH_SECONDS = 3
TAIL_TARGET = 5
RACE_TARGET = 5
TIMES_PLAIN = {"causal": 2, "family": 1.5}

READ = Case("read", ROWS)
WRITE = Case("write", writes=True)
MIXED = Case("mixed", ROWS, writes=True, data_of="read")

Part = Callable[[Server, argparse.Namespace], Table]


class Row(NamedTuple):
    name: str
    case: Case
    target: float
    nodes: int = 1
    by: str = "cpu_us"


def in_flight(case: Case, count: int) -> Case:
    return replace(case, flags=f"--concurrency {count}")


NOT_SYNCING = {
    "read": Row("Point read", READ, 13),
    "read-3": Row("Point read, three Quoit nodes added up", READ, 3, nodes=3),
    "read-16": Row("Point read, 16 in flight", in_flight(READ, 16), 5),
    "read-1": Row("Median latency of a lone read", in_flight(READ, 1), 1, by="p50_us"),
    "slice": Row("Slice of 100 rows", Case("slice", ROWS), 15),
    "mixed": Row("Half reads, half writes", MIXED, 10),
    "insert-if": Row("`IF NOT EXISTS`, on new keys", Case("insert-if", writes=True), 10),
    "count": Row("An increment, among 300,000 counters", Case("count", 300_000, writes=True), 10),
}
SYNCING = {
    "write": Row("Synced write", WRITE, 15),
    "write-3": Row("Synced write, three Quoit nodes added up", WRITE, 4, nodes=3),
    "write-16": Row("Synced write, 16 in flight", in_flight(WRITE, 16), 5),
    "write-1": Row("Median latency of a lone synced write", in_flight(WRITE, 1), 1, by="p50_us"),
}
ON_REQUEST = ["race", "kinds"]


def compare(rows: list[Row], cassandra: Server, args: argparse.Namespace) -> Table:
    method, table = Method.of(args), Comparison()
    theirs: dict[Case, Figure] = {}
    for name, case, target, nodes, by in rows:
        requests = args.writes if case == WRITE else 0
        if case not in theirs:
            peer = replace(method, rounds=args.long_rounds) if requests else method
            theirs[case] = peer.measure(cassandra, name, case, by=by, requests=requests)
        with quoit(nodes) as server:
            ours = method.measure(server, name, case, by=by, requests=requests)
        table.add(name, theirs[case], ours, target, by)
    return table


@contextmanager
def flushing(server: Server) -> Iterator[None]:
    """Left alone, either would take minutes to flush often enough to compact."""
    if server.is_cassandra:
        # Each nodetool would take a second of the CPU that Cassandra needs.
        alter = f"ALTER TABLE {MIXED.keyspace}.pairs WITH memtable_flush_period_in_ms ="
        server.shell("-e", f"{alter} {FLUSH_SECONDS * 1000}")
        try:
            yield
        finally:
            server.shell("-e", f"{alter} 0")
        return

    def flush_often() -> None:
        while not done.wait(FLUSH_SECONDS):
            server.flush()

    done = Event()
    with ThreadPoolExecutor() as pool:
        flusher = pool.submit(flush_often)
        try:
            yield
        finally:
            done.set()
        flusher.result()


def tail(cassandra: Server, args: argparse.Namespace) -> Table:
    """An open loop, at half of what Cassandra does on all cores."""
    method = Method.of(args)
    method.prepare(cassandra, MIXED)
    rate = round(MIXED.run(cassandra, lasting(method.seconds)).per_second / 2)
    name = f"p99.9 latency at {rate:,} requests a second, half of them writes"
    load = f"--rate {rate} --concurrency 1024 {lasting(args.tail_seconds)}"

    def p999(server: Server) -> Figure:
        figures = []
        with flushing(server), MIXED.flags_for(server) as flags:
            for _ in range(method.rounds):
                figures.append(server.timed(f"{flags} {load}"))
                note(f"  {server.name:<9} {figures[-1]}")
        server.settle()
        return sorted(figures, key=lambda it: it.p999_us)[(method.rounds - 1) // 2]

    theirs = p999(cassandra)
    with quoit() as server:
        method.prepare(server, MIXED)
        ours = p999(server)
    table = Comparison()
    table.add(name, theirs, ours, TAIL_TARGET, "p999_us")
    return table


def race(cassandra: Server, args: argparse.Namespace) -> Table:
    """64 clients compare-and-set one key."""

    def once(server: Server) -> tuple[float, float]:
        flags = "--workload compare-and-set --rows 1 --concurrency 64 --no-retries"
        report = server.bench(f"{flags} {lasting(args.seconds)}", may_fail=True)
        failed = report["errors"] + report["refused"]
        return report["rows"] / report["seconds"], 100 * failed / (report["requests"] + failed)

    def median(server: Server) -> tuple[float, float]:
        once(server)
        figures: list[tuple[float, float]] = sorted(once(server) for _ in range(args.rounds))
        return figures[(len(figures) - 1) // 2]

    table = Table("64 clients on one key", "Commits a second", "Requests that fail, %")
    theirs = median(cassandra)
    table.row("Cassandra", *theirs)
    with quoit(3) as server:
        commits, failed = median(server)
    verdicts = (
        table.judged(commits, commits >= RACE_TARGET * theirs[0]),
        table.judged(failed, failed < 1),
    )
    table.row("Three Quoit nodes", *verdicts)
    return table


def kinds(_: Server, args: argparse.Namespace) -> Table:
    """Causal tables and families, beside a plain table."""

    def cost(workload: str) -> float:
        case = Case(workload, ROWS, writes=not workload.startswith("read"))
        case = replace(WRITE, workload=workload) if workload.startswith("write") else case
        with quoit() as server:
            return Method.of(args).measure(server, workload, case).cpu_us

    plain = {"read": cost("read"), "write": cost("write")}
    plain["update"] = plain["read"] + plain["write"]
    table = Table("Workload", "µs", "Times a plain one", "Bound")
    for name in ["read-causal", "write-causal", "update-causal", "read-family", "write-family"]:
        (action, kind), cpu_us = name.split("-"), cost(name)
        times, bound = cpu_us / plain[action], TIMES_PLAIN[kind]
        table.row(f"`{name}`", cpu_us, times, table.judged(bound, times <= bound))
    return table


def main() -> int:
    others: dict[str, Part] = {"tail": tail, "race": race, "kinds": kinds}
    parser = argparse.ArgumentParser(description=__doc__)
    add_cassandra_flags(parser)
    Method.add_flags(parser, seconds=4, rounds=3, warm_up=9)
    parser.add_argument("--writes", type=int, default=5_000_000, help="new keys in a round")
    parser.add_argument("--long-rounds", type=int, default=3, help="of those, for Cassandra")
    parser.add_argument("--tail-seconds", type=float, default=15, help="of each round")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*NOT_SYNCING, *SYNCING, *others],
        help=f"by default, all that suit Cassandra's mode except {' and '.join(ON_REQUEST)}",
    )
    args = parser.parse_args()

    cassandra = Server.of_cassandra(args)
    (mode,) = cassandra.rows(
        "SELECT value FROM system_views.settings WHERE name = 'commitlog_sync'"
    )
    suitable = NOT_SYNCING if mode["value"] == "periodic" else SYNCING
    parts = args.only or [*suitable, "tail"]
    if unsuitable := [part for part in parts if part not in suitable and part not in others]:
        parser.error(f"{unsuitable} cannot be run while commitlog_sync is {mode['value']}")

    warm_up_jvm(cassandra)
    rows = [row for part, row in suitable.items() if part in parts]
    steps: list[Part] = [partial(compare, rows)] if rows else []
    misses = 0
    for step in [*steps, *(others[part] for part in others if part in parts)]:
        print(f"\nCassandra has commitlog_sync: {mode['value']}\n")
        misses += step(cassandra, args).misses
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
