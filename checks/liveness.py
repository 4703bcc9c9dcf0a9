"""Checks failure detection and the cost of idling, on three nodes.

No living node may be marked down under saturating load, a killed one must be within 5 seconds, and
an idle one must stay under 50 MiB and 1% of a core. Exits 1 if a bound is missed.
"""

import argparse
import subprocess
import sys
import time

from gauges import cpu_seconds, peak_rss
from local_cluster import QUOIT, LocalCluster, wait_until
from storage import MIB, Verdict

IDLE_SECONDS = 20


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", default="10m", help="how long the load lasts")
    args, verdict = parser.parse_args(), Verdict()
    with LocalCluster() as cluster:
        before = [cpu_seconds(pid) for pid in cluster.pids]
        time.sleep(IDLE_SECONDS)
        used = max(cpu_seconds(pid) - then for pid, then in zip(cluster.pids, before, strict=True))
        verdict.at_most("idle CPU, % of a core", 100 * used / IDLE_SECONDS, 1)
        verdict.at_most("idle RSS, MiB", max(map(peak_rss, cluster.pids)) / MIB, 50)

        load = f"bench --workload mixed --load --concurrency 2048 --duration {args.load}"
        bench = subprocess.run([QUOIT, *load.split(), "--host", cluster.addresses[0]])
        verdict.expect("every request succeeded", bench.returncode == 0)
        downs = sum(node.log.read_text().count("is down") for node in cluster.nodes)
        verdict.at_most("times that a living node was marked down", downs, 0)

        victim, *others = cluster.nodes
        killed = time.monotonic()
        victim.kill()
        wait_until("it is down", lambda: all("is down" in it.log.read_text() for it in others))
        verdict.at_most("seconds until a killed node is marked down", time.monotonic() - killed, 5)
    return int(verdict.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
