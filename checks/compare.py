"""Measures server CPU for each request, on Quoit and on one Cassandra node, in one run.

Cassandra must already be running on this machine, syncing before it acknowledges
(`commitlog_sync: batch`). It is warmed up, then timed on all cores and again on one, and the better
way counts. Each figure is the median of three. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from gauges import cpu_seconds
from local_cluster import QUOIT, LocalCluster

ROWS = 1_000_000
ROUNDS = 3
IDLE_CORES = 0.05
EVERY_CORE = ",".join(map(str, sorted(os.sched_getaffinity(0))))
# Writes come last, since they replace the rows that the reads need.
WORKLOADS = ["read", "slice", "scan", "write"]
READS = {"read", "slice", "scan", "lookup", "read-causal", "read-family"}
TARGETS = [
    ("read", 1, 7.0),
    ("write", 1, 10.0),
    ("read", 3, 2.0),
    ("write", 3, 2.5),
    ("slice", 1, 10.0),
    ("scan", 1, 10.0),
]
"""A workload, a number of Quoit nodes, and how many times cheaper than Cassandra they must be."""


class Figure(NamedTuple):
    cpu_us: float
    per_second: float
    p99_ms: float

    def __str__(self) -> str:
        return f"{self.cpu_us:8.2f} µs {self.per_second:9,.0f}/s  p99 {self.p99_ms:7.2f} ms"


@dataclass
class Server:
    name: str
    host: str
    pids: Sequence[int]
    flush: Sequence[str]

    def bench(self, workload: str, *flags: object) -> Any:
        # Reading writes back would be charged to them.
        fixed = ["--json", "--quiet", "--read-back", 0, "--host", self.host]
        command = [QUOIT, "bench", *fixed, "--workload", workload, *flags]
        return json.loads(subprocess.check_output([str(word) for word in command]))

    def cpu_seconds(self) -> float:
        return sum(map(cpu_seconds, self.pids))

    def pin(self, cores: str) -> None:
        pin = ["taskset", "--all-tasks", "--cpu-list", "--pid", cores, str(self.pids[0])]
        subprocess.run(pin, check=True, stdout=subprocess.DEVNULL)
        self.name = f"{self.name.partition(',')[0]}, cores {cores}"

    def settle(self) -> None:
        """Flushes, and waits until compaction is idle."""
        subprocess.run(self.flush, check=True, stdout=subprocess.DEVNULL)
        while True:
            before = self.cpu_seconds()
            time.sleep(1)
            if self.cpu_seconds() - before < IDLE_CORES:
                return

    def timed(self, workload: str, *flags: object) -> Figure:
        before = self.cpu_seconds()
        report = self.bench(workload, *flags)
        if workload not in READS:
            self.settle()
        cpu_us = (self.cpu_seconds() - before) * 1e6 / report["requests"]
        figure = Figure(cpu_us, report["requests_per_second"], report["p99_us"] / 1000)
        print(f"  {self.name:<22} {workload:<13} {figure}", file=sys.stderr, flush=True)
        return figure

    def prepare(self, workloads: Sequence[str], warm_up_seconds: int) -> None:
        """Loads the rows, and warms up caches and code on the workloads that read them."""
        self.bench("write", "--fresh", "--rows", ROWS)
        if "slice" in workloads:
            self.bench("write-slices", "--rows", ROWS)
        self.settle()
        reads = [workload for workload in workloads if workload != "write"]
        for workload in reads:
            self.bench(workload, "--rows", ROWS, "--duration", f"{warm_up_seconds // len(reads)}s")

    def measure(self, workload: str, args: argparse.Namespace) -> Figure:
        if workload != "write":
            return self.timed(workload, "--rows", ROWS, "--duration", args.duration)
        self.bench("write", "--fresh", "--rows", 1)
        return self.timed("write", "--rows", args.writes)


def median(figures: Iterable[Figure]) -> Figure:
    return sorted(figures)[ROUNDS // 2]


def at_its_best(cassandra: Server, measure: Callable[[], Figure]) -> Figure:
    """Tries it on all cores and on one, and finishes the rounds where it did better."""

    def on(cores: str) -> Figure:
        cassandra.pin(cores)
        return measure()

    first, cores = min((on(cores), cores) for cores in [EVERY_CORE, EVERY_CORE.partition(",")[0]])
    return median([first, *(on(cores) for _ in range(ROUNDS - 1))])


def quoit_server(cluster: LocalCluster) -> Server:
    flush = [str(QUOIT), "admin", "flush", "--host", cluster.addresses[0]]
    return Server(f"Quoit, {len(cluster.pids)}", cluster.addresses[0], cluster.pids, flush)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cassandra", required=True, metavar="HOST")
    parser.add_argument("--pid", required=True, type=int, help="of Cassandra")
    parser.add_argument("--flush", default="nodetool flush", help="the command that flushes it")
    parser.add_argument("--writes", type=int, default=5_000_000, help="new keys in a timed run")
    parser.add_argument("--duration", default="8s", help="of a timed run of reads")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    args = parser.parse_args()
    workloads = [workload for workload in WORKLOADS if workload in args.only]
    targets = [target for target in TARGETS if target[0] in workloads]

    cassandra = Server("Cassandra", args.cassandra, [args.pid], shlex.split(args.flush))
    cassandra.prepare(workloads, warm_up_seconds=60)
    peer = {it: at_its_best(cassandra, partial(cassandra.measure, it, args)) for it in workloads}

    ours = {}
    for size in [1, 3]:
        with LocalCluster(size) as cluster:
            quoit = quoit_server(cluster)
            wanted = [it for it in workloads if any(t[:2] == (it, size) for t in targets)]
            quoit.prepare(wanted, warm_up_seconds=20)
            for workload in wanted:
                ours[workload, size] = median(quoit.measure(workload, args) for _ in range(ROUNDS))

    misses = 0
    for workload, size, target in targets:
        ratio = peer[workload].cpu_us / ours[workload, size].cpu_us
        misses += ratio < target
        print(f"{workload} on {size}: {ratio:.1f} times cheaper, against a target of {target}")
        print(f"  Cassandra {peer[workload]}\n  Quoit     {ours[workload, size]}")
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
