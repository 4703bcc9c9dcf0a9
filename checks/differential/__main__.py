"""Runs random statements on three nodes of Quoit and on Cassandra 5, and compares the answers.

Each kind of difference is printed once, with the few statements that show it. There, `/*?*/` marks
a bound value, and timestamps count from the start of the script.
"""

import argparse
import asyncio
import math
import sys
import time

from local_cluster import LocalCluster

from .run import compare

TABLE_STATEMENTS = 2000


def main() -> int:
    parser = argparse.ArgumentParser("python -m differential", description=__doc__)
    parser.add_argument("cassandra", help="the address of a node that stands alone")
    parser.add_argument("--statements", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--table", type=int, help="repeat only the table with this number")
    args = parser.parse_args()
    tables = range(math.ceil(args.statements / TABLE_STATEMENTS))
    if args.table is not None:
        tables = range(args.table, args.table + 1)
    with LocalCluster(3, flags=["--memory", "256MiB"]) as cluster:
        start = time.monotonic()
        run = compare(cluster.addresses, [args.cassandra], args.seed, tables, TABLE_STATEMENTS)
        report = asyncio.run(run)
    print(f"\n{report}\n{time.monotonic() - start:.0f} s ({time.process_time():.0f} s of CPU here)")
    return int(bool(report.differences))


if __name__ == "__main__":
    sys.exit(main())
