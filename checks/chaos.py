"""Kills, freezes and partitions real nodes under load from the stock Python driver.

Then it heals the network, waits with no command given, reads each replica alone, and has each
workload judge its history: plain cells, conditional writes, counters, logged batches, an index and
causal carts. Exits 1 on a violation, or if a kind of fault or request never occurred. Needs root,
iproute2 and Go; it runs in network namespaces of its own, and leaves the host's network alone.
"""

import argparse
import random
import shutil
import signal
import struct
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cassandra import ConsistencyLevel, CoordinationFailure, OperationTimedOut, Timeout, Unavailable
from cassandra.cluster import NoHostAvailable, Session
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.connection import ConnectionException
from cassandra.protocol import OverloadedErrorMessage

from flights import connect
from health import watch_healing
from local_cluster import LocalCluster
from namespaces import Network, members_flags
from nemesis import Nemesis
from storage import Verdict, note
from workloads.load import CHORE_SECONDS, CHORES, WORKLOADS, Load
from workloads.registers import build_checker
from workloads.workload import Copies, Findings, Workload

CAUSED_BY_FAULTS = (
    Unavailable,
    Timeout,
    CoordinationFailure,
    OverloadedErrorMessage,
    OperationTimedOut,
    NoHostAvailable,
    ConnectionException,
)
KEYSPACE = "chaos"
EXAMPLES = 3


def placement(session: Session, keys: Iterable[int]) -> dict[int, list[str]]:
    """The replicas of each key, as the driver works them out."""
    replicas = session.cluster.metadata.get_replicas
    return {key: [it.address for it in replicas(KEYSPACE, struct.pack(">i", key))] for key in keys}


def read_each_alone(
    cluster: LocalCluster, workloads: Sequence[Workload], replicas: Mapping[int, Sequence[str]]
) -> dict[Workload, Copies]:
    """No two nodes run together from here on, so none can mend another."""
    for node in cluster.nodes:
        node.require_running()
    cluster.kill()
    copies: dict[Workload, Any] = {it: defaultdict(dict) for it in workloads}
    for node in cluster.nodes:
        cluster.start(node)
        with connect([node.address]) as session:
            session.set_keyspace(KEYSPACE)
            for workload in (it for it in workloads if it.READ_COPY):
                select = session.prepare(workload.READ_COPY)
                select.consistency_level = ConsistencyLevel.ONE
                keys = [key for key in workload.keys if node.address in replicas[key]]
                answers = execute_concurrent_with_args(session, select, [(key,) for key in keys])
                for key, (_, rows) in zip(keys, answers, strict=True):
                    copies[workload][key][node.address] = list(rows)
        node.kill()
    return copies


def judge_coverage(verdict: Verdict, nemesis: Nemesis, load: Load) -> None:
    for kind, count in nemesis.counts.items():
        verdict.expect(f"faults of {kind}: {count:,}", count > 0)
    failed = Counter(kind for kind, _ in load.client.failures)
    for kind, count in load.client.successes.items():
        verdict.expect(f"{kind}: {count:,} succeeded, {failed[kind]:,} failed", count > 0)

    errors = [error for kind, error in load.client.failures if kind not in CHORES]
    for name, count in Counter(type(error).__name__ for error in errors).most_common():
        note(f"{name}: {count:,}")
    refused = sum(isinstance(error, Unavailable) for error in errors)
    verdict.expect(f"requests refused: {refused:,}", refused > 0)
    verdict.expect(f"requests in doubt: {len(errors) - refused:,}", len(errors) > refused)
    strange = [error for error in errors if not isinstance(error, CAUSED_BY_FAULTS)]
    verdict.expect(f"errors that no fault explains: {len(strange):,}", not strange)
    for error in strange[:EXAMPLES]:
        note(repr(error))


def report(verdict: Verdict, workload: str, findings: Findings) -> None:
    for fault, details in findings.items():
        verdict.expect(f"{workload}: {fault}: {len(details):,}", not details)
        for detail in details[:EXAMPLES]:
            note(detail)


def run(args: argparse.Namespace, cluster: LocalCluster, network: Network) -> Verdict:
    nemesis = Nemesis(cluster.nodes, network, args.seed)
    with connect(cluster.addresses) as session:
        replication = {"class": "SimpleStrategy", "replication_factor": args.replication}
        session.execute(f"CREATE KEYSPACE {KEYSPACE} WITH replication = {replication}")
        session.set_keyspace(KEYSPACE)
        load = Load(session, args.workloads, args.seed)
        with load.running(args.rate):
            time.sleep(CHORE_SECONDS + 1)
            nemesis.run(args.minutes * 60)
        watch_healing(session, time.monotonic(), args.healing_seconds)
        workloads = list(load.workloads.values())
        for workload in workloads:
            workload.settle()
        replicas = placement(session, {key for it in workloads for key in it.keys})
    copies = read_each_alone(cluster, workloads, replicas)

    verdict = Verdict()
    judge_coverage(verdict, nemesis, load)
    for name, workload in load.workloads.items():
        if workload.READ_COPY:
            whole = sum(len(it) == args.replication for it in copies[workload].values())
            verdict.expect(
                f"{name}: keys read on every replica: {whole:,}", whole == len(workload.keys)
            )
        report(verdict, name, workload.judge(copies[workload]))
    return verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="of faults (default: 30)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--nodes", type=int, default=5, choices=range(3, 10))
    parser.add_argument("--replication", type=int, default=3)
    parser.add_argument("--rate", type=int, default=90, help="turns a second (default: 90)")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--healing-seconds", type=int, default=120, help="default: 120")
    parser.add_argument("--logs", type=Path, help="a directory in which to keep the nodes' logs")
    args = parser.parse_args()
    if args.rate < 1 or not 1 <= args.replication <= args.nodes:
        parser.error("--rate must be positive, and --replication from 1 to --nodes")
    note(f"seed {args.seed}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    # Go may need the network that is about to be left.
    build_checker()
    network = Network(args.nodes)
    with members_flags() as flags, LocalCluster(hosts=network.hosts, flags=flags) as cluster:
        try:
            return int(run(args, cluster, network).misses > 0)
        finally:
            if args.logs:
                args.logs.mkdir(parents=True, exist_ok=True)
                for node in cluster.nodes:
                    shutil.copy(node.log, args.logs / f"{node.address}.log")


if __name__ == "__main__":
    sys.exit(main())
