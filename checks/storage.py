"""Holds one node's storage to its bounds: of memory, disk, reads, and the time to restart.

Prints what it measures, and exits 1 if a bound is missed. The bounds are for a release build and
the default sizes. `soak` and `full-disk` need root, to make a cgroup and to mount a file system.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from confinement import fill_disk, memory_cgroup, small_disk
from gauges import bytes_written_by, peak_disk_use, peak_rss
from local_cluster import QUOIT, LocalCluster, Node, wait_until

MIB = 1 << 20
VALUE_BYTES = 200
ROW_BYTES = 8 + VALUE_BYTES
RESTART_SECONDS = 2
FIRST_ROW = "SELECT key FROM quoit_bench.pairs WHERE key = 0"
KEYSPACE = (
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};"
)


@dataclass
class Verdict:
    misses: int = 0

    def expect(self, what: str, holds: bool) -> None:
        print(f"{'ok' if holds else 'MISSED':6} {what}", flush=True)
        self.misses += not holds

    def at_most(self, what: str, value: float, bound: float) -> None:
        self.expect(f"{what}: {value:.2f} (at most {bound:g})", value <= bound)


def note(text: str) -> None:
    print(f"{'':6} {text}", flush=True)


def command(node: Node, words: str) -> list[str]:
    return [str(QUOIT), *words.split(), "--host", node.address]


def attempt(node: Node, words: str, script: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command(node, words), input=script, capture_output=True, text=True)


def run(node: Node, words: str, script: str = "") -> str:
    result = attempt(node, words, script)
    if result.returncode != 0:
        state = "running" if node.is_running else "DEAD"
        log = node.log.read_text()[-2000:]
        sys.exit(f"MISSED quoit {words}: {result.stderr}The node is {state}. Its log ends:\n{log}")
    return result.stdout


def bench(node: Node, words: str) -> dict[str, Any]:
    """Ends the check if a request fails or a read is wrong."""
    flags = f"--json --quiet --window 10s --read-back 0 --server-pids {node.pid}"
    return dict(json.loads(run(node, f"bench {flags} --workload {words}")))


def set_memory(mebibytes: int) -> None:
    """Gives `--memory` to the nodes that start from now on."""
    os.environ["QUOIT_MEMORY"] = f"{mebibytes}MiB"


def restart(node: Node, query: str) -> float:
    """Kills the node, and returns the seconds from starting it until it answers the query."""
    node.kill()
    started = time.monotonic()
    node.spawn()
    wait_until(
        "the node answers", lambda: node.pid and not attempt(node, "shell", query).returncode
    )
    return time.monotonic() - started


def wait_for_compaction(node: Node) -> None:
    while any(it["backlog_bytes"] for it in json.loads(run(node, "admin status --json"))["tables"]):
        time.sleep(1)


def judge_steadiness(verdict: Verdict, phase: str, report: dict[str, Any]) -> None:
    mean, windows = report["requests_per_second"], report["window_requests_per_second"]
    note(f"{phase}: {mean:.0f} requests/s for {report['seconds']:.0f} s, p99 {report['p99_us']} us")
    if not windows:
        note(f"{phase}: too short for a 10-second window, so steadiness is not judged")
        return
    share = min(windows) / mean
    verdict.expect(f"{phase}: slowest window / mean: {share:.2f} (at least 0.5)", share >= 0.5)


def pages_per_request(node: Node, words: str) -> list[float]:
    """The data blocks, and the pages of filters and indexes, read once the cache is warm."""

    def counts() -> list[int]:
        query = "SELECT data_blocks_read, index_pages_read FROM system_views.nodes"
        return [int(count) for count in re.findall(r"\d+", run(node, "shell", query))[:2]]

    bench(node, words)
    before = counts()
    requests: int = bench(node, words)["requests"]
    return [(now - then) / requests for now, then in zip(counts(), before, strict=True)]


def soak(args: argparse.Namespace, verdict: Verdict) -> None:
    """Far more data than memory, overwritten and read for a long time."""
    rows = args.data_mib * MIB // VALUE_BYTES
    briefly = f"--rows {rows} --duration {args.probe_seconds}s"
    set_memory(args.memory_mib)
    with (
        memory_cgroup(args.cgroup_mib * MIB) as prefix,
        LocalCluster(1, prefix=prefix, parent=args.directory) as cluster,
    ):
        (node,) = cluster.nodes
        with peak_disk_use(node.data_dir) as disk:
            judge_steadiness(verdict, "load", bench(node, f"write --rows {rows}"))
            if args.overwrites:
                bench(node, f"write --rows {args.overwrites}")
            mixed = bench(node, f"mixed --rows {rows} --duration {args.mixed_seconds}s")
            judge_steadiness(verdict, "mixed", mixed)
        verdict.at_most("peak RSS, MiB", peak_rss(node.pid) / MIB, args.memory_mib)
        live, received = (
            rows * ROW_BYTES,
            (rows + args.overwrites + mixed["requests"] / 2) * ROW_BYTES,
        )
        written = bytes_written_by(node.pid, {"flush", "compact"})
        sizes = {"live": live, "peak disk": disk.peak, "received": received, "written": written}
        note(", ".join(f"{name} {size / MIB:.0f} MiB" for name, size in sizes.items()))
        verdict.at_most("peak disk / live data", disk.peak / live, 2)
        verdict.at_most("written, the log aside / received", written / received, 8)

        wait_for_compaction(node)
        for workload, bound in [("read", 1.5), ("read-absent", 0.1)]:
            blocks, index_pages = pages_per_request(node, f"{workload} {briefly}")
            verdict.at_most(f"{workload}: data blocks read for each request", blocks, bound)
            note(f"{workload}: {index_pages:.2f} pages of filters and indexes for each request")

        writes = command(node, f"bench --rows {rows} --duration {args.probe_seconds + 60}s")
        with subprocess.Popen(writes, stdout=subprocess.DEVNULL) as load:
            time.sleep(args.probe_seconds)
            verdict.expect("writes are under way at the kill", load.poll() is None)
            node.kill()
            load.kill()
        verdict.at_most("seconds to serve after kill -9", restart(node, FIRST_ROW), RESTART_SECONDS)

        run(node, "admin flush")
        set_memory(args.small_memory_mib)
        restart(node, FIRST_ROW)
        rate = bench(node, f"read {briefly}")["requests_per_second"]
        note(f"with {args.small_memory_mib} MiB: {rate:.0f} checked reads/s")
        verdict.at_most("its peak RSS, MiB", peak_rss(node.pid) / MIB, args.small_memory_mib)


def wide(args: argparse.Namespace, verdict: Verdict) -> None:
    """Slices of one huge partition, against slices of many small ones."""

    def costs(partition_rows: int) -> list[float]:
        shape = f"--rows {args.rows} --partition-rows {partition_rows}"
        with LocalCluster(1, parent=args.directory) as cluster:
            (node,) = cluster.nodes
            bench(node, f"write-slices {shape}")
            run(node, "admin flush")
            wait_for_compaction(node)
            slices = f"slice {shape} --duration {args.seconds}s"
            bench(node, slices)
            reports = [bench(node, slices), bench(node, f"{slices} --reversed")]
            return [report["server_cpu_us_per_request"] for report in reports]

    for order, small, huge in zip(
        ["forward", "reversed"], costs(1000), costs(args.rows), strict=True
    ):
        note(f"{order}: {huge:.1f} us of CPU among {args.rows} rows, {small:.1f} among 1000")
        verdict.at_most(f"{order}: wide / narrow", huge / small, 2)


def tables(args: argparse.Namespace, verdict: Verdict) -> None:
    """Many tables, each with rows in a file and rows in the log."""
    names = [f"k.t{number}" for number in range(args.tables)]

    def for_each(statement: str) -> str:
        return "\n".join(statement.format(name=name) for name in names)

    def words(state: str) -> list[tuple[str, str]]:
        return [(name, f"{state}:{name}:{row}") for name in names for row in range(args.rows)]

    def inserts(state: str) -> str:
        return "\n".join(f"INSERT INTO {name} (word) VALUES ('{it}');" for name, it in words(state))

    set_memory(args.memory_mib)
    with LocalCluster(1, parent=args.directory) as cluster:
        (node,) = cluster.nodes
        started = time.monotonic()
        run(node, "shell", KEYSPACE + for_each("CREATE TABLE {name} (word text PRIMARY KEY);"))
        note(f"created {args.tables} tables in {time.monotonic() - started:.1f} s")
        run(node, "shell", f"{inserts('flushed')} FLUSH; {inserts('logged')}")
        verdict.at_most("peak RSS before the kill, MiB", peak_rss(node.pid) / MIB, args.memory_mib)

        seconds = restart(node, f"SELECT * FROM {names[-1]}")
        verdict.at_most("seconds to serve after kill -9", seconds, RESTART_SECONDS)
        found = re.findall(
            r"\w+:k\.t\d+:\d+", run(node, "shell", for_each("SELECT * FROM {name};"))
        )
        expected = [word for _, word in words("flushed") + words("logged")]
        verdict.expect(f"all {len(expected)} rows are there", sorted(found) == sorted(expected))
        verdict.at_most("peak RSS since, MiB", peak_rss(node.pid) / MIB, args.memory_mib)


def full_disk(args: argparse.Namespace, verdict: Verdict) -> None:
    """A real file system, filled first by the node and then by something else."""
    batch = max(1, args.disk_mib * MIB // 32 // args.value_bytes)
    values = f"--value-size {args.value_bytes} --concurrency 16"
    writes = f"bench --quiet --rows {batch} {values}"
    with (
        small_disk(args.disk_mib * MIB, args.directory) as disk,
        LocalCluster(1, parent=disk) as cluster,
    ):
        (node,) = cluster.nodes
        run(node, "shell", f"{KEYSPACE} CREATE TABLE k.spare (key int PRIMARY KEY);")
        rows = 0
        while True:
            result = attempt(node, f"{writes} --first-key {rows}")
            if result.returncode != 0:
                break
            rows += batch
        note(f"took {rows * args.value_bytes / MIB:.0f} MiB of values on {args.disk_mib} MiB")
        refusal = result.stderr.strip()
        verdict.expect(f"the refusal says why: {refusal}", "disk is full" in refusal)

        def after(what: str, action: Callable[[], object]) -> None:
            action()
            bench(node, f"scan --rows {rows} {values}")
            verdict.expect(f"every acknowledged row is read {what}", True)

        after("on the full disk", lambda: None)
        after("after a restart", lambda: restart(node, FIRST_ROW))
        after("after a compaction", lambda: run(node, "admin compact"))

        fill_disk(disk)
        node.kill()
        # The kill may have freed files that were deleted but open.
        fill_disk(disk)
        after("after a restart with no byte free", lambda: restart(node, FIRST_ROW))
        for statement in ["DROP TABLE k.spare", "TRUNCATE quoit_bench.pairs"]:
            result = attempt(node, "shell", statement)
            verdict.expect(f"then {statement} {result.stderr.strip()}", not result.returncode)

        # Twice, since the node gives up its ballast when it first finds the disk full.
        for table in ["first", "second"]:
            fill_disk(disk)
            result = attempt(node, "shell", f"CREATE TABLE k.{table} (key int PRIMARY KEY)")
        refusal = result.stderr.strip()
        verdict.expect(f"a schema change says why: {refusal}", "disk is full" in refusal)
        (disk / "filler").unlink()
        result = attempt(node, "shell", "CREATE TABLE k.third (key int PRIMARY KEY)")
        verdict.expect(f"and works with room {result.stderr.strip()}", not result.returncode)

        started = time.monotonic()
        wait_until("writes resume", lambda: node.pid and not attempt(node, writes).returncode)
        bench(node, f"scan --rows {batch} {values}")
        verdict.expect(f"writes resume unaided, in {time.monotonic() - started:.1f} s", True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    checks = parser.add_subparsers(required=True)

    def add(check: Callable[[argparse.Namespace, Verdict], None], **defaults: int) -> None:
        flags = checks.add_parser(check.__name__.replace("_", "-"), help=check.__doc__)
        flags.set_defaults(check=check)
        flags.add_argument("--directory", type=Path, help="where the data goes: not on a tmpfs")
        for name, default in defaults.items():
            flag = "--" + name.replace("_", "-")
            flags.add_argument(flag, type=int, default=default, help=f"default: {default}")

    add(
        soak,
        data_mib=5 * 1024,
        overwrites=0,
        mixed_seconds=20 * 60,
        probe_seconds=10,
        cgroup_mib=320,
        memory_mib=256,
        small_memory_mib=64,
    )
    add(wide, rows=10_000_000, seconds=10)
    add(tables, tables=2000, rows=5, memory_mib=64)
    add(full_disk, disk_mib=256, value_bytes=4000)
    args, verdict = parser.parse_args(), Verdict()
    args.check(args, verdict)
    return 1 if verdict.misses else 0


if __name__ == "__main__":
    sys.exit(main())
