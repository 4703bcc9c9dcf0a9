"""Times conditional writes, counters and indexes beside one Cassandra node, in one run; and causal
tables and families beside plain ones.

Cassandra must already be running on this machine, with `commitlog_sync: periodic`: Quoit syncs and
it does not. The method is otherwise that of compare.py. Exits 1 if a target is missed.
"""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from functools import partial

from compare import EVERY_CORE, ROUNDS, Figure, Server, at_its_best, median, quoit_server
from local_cluster import QUOIT, LocalCluster

ROWS = 300_000
DURATION = "6s"
PARTS = ["insert-if", "count", "lookup", "race", "kinds"]
TIMES_CHEAPER = {"insert-if": 8, "count": 8, "lookup": 5}
TIMES_PLAIN = {"causal": 2, "family": 1.5}


def rounds(measure: Callable[[], Figure]) -> Figure:
    return median(measure() for _ in range(ROUNDS))


def prepared(server: Server, workload: str, warm_up: str, rows: int = ROWS) -> Callable[[], Figure]:
    """Loads and warms a server, and returns what times one round."""
    if workload == "insert-if":
        new_keys = (("--rows", 1 << 40, "--first-key", start << 40) for start in range(100))
        server.bench(workload, "--fresh", *next(new_keys), "--duration", warm_up)
        server.settle()
        return lambda: server.timed(workload, *next(new_keys), "--duration", DURATION)
    server.bench(workload, "--fresh", "--load", "--rows", rows, "--requests", 1)
    server.settle()
    server.bench(workload, "--rows", rows, "--duration", warm_up)
    server.settle()
    return partial(server.timed, workload, "--rows", rows, "--duration", DURATION)


def beside_cassandra(cassandra: Server, workload: str) -> bool:
    cassandra.pin(EVERY_CORE)
    theirs = at_its_best(cassandra, prepared(cassandra, workload, "30s"))
    with LocalCluster(1) as cluster:
        quoit = quoit_server(cluster)
        ours = rounds(prepared(quoit, workload, "2s"))
        ratio, target = theirs.cpu_us / ours.cpu_us, TIMES_CHEAPER[workload]
        print(f"{workload}: {ratio:.1f} times cheaper, against a target of {target}")
        print(f"  Cassandra {theirs}\n  Quoit     {ours}")
        if workload == "lookup":
            larger = rounds(prepared(quoit, workload, "2s", 10 * ROWS))
            print(f"  Quoit     {larger}, among ten times the rows")
    return ratio >= target


def race(server: Server, duration: str = DURATION) -> tuple[float, float]:
    """Commits a second, and the share of requests that fail, of 64 clients on one key."""
    flags = f"--workload compare-and-set --rows 1 --concurrency 64 --duration {duration}".split()
    command = [str(QUOIT), "bench", "--json", "--no-retries", "--host", server.host, *flags]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    if report["wrong_reads"]:
        sys.exit(report["first_wrong_read"])
    if report["lost_writes"]:
        sys.exit(report["first_lost_write"])
    failed = report["errors"] + report["refused"]
    return report["rows"] / report["seconds"], failed / (report["requests"] + failed)


def races(cassandra: Server) -> bool:
    cassandra.pin(EVERY_CORE)
    race(cassandra, "15s")
    theirs = sorted(race(cassandra) for _ in range(ROUNDS))[ROUNDS // 2]
    with LocalCluster(3) as cluster:
        ours = sorted(race(quoit_server(cluster)) for _ in range(ROUNDS))[ROUNDS // 2]
    print(f"race: {ours[0] / theirs[0]:.1f} times the commits, against a target of 5")
    for name, (commits, failed) in [("Cassandra", theirs), ("Quoit, 3", ours)]:
        print(f"  {name:<9} {commits:8,.0f} commits/s, {failed:.2%} of requests failed")
    return ours[0] >= 5 * theirs[0] and ours[1] < 0.01


def kinds_beside_plain() -> bool:
    costs = {}
    for suffix in ["", "-causal", "-family"]:
        with LocalCluster(1) as cluster:
            quoit = quoit_server(cluster)
            write = partial(quoit.timed, f"write{suffix}", "--fresh", "--rows", 1_000_000)
            costs[f"write{suffix}"] = rounds(write).cpu_us
            for workload in [f"read{suffix}", *(["update-causal"] if suffix == "-causal" else [])]:
                quoit.bench(workload, "--duration", "3s")
                quoit.settle()
                timed = partial(quoit.timed, workload, "--duration", "4s")
                costs[workload] = rounds(timed).cpu_us
    costs["update"] = costs["read"] + costs["write"]
    is_met = True
    for workload, cost in costs.items():
        plain, _, kind = workload.partition("-")
        if kind:
            ratio, target = cost / costs[plain], TIMES_PLAIN[kind]
            print(f"{workload}: {cost:.2f} µs, {ratio:.2f} times plain, against at most {target}")
            is_met &= ratio <= target
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cassandra", required=True, metavar="HOST")
    parser.add_argument("--pid", required=True, type=int, help="of Cassandra")
    parser.add_argument("--flush", default="nodetool flush", help="the command that flushes it")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    cassandra = Server("Cassandra", args.cassandra, [args.pid], shlex.split(args.flush))
    parts = {it: partial(beside_cassandra, cassandra, it) for it in TIMES_CHEAPER}
    parts |= {"race": partial(races, cassandra), "kinds": partial(kinds_beside_plain)}
    misses = [part for part in args.only if not parts[part]()]
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
