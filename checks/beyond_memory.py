"""Times Quoit and Cassandra, in turn, on ten times as much data as a cgroup gives them memory.

The page cache counts towards it. Needs root, and free disk of twice the data. Cassandra must not be
running: it is started in the cgroup, and killed afterwards. The method is that of compare.py, but
the load is timed once, on all cores. Exits 1 if Quoit is under 4 times cheaper.
"""

import argparse
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cases import Case, Method
from confinement import memory_cgroup
from local_cluster import CQL_PORT, is_listening, wait_until
from servers import Comparison, Figure, Server, add_cassandra_flags, note, quoit

MIB = 1 << 20
TIMES_MEMORY = 10
TIMES_CHEAPER = 4
STARTING_SECONDS = 300
CASSANDRA_SETTINGS = [
    # Or it would take minutes more to do the same work.
    "setcompactionthroughput 0",
    # It stalls for seconds while its small memtables flush.
    "settimeout write 60000",
    "settimeout read 60000",
]


@contextmanager
def cassandra_in(prefix: list[str], args: argparse.Namespace) -> Iterator[Server]:
    def pids() -> list[int]:
        return [int(pid) for pid in Path(prefix[-1]).read_text().split()]

    if is_listening(args.cassandra, CQL_PORT):
        sys.exit(f"something already serves CQL at {args.cassandra}")
    try:
        subprocess.run([*prefix, *shlex.split(args.start)], check=True, stdout=sys.stderr)
        wait_until("it listens", lambda: is_listening(args.cassandra, CQL_PORT), STARTING_SECONDS)
        (args.pid,) = pids()
        server = Server.of_cassandra(args)
        for setting in CASSANDRA_SETTINGS:
            subprocess.run(shlex.split(f"{args.nodetool} {setting}"), check=True)
        yield server
        server.shell("-e", "".join(f"DROP KEYSPACE {it};" for it in server.keyspaces))
    finally:
        for pid in pids():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_until("it ends", lambda: not pids())


def figures(server: Server, args: argparse.Namespace) -> dict[str, Figure]:
    rows = TIMES_MEMORY * args.memory_mib * MIB // args.value_size
    shape = f"--value-size {args.value_size}"

    def case(workload: str) -> Case:
        return Case(workload, rows, shape, writes=workload != "read", data_of="write")

    found = {"Writing it all": case("write").run(server, "")}
    note(f"  {server.name:<9} {found['Writing it all']}")
    for name, workload in [("Point read", "read"), ("Half reads, half writes", "mixed")]:
        found[name] = Method.of(args).measure(server, name, case(workload))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_cassandra_flags(parser, is_running=False)
    Method.add_flags(parser, seconds=4, rounds=3, warm_up=15)
    parser.add_argument("--memory-mib", type=int, default=1536)
    parser.add_argument("--value-size", type=int, default=2000, help="in bytes")
    args = parser.parse_args()

    with memory_cgroup(args.memory_mib * MIB) as prefix, cassandra_in(prefix, args) as server:
        theirs = figures(server, args)
    with memory_cgroup(args.memory_mib * MIB) as prefix, quoit(prefix=prefix) as server:
        ours = figures(server, args)
    table = Comparison()
    for name in ours:
        table.add(name, theirs[name], ours[name], TIMES_CHEAPER)
    return int(table.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
