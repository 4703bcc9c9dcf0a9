"""Times COPY FROM on the flights: `quoit shell` into Quoit, and cqlsh into Cassandra, in one run.

Cassandra must already be running on this machine; its keyspace nycflights13 is replaced. Each
server is one node, and gets the same file and statement. Cassandra is warmed up with one untimed
load. A time is that of the whole command, and the median of the rounds. Exits 1 if either table
differs from the file, or if the target is missed.
"""

import argparse
import csv
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from flights import COLUMNS, TABLE, Flight, connect, create_schema, read_flights
from local_cluster import LocalCluster
from shell import Shell

TARGET = 10.0
FILE = "flights.csv"
COPY = f"COPY {TABLE} ({COLUMNS}) FROM '{FILE}' WITH HEADER = true AND NULL = 'NA'"


def write_file(directory: Path, flights: Sequence[Flight]) -> None:
    """The package's own file, but with the key first and timestamps that cqlsh reads quickly."""
    with (directory / FILE).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(Flight._fields)
        for *values, time_hour in flights:
            cells = ["NA" if value is None else value for value in values]
            writer.writerow([*cells, f"{time_hour}.000+0000"])


def timed_load(host: str, run: Callable[[str], object]) -> float:
    with connect([host]) as session:
        session.execute("DROP KEYSPACE IF EXISTS nycflights13")
        create_schema(session, replication=1)
    started = time.monotonic()
    run(COPY)
    return time.monotonic() - started


def holds(host: str, flights: Sequence[Flight]) -> bool:
    with connect([host]) as session:
        rows = map(Flight._make, session.execute(f"SELECT {COLUMNS} FROM {TABLE}"))
        return sorted(rows, key=Flight.primary_key) == sorted(flights, key=Flight.primary_key)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cassandra", required=True, metavar="HOST")
    parser.add_argument("--rows", type=int, help="use only this many of the 336,776 flights")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    flights = read_flights(args.rows)

    with tempfile.TemporaryDirectory() as directory, LocalCluster(1) as cluster:
        write_file(Path(directory), flights)
        hosts = (cluster.addresses[0], args.cassandra)
        ours, theirs = (Shell(host, "system", Path(directory)) for host in hosts)
        # Quoit goes first, so that Cassandra's compactions do not take its cores.
        medians, agrees = [], True
        for name, host, run, warm_ups in [
            ("quoit shell into Quoit", ours.host, ours.run, 0),
            ("cqlsh into Cassandra", theirs.host, theirs.cqlsh, 1),
        ]:
            times = [timed_load(host, run) for _ in range(warm_ups + args.rounds)][warm_ups:]
            medians.append(statistics.median(times))
            is_right = holds(host, flights)
            agrees &= is_right
            print(
                f"{name:<24} {medians[-1]:6.2f} s ({min(times):.2f} to {max(times):.2f}), "
                f"{len(flights) / medians[-1]:9,.0f} rows/s, {'right' if is_right else 'WRONG'}"
            )
    ratio = medians[1] / medians[0]
    print(f"{ratio:.1f} times as fast, against a target of {TARGET}")
    return 0 if agrees and ratio >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
