"""Runs YCSB's A, B and C with go-ycsb and its own Cassandra binding, on Quoit and on Cassandra.

The method is that of compare.py. go-ycsb checks each value that it reads.
Exits 1 if Quoit is under 4 times cheaper.
"""

import argparse
import json
import subprocess
import sys
from functools import partial

from cases import warm_up_jvm
from servers import Comparison, Figure, LoadFailed, Server, add_cassandra_flags, quoit

TIMES_CHEAPER = 4
READ_SHARES = {"A": 0.5, "B": 0.95, "C": 1.0}
KEYSPACE = "quoit_ycsb"


def go_ycsb(args: argparse.Namespace, server: Server, phase: str, read_share: float) -> Figure:
    properties = {
        "cassandra.cluster": server.host,
        "cassandra.keyspace": KEYSPACE,
        # It would listen on every interface.
        "debug.pprof": "127.0.0.1:0",
        "workload": "core",
        # Its Zipfian keys include the one after the last, which must be loaded too.
        "recordcount": args.rows + (phase == "load"),
        "operationcount": args.requests,
        "threadcount": args.threads,
        "requestdistribution": "zipfian",
        "readproportion": read_share,
        "updateproportion": 1 - read_share,
        "dataintegrity": "true",
        "silence": "false",
        "outputstyle": "json",
    }
    command = [args.go_ycsb, phase, "cassandra", "--interval", "3600"]
    command += [f"--prop={name}={value}" for name, value in properties.items()]
    before = server.cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True)
    summaries = [line for line in done.stdout.splitlines() if line.startswith("[{")]
    if done.returncode or not summaries or "_ERROR" in done.stdout:
        raise LoadFailed(f"{server.name}: {done.stdout[-1000:]}{done.stderr[-1000:]}")
    spent = server.cpu_seconds() - before + (server.settle() if read_share < 1 else 0)

    (total,) = (it for it in json.loads(summaries[-1]) if it["Operation"] == "TOTAL")
    latencies = (float(total[f"{it}th(us)"]) for it in [50, 99, 99.9])
    return Figure(spent * 1e6 / int(total["Count"]), float(total["OPS"]), *latencies)


def load(args: argparse.Namespace, server: Server) -> None:
    replication = {"class": "SimpleStrategy", "replication_factor": 1}
    server.shell("-e", f"CREATE KEYSPACE {KEYSPACE} WITH replication = {replication}")
    go_ycsb(args, server, "load", 0)
    for _ in range(args.warm_up if server.is_cassandra else 1):
        go_ycsb(args, server, "run", READ_SHARES["A"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("go_ycsb", metavar="GO-YCSB", help="the path of its binary")
    add_cassandra_flags(parser)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--requests", type=int, default=150_000, help="in each round")
    parser.add_argument("--threads", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--warm-up", type=int, default=3, help="rounds, for Cassandra")
    args = parser.parse_args()
    cassandra, table = Server.of_cassandra(args), Comparison()

    warm_up_jvm(cassandra)
    cassandra.shell("-e", f"DROP KEYSPACE IF EXISTS {KEYSPACE}")
    with quoit() as ours:
        for server in [cassandra, ours]:
            load(args, server)
        for name, read_share in READ_SHARES.items():
            theirs, own = (
                it.at_its_best(name, partial(go_ycsb, args, it, "run", read_share), args.rounds)
                for it in [cassandra, ours]
            )
            table.add(f"YCSB {name}", theirs, own, TIMES_CHEAPER)
    return int(table.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
