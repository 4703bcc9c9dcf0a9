"""Kills, freezes and partitions real nodes under load from the stock Python driver.

Then it heals the network, waits with no command given, reads each replica alone, and checks that
no acknowledged write was lost, no deleted row returned, no quorum read went backwards, and the
replicas are equal. Exits 1 on a violation, or if a kind of fault or request never occurred. Needs
root and iproute2; it runs in network namespaces of its own, and leaves the host's network alone.
"""

import argparse
import random
import secrets
import shutil
import signal
import struct
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cassandra import ConsistencyLevel, CoordinationFailure, OperationTimedOut, Timeout, Unavailable
from cassandra.cluster import NoHostAvailable, Session
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.connection import ConnectionException
from cassandra.protocol import OverloadedErrorMessage

from chaos_load import CHORE_SECONDS, CHORES, TABLE, Load, create_schema
from flights import connect
from health import watch_healing
from history import Fault, Rows, Violation, violations
from local_cluster import LocalCluster
from namespaces import Network
from nemesis import Nemesis
from storage import Verdict, note

CAUSED_BY_FAULTS = (
    Unavailable,
    Timeout,
    CoordinationFailure,
    OverloadedErrorMessage,
    OperationTimedOut,
    NoHostAvailable,
    ConnectionException,
)
EXAMPLES = 3


def placement(session: Session, partitions: Iterable[int]) -> dict[str, list[int]]:
    """The partitions of which each address is a replica, as the driver works it out."""
    held = defaultdict(list)
    for key in partitions:
        for replica in session.cluster.metadata.get_replicas("chaos", struct.pack(">i", key)):
            held[replica.address].append(key)
    return held


def read_each_alone(
    cluster: LocalCluster, held: Mapping[str, Sequence[int]]
) -> dict[int, dict[str, Rows]]:
    """No two nodes run together from here on, so none can mend another."""
    for node in cluster.nodes:
        node.require_running()
    cluster.kill()
    copies: dict[int, dict[str, Rows]] = defaultdict(dict)
    for node in cluster.nodes:
        cluster.start(node)
        with connect([node.address]) as session:
            select = session.prepare(f"SELECT position, value FROM {TABLE} WHERE key = ?")
            select.consistency_level = ConsistencyLevel.ONE
            keys = held[node.address]
            answers = execute_concurrent_with_args(session, select, [(key,) for key in keys])
            for key, (_, rows) in zip(keys, answers, strict=True):
                copies[key][node.address] = dict(rows)
        node.kill()
    return copies


def judge_coverage(verdict: Verdict, nemesis: Nemesis, load: Load) -> None:
    for kind, count in nemesis.counts.items():
        verdict.expect(f"faults of {kind}: {count:,}", count > 0)
    failed = Counter(kind for kind, _ in load.failures)
    for kind, count in load.successes.items():
        verdict.expect(f"{kind}: {count:,} succeeded, {failed[kind]:,} failed", count > 0)

    errors = [error for kind, error in load.failures if kind not in CHORES]
    for name, count in Counter(type(error).__name__ for error in errors).most_common():
        note(f"{name}: {count:,}")
    refused = sum(isinstance(error, Unavailable) for error in errors)
    verdict.expect(f"requests refused: {refused:,}", refused > 0)
    verdict.expect(f"requests in doubt: {len(errors) - refused:,}", len(errors) > refused)
    strange = [error for error in errors if not isinstance(error, CAUSED_BY_FAULTS)]
    verdict.expect(f"errors that no fault explains: {len(strange):,}", not strange)
    for error in strange[:EXAMPLES]:
        note(repr(error))


def judge_history(verdict: Verdict, found: Sequence[Violation]) -> None:
    for fault in Fault:
        in_reads = [it for it in found if it.fault is fault and not it.at_the_end]
        in_copies = [it for it in found if it.fault is fault and it.at_the_end]
        counts = f"{len(in_reads):,} in quorum reads, {len(in_copies):,} on replicas at the end"
        verdict.expect(f"{fault.value}: {counts}", not in_reads and not in_copies)
        for violation in [*in_reads, *in_copies][:EXAMPLES]:
            note(violation.detail)


def run(args: argparse.Namespace, cluster: LocalCluster, network: Network) -> Verdict:
    nemesis = Nemesis(cluster.nodes, network, args.seed)
    with connect(cluster.addresses) as session:
        create_schema(session, args.replication)
        load = Load(session, args.seed)
        with load.running(args.rate):
            time.sleep(CHORE_SECONDS + 1)
            nemesis.run(args.minutes * 60)
        watch_healing(session, time.monotonic(), args.healing_seconds)
        held = placement(session, load.partitions)
    copies = read_each_alone(cluster, held)

    verdict = Verdict()
    judge_coverage(verdict, nemesis, load)
    whole = sum(len(it) == args.replication for it in copies.values())
    verdict.expect(f"partitions read on every replica: {whole:,}", whole == len(load.partitions))
    judge_history(verdict, violations(load.changes, load.reads, copies))
    return verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="of faults (default: 30)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--nodes", type=int, default=5, choices=range(3, 10))
    parser.add_argument("--replication", type=int, default=3)
    parser.add_argument("--rate", type=int, default=200, help="requests a second (default: 200)")
    parser.add_argument("--healing-seconds", type=int, default=120, help="default: 120")
    parser.add_argument("--logs", type=Path, help="a directory in which to keep the nodes' logs")
    args = parser.parse_args()
    if args.rate < 1 or not 1 <= args.replication <= args.nodes:
        parser.error("--rate must be positive, and --replication from 1 to --nodes")
    note(f"seed {args.seed}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    network = Network(args.nodes)
    with tempfile.NamedTemporaryFile("w") as secret:
        print(secrets.token_hex(32), file=secret, flush=True)
        flags = ["--insecure", "--cluster-secret-file", secret.name, "--memory", "128MiB"]
        with LocalCluster(hosts=network.hosts, flags=flags) as cluster:
            try:
                return int(run(args, cluster, network).misses > 0)
            finally:
                if args.logs:
                    args.logs.mkdir(parents=True, exist_ok=True)
                    for node in cluster.nodes:
                        shutil.copy(node.log, args.logs / f"{node.address}.log")


if __name__ == "__main__":
    sys.exit(main())
