"""Compares the disk that the flights take in Quoit and in Cassandra, flushed and compacted.

Cassandra must already be running on this machine. Exits 1 if Quoit takes more than 70%.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

import flights
from local_cluster import LocalCluster

MAX_SHARE = 0.7


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cassandra", required=True, metavar="HOST")
    parser.add_argument("--data", required=True, type=Path, help="its data directory")
    parser.add_argument("--nodetool", default="nodetool", help="the command that runs nodetool")
    args = parser.parse_args()
    rows = flights.read_flights()

    with flights.connect([args.cassandra]) as session:
        flights.create_schema(session, replication=1)
        try:
            flights.load(session, rows)
            for verb in ["flush", "compact"]:
                subprocess.run([*shlex.split(args.nodetool), verb, "nycflights13"], check=True)
            theirs = sum(path.stat().st_size for path in args.data.glob("nycflights13/*/*.db"))
        finally:
            session.execute("DROP KEYSPACE nycflights13")

    with LocalCluster(1) as cluster, flights.connect(cluster.addresses) as session:
        flights.create_schema(session, replication=1)
        flights.load(session, rows)
        session.execute("COMPACT")
        ours = cluster.nodes[0].sstable_bytes()

    print(f"Cassandra {theirs:,} bytes, Quoit {ours:,}: {ours / theirs:.0%}")
    return int(ours > MAX_SHARE * theirs)


if __name__ == "__main__":
    sys.exit(main())
