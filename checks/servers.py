"""Quoit and Cassandra under load, and the CPU that each takes for a request.

The client is $QUOIT_CLIENT, or else the same binary as the server.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from gauges import cpu_seconds
from local_cluster import QUOIT, LocalCluster

CLIENT = os.environ.get("QUOIT_CLIENT") or str(QUOIT)
CORES = [str(core) for core in sorted(os.sched_getaffinity(0))]
EVERY_CORE = ",".join(CORES)
IDLE_CORES = 0.05
IDLE_SECONDS = 0.5
# A round that costs less than this share of the one before shows that the JVM is still compiling.
STILL_WARMING = 0.95
FAULTS = ["wrong_read", "stale_read", "lost_write"]


class LoadFailed(Exception):
    pass


class Figure(NamedTuple):
    cpu_us: float
    per_second: float
    p50_us: float
    p99_us: float
    p999_us: float

    def __str__(self) -> str:
        latencies = " / ".join(f"{it / 1000:.2f}" for it in self[2:])
        return f"{self.cpu_us:10.2f} µs {self.per_second:9,.0f}/s  p50 / 99 / 99.9: {latencies} ms"


@dataclass
class Server:
    name: str
    host: str
    pids: Sequence[int]
    flush_command: Sequence[str]
    is_cassandra: bool = False
    keyspaces: set[str] = field(default_factory=set)
    """Those that have been filled since this script began."""

    @classmethod
    def of_cluster(cls, cluster: LocalCluster) -> Self:
        host = cluster.addresses[0]
        flush = [str(QUOIT), "admin", "flush", "--host", host]
        return cls(f"Quoit, {len(cluster.pids)}", host, cluster.pids, flush)

    @classmethod
    def of_cassandra(cls, args: argparse.Namespace) -> Self:
        flush = [*shlex.split(args.nodetool), "flush"]
        return cls("Cassandra", args.cassandra, [args.pid], flush, is_cassandra=True)

    def bench(self, flags: str, *, may_fail: bool = False) -> Any:
        """The report of `quoit bench`. With `may_fail` requests may fail, but never be wrong."""
        # Reading writes back would hide the flush and compaction that go on meanwhile.
        fixed = f"--json --quiet --read-back 0 --server-pids {','.join(map(str, self.pids))}"
        command = [CLIENT, "bench", "--host", self.host, *shlex.split(f"{fixed} {flags}")]
        done = subprocess.run(command, capture_output=True, text=True)
        report = json.loads(done.stdout or "{}")
        is_right = report and not any(report[f"{fault}s"] for fault in FAULTS)
        if not is_right or (done.returncode and not may_fail) or not report["requests"]:
            raise LoadFailed(f"{self.name}, {flags}: {done.stderr.strip()}")
        return report

    def shell(self, *flags: str) -> str:
        command = [CLIENT, "shell", "--host", self.host, *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise LoadFailed(f"{self.name}, {flags}: {done.stderr.strip()}")
        return done.stdout

    def rows(self, select: str) -> Any:
        return json.loads(self.shell("--format", "json", "-e", select))

    def cpu_seconds(self) -> float:
        return sum(map(cpu_seconds, self.pids))

    def pin(self, cores: str) -> None:
        """Quoit stays where it was started."""
        for pid in self.pids if self.is_cassandra else []:
            pin = ["taskset", "--all-tasks", "--cpu-list", "--pid", cores, str(pid)]
            # It fails if a thread ends meanwhile.
            if all(subprocess.run(pin, capture_output=True).returncode for _ in range(5)):
                raise OSError(f"cannot move process {pid} to the cores {cores}")

    def flush(self) -> None:
        subprocess.run(self.flush_command, check=True, stdout=subprocess.DEVNULL)

    def settle(self) -> float:
        """Flushes, and waits until compaction is idle. Returns the CPU that this took."""
        start = self.cpu_seconds()
        self.flush()
        while True:
            before = self.cpu_seconds()
            time.sleep(IDLE_SECONDS)
            if self.cpu_seconds() - before < IDLE_CORES * IDLE_SECONDS:
                return before - start

    def timed(self, flags: str, *, settles: bool = False) -> Figure:
        report = self.bench(flags)
        cpu_us = report["server_cpu_us_per_request"]
        if settles:
            cpu_us += self.settle() * 1e6 / report["requests"]
        latencies = (report[name] for name in Figure._fields[2:])
        return Figure(cpu_us, report["requests_per_second"], *latencies)

    def at_its_best(
        self,
        label: str,
        run: Callable[[], Figure],
        rounds: int,
        *,
        by: str = "cpu_us",
        trial: Callable[[], Figure] | None = None,
    ) -> Figure:
        """The median round. Cassandra is first tried on all cores, until it stops getting cheaper,
        then on one, and kept where it does better. That counts as a round, unless a shorter `trial`
        stands in for `run`."""

        def on(cores: str, run: Callable[[], Figure]) -> Figure:
            self.pin(cores)
            figure = run()
            note(f"  {self.name:<9} {cores * self.is_cassandra:<4} {label:<40} {figure}")
            return figure

        def warmed(run: Callable[[], Figure]) -> Figure:
            last = on(EVERY_CORE, run)
            while (figure := on(EVERY_CORE, run)).cpu_us < STILL_WARMING * last.cpu_us:
                last = figure
            return figure

        def rank(figure: Figure) -> float:
            return float(getattr(figure, by))

        cores, figures = EVERY_CORE, []
        if self.is_cassandra:
            trials = {EVERY_CORE: warmed(trial or run), CORES[0]: on(CORES[0], trial or run)}
            cores = min(trials, key=lambda it: rank(trials[it]))
            figures = [] if trial else [trials[cores]]
        figures += [on(cores, run) for _ in range(rounds - len(figures))]
        self.pin(EVERY_CORE)
        return sorted(figures, key=rank)[(rounds - 1) // 2]


@contextmanager
def quoit(nodes: int = 1, **options: Any) -> Iterator[Server]:
    with LocalCluster(nodes, **options) as cluster:
        yield Server.of_cluster(cluster)


def add_cassandra_flags(parser: argparse.ArgumentParser, *, is_running: bool = True) -> None:
    parser.add_argument("--cassandra", required=True, metavar="HOST", help="on this machine")
    if is_running:
        parser.add_argument("--pid", required=True, type=int, help="of Cassandra")
    else:
        text = "starts Cassandra in the background, with a heap that fits"
        parser.add_argument("--start", required=True, metavar="COMMAND", help=text)
    parser.add_argument("--nodetool", default="nodetool", metavar="COMMAND")


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


class Table:
    """Prints Markdown a row at a time, so that a run that is cut short keeps what it found."""

    def __init__(self, *headings: str) -> None:
        self.misses = 0
        self.row(*headings)
        print("|---" * len(headings) + "|")

    def row(self, *cells: str | float) -> None:
        texts = (cell if isinstance(cell, str) else digits(cell) for cell in cells)
        print(f"| {' | '.join(texts)} |", flush=True)

    def judged(self, cell: str | float, is_met: bool) -> str:
        self.misses += not is_met
        return (cell if isinstance(cell, str) else digits(cell)) + ", **missed**" * (not is_met)


class Comparison(Table):
    """Quoit beside Cassandra."""

    def __init__(self) -> None:
        both = "Requests/s, Cassandra and Quoit", "p99 in ms, likewise"
        super().__init__("Request", "Cassandra, µs", "Quoit, µs", "Ratio", "Target", *both)

    def add(
        self, name: str, theirs: Figure, ours: Figure, target: float, by: str = "cpu_us"
    ) -> None:
        peer, own = getattr(theirs, by), getattr(ours, by)
        rates = f"{theirs.per_second:,.0f} and {ours.per_second:,.0f}"
        p99s = f"{digits(theirs.p99_us / 1000)} and {digits(ours.p99_us / 1000)}"
        verdict = self.judged(target, peer / own >= target)
        self.row(name, peer, own, peer / own, verdict, rates, p99s)
