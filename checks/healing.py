"""Holds three nodes to their bounds for healing: how soon, at what cost, and past a frozen one.

Prints what it measures, and exits 1 if a bound is missed. The bounds are for a release build and
the default sizes. `cost` needs root and iproute2, to count bytes in a network namespace of its own.
"""

import argparse
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from flights import connect
from gauges import cpu_seconds, loopback_bytes, peak_rss
from health import watch_healing
from local_cluster import QUOIT, LocalCluster, Node
from namespaces import leave_the_host_network
from storage import MIB, ROW_BYTES, Verdict, attempt, bench, note, run, wait_for_compaction

SECONDS_WITH_HINTS = 30
SECONDS_WITHOUT_HINTS = 120
# A write to a node that is not yet known to be dead becomes a hint when it times out.
SECONDS_TO_MAKE_HINTS = 3
KEYS_IN_A_STATEMENT = 100
WINDOW_SECONDS = 0.25
WARM_UP_SECONDS = 2
# A busy machine has slow quarter seconds with no node frozen, so their share is compared.
EXTRA_SLOW_WINDOWS_PERCENT = 5


def load_everywhere(cluster: LocalCluster, rows: int) -> None:
    bench(cluster.nodes[0], f"write --rows {rows} --consistency ALL")


def for_keys(statement: str, count: int) -> Iterator[str]:
    """Statements that cover the first `count` keys."""
    for first in range(0, count, KEYS_IN_A_STATEMENT):
        keys = ",".join(map(str, range(first, min(first + KEYS_IN_A_STATEMENT, count))))
        yield f"{statement} FROM quoit_bench.pairs WHERE key IN ({keys});\n"


def destroy_hints(verdict: Verdict, cluster: LocalCluster, holders: Sequence[Node]) -> None:
    destroyed = 0
    time.sleep(SECONDS_TO_MAKE_HINTS)
    for node in holders:
        node.stop()
    for node in holders:
        if (hints := node.data_dir / "hints").exists():
            destroyed += sum(path.stat().st_size for path in hints.rglob("*") if path.is_file())
            shutil.rmtree(hints)
    verdict.expect(f"there were hints to destroy: {destroyed / MIB:.1f} MiB", destroyed > 0)
    cluster.start(*holders)


def kill_running(nodes: Sequence[Node]) -> None:
    for node in nodes:
        node.require_running()
        node.kill()


def expect_rows(verdict: Verdict, alone: Node, keys: range) -> None:
    scan = f"bench --json --quiet --workload scan --first-key {keys.start} --rows {len(keys)}"
    result = attempt(alone, f"{scan} --consistency ONE --concurrency 8")
    if not result.stdout:
        sys.exit(f"MISSED quoit bench could not start its scan: {result.stderr}")
    verdict.expect(f"alone, at ONE, it has all {len(keys):,} rows", result.returncode == 0)
    if result.returncode != 0:
        note(result.stderr.splitlines()[0])


def missed(args: argparse.Namespace, verdict: Verdict) -> None:
    """A node misses writes and deletes, and must hold them soon after it returns."""
    bound = SECONDS_WITHOUT_HINTS if args.destroy_hints else SECONDS_WITH_HINTS
    seconds = min(args.seconds or bound, bound)
    written = range(args.deletes, args.deletes + args.writes)
    with LocalCluster(parent=args.directory) as cluster:
        *others, absent = cluster.nodes
        load_everywhere(cluster, args.deletes)
        absent.kill()
        bench(others[0], f"write --first-key {written.start} --rows {len(written)}")
        run(others[1], "shell", "".join(for_keys("DELETE", args.deletes)))
        note(f"it missed {args.writes:,} writes and {args.deletes:,} deletes")
        if args.destroy_hints:
            destroy_hints(verdict, cluster, others)

        with connect([others[0].address]) as session:
            returned = time.monotonic()
            absent.spawn()
            watch_healing(session, returned, seconds)
            kill_running(others)
            note(f"the others were killed {time.monotonic() - returned:.1f} s after it started")

        expect_rows(verdict, absent, written)
        counting = "CONSISTENCY ONE\n" + "".join(for_keys("SELECT count(*)", args.deletes))
        counts = re.findall(r"^\W*(\d+)\W*$", run(absent, "shell", counting), re.MULTILINE)
        if len(counts) != len(range(0, args.deletes, KEYS_IN_A_STATEMENT)):
            raise ValueError("cannot find the counts in what the shell printed")
        verdict.at_most("deleted rows that it still has", sum(map(int, counts)), 0)


def cost(args: argparse.Namespace, verdict: Verdict) -> None:
    """What anti-entropy takes: CPU when idle, bytes when rows differ, and write throughput."""
    if args.without and not args.without.is_file():
        sys.exit(f"--without: {args.without} is missing")
    if args.only_throughput and not args.without:
        sys.exit("--only-throughput needs --without")
    leave_the_host_network()
    if not args.only_throughput:
        with LocalCluster(parent=args.directory) as cluster:
            load_everywhere(cluster, args.rows)
            wait_for_compaction(cluster.nodes[0])
            with connect(cluster.addresses) as session:
                watch_healing(session, time.monotonic(), args.settle_seconds)
            judge_idling(args, verdict, cluster)
            judge_repair_traffic(args, verdict, cluster)
    if args.without:
        judge_throughput(args, verdict)
    else:
        note("throughput is not judged: that needs --without")


def judge_idling(args: argparse.Namespace, verdict: Verdict, cluster: LocalCluster) -> None:
    before, bytes_before = [cpu_seconds(node.pid) for node in cluster.nodes], loopback_bytes()
    time.sleep(args.idle_seconds)
    for node, then in zip(cluster.nodes, before, strict=True):
        share = (cpu_seconds(node.pid) - then) / args.idle_seconds
        verdict.at_most(f"idle CPU of {node.address}, % of a core", 100 * share, 1)
    note(f"idle, they send {(loopback_bytes() - bytes_before) / args.idle_seconds:,.0f} bytes/s")


def judge_repair_traffic(args: argparse.Namespace, verdict: Verdict, cluster: LocalCluster) -> None:
    """Counts every packet, gossip too, for a fixed time in which no client is connected."""
    *others, absent = cluster.nodes
    differing = max(args.rows // 1000, 1)
    absent.kill()
    bench(others[0], f"write --first-key {args.rows} --rows {differing}")
    destroy_hints(verdict, cluster, others)

    before = loopback_bytes()
    absent.spawn()
    time.sleep(args.repair_seconds)
    kill_running(others)
    sent, data = loopback_bytes() - before, args.rows * ROW_BYTES
    note(f"{differing:,} rows differed: {differing * ROW_BYTES:,} of one copy's {data:,} bytes")
    note(f"in {args.repair_seconds} s the nodes sent {sent:,} bytes")
    verdict.at_most("sent, % of the data", 100 * sent / data, 1)
    expect_rows(verdict, absent, range(args.rows + differing))


def judge_throughput(args: argparse.Namespace, verdict: Verdict) -> None:
    rates: dict[str, list[float]] = {"with": [], "without": []}
    turns = [("with", QUOIT), ("without", args.without)]
    for _ in range(args.rounds):
        for name, binary in turns:
            with LocalCluster(parent=args.directory, binary=binary) as cluster:
                rate = bench(cluster.nodes[0], f"write --rows {args.rows}")["requests_per_second"]
            note(f"{name} anti-entropy: {rate:,.0f} writes/s")
            rates[name].append(rate)
        turns.reverse()
    lost = 1 - median(rates["with"]) / median(rates["without"])
    verdict.at_most("write throughput that it costs, % between medians", 100 * lost, 15)


def frozen(args: argparse.Namespace, verdict: Verdict) -> None:
    """One replica is under SIGSTOP, while the others serve a steady load at QUORUM."""
    with LocalCluster(
        flags=["--memory", f"{args.memory_mib}MiB"], parent=args.directory
    ) as cluster:
        *others, victim = cluster.nodes
        load_everywhere(cluster, args.rows)
        load = (
            f"bench --json --workload mixed --rows {args.rows} --rate {args.rate} --no-retries "
            f"--duration {WARM_UP_SECONDS + args.usual_seconds + args.frozen_seconds}s "
            f"--window {WINDOW_SECONDS * 1000:.0f}ms --quiet "
            f"--only-hosts --host {','.join(node.address for node in others)}"
        )
        with subprocess.Popen([QUOIT, *load.split()], stdout=subprocess.PIPE) as running:
            time.sleep(WARM_UP_SECONDS + args.usual_seconds)
            note(f"peak RSS before: {max(peak_rss(node.pid) for node in others) / MIB:.0f} MiB")
            with victim.frozen():
                frozen_at = time.time()
                output, _ = running.communicate()
                rss = max(peak_rss(node.pid) for node in others)
    if not output:
        sys.exit("MISSED quoit bench gave no report")
    report = json.loads(output)
    note(f"{report['requests']:,} requests, the slowest in {report['max_us'] / 1000:.0f} ms")
    faults = ["errors", "refused", "wrong_reads", "stale_reads", "lost_writes"]
    verdict.at_most("failed requests and wrong answers", sum(report[it] for it in faults), 0)
    verdict.at_most("peak RSS, MiB", rss / MIB, args.memory_mib)
    judge_latency(verdict, report, frozen_at - report["start_unix_seconds"])


def judge_latency(verdict: Verdict, report: dict[str, Any], frozen_at: float) -> None:
    """p99 is back once a whole second of windows is within the bound, and must then stay there."""
    p99s = [float("inf") if it is None else it / 1000 for it in report["window_p99_us"]]
    a_second, freeze = round(1 / WINDOW_SECONDS), int(frozen_at / WINDOW_SECONDS)
    before = p99s[WARM_UP_SECONDS * a_second : freeze]
    bound = 2 * median(before)
    note(f"usual p99: {median(before):.2f} ms")
    first = " ".join(f"{it:.1f}" for it in p99s[freeze : freeze + 6 * a_second])
    note(f"p99 of each quarter second from the freeze, ms: {first}")

    starts = range(freeze + 1, len(p99s) - a_second + 1)
    back = next((it for it in starts if max(p99s[it : it + a_second]) <= bound), len(p99s))
    verdict.at_most("seconds until p99 is within twice that", back * WINDOW_SECONDS - frozen_at, 1)

    def percent_slow(windows: Sequence[float]) -> float:
        return 100 * sum(it > bound for it in windows) / len(windows)

    later = p99s[freeze + 1 + a_second :]
    note(f"before the freeze: {percent_slow(before):.1f}% over it, at worst {max(before):.1f} ms")
    note(f"from a second after: median p99 {median(later):.2f} ms, at worst {max(later):.1f} ms")
    allowed = round(percent_slow(before) + EXTRA_SLOW_WINDOWS_PERCENT, 1)
    verdict.at_most("% of those quarter seconds over it", percent_slow(later), allowed)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    checks = parser.add_subparsers(required=True)

    def add(check: Callable[[argparse.Namespace, Verdict], None], **sizes: int) -> Any:
        flags = checks.add_parser(check.__name__, help=check.__doc__)
        flags.set_defaults(check=check, **sizes)
        flags.add_argument("--directory", type=Path, help="where the data goes: not on a tmpfs")
        for name in sizes:
            flags.add_argument(f"--{name}".replace("_", "-"), type=positive, help="%(default)s")
        return flags

    flags = add(missed, writes=1_000_000, deletes=200_000)
    flags.add_argument("--destroy-hints", action="store_true")
    flags.add_argument("--seconds", type=positive, help="allow it less time than the bound")
    flags = add(
        cost,
        rows=10_000_000,
        settle_seconds=60,
        idle_seconds=60,
        repair_seconds=SECONDS_WITHOUT_HINTS,
        rounds=3,
    )
    flags.add_argument("--without", type=Path, help="a binary that runs no anti-entropy")
    flags.add_argument("--only-throughput", action="store_true")
    add(frozen, rows=100_000, rate=10_000, usual_seconds=20, frozen_seconds=120, memory_mib=128)

    args, verdict = parser.parse_args(), Verdict()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    args.check(args, verdict)
    return int(verdict.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
