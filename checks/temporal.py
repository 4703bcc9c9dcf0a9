"""Runs Temporal, unchanged, on three nodes, with SQLite as its visibility store.

Temporal's own tool sets up the schema. Then workflows run: a node is killed when a third of them
have completed, and restarted at two thirds. Exits 1 unless every one gives its right result.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf.duration_pb2 import Duration
from temporalio import activity, workflow
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from local_cluster import LocalCluster
from storage import Verdict, note

KEYSPACE = NAMESPACE = QUEUE = "temporal_check"
PORTS = {"frontend": 7233, "history": 7234, "matching": 7235, "worker": 7239}
AT_ONCE = 20
PATIENCE_SECONDS = 180

T = TypeVar("T")


@activity.defn
async def square(number: int) -> int:
    return number * number


@workflow.defn
class SumOfSquares:
    """Two activities with a timer between them, so that each kind of task is stored."""

    @workflow.run
    async def run(self, number: int) -> int:
        limit = timedelta(seconds=10)
        first = await workflow.execute_activity(square, number, start_to_close_timeout=limit)
        await workflow.sleep(0.1)
        second = await workflow.execute_activity(square, number + 1, start_to_close_timeout=limit)
        return first + second


def set_up_schema(tool: Path, versioned: Path, nodes: Sequence[str], log: Path) -> None:
    steps = [
        ["create", "--keyspace", KEYSPACE, "--replication-factor", str(len(nodes))],
        ["--keyspace", KEYSPACE, "setup-schema", "--version", "0.0"],
        ["--keyspace", KEYSPACE, "update-schema", "--schema-dir", str(versioned)],
    ]
    with log.open("a") as output:
        for step in steps:
            command = [str(tool), "--endpoint", nodes[0], *step]
            subprocess.run(command, stdout=output, stderr=output, check=True)


def configuration(address: str, nodes: Sequence[str], directory: Path) -> dict[str, Any]:
    sqlite = {
        "pluginName": "sqlite",
        "databaseName": str(directory / "visibility"),
        "connectAddr": "localhost",
        "connectProtocol": "tcp",
        "connectAttributes": {"setup": "true", "journal_mode": "wal"},
        "maxConns": 1,
    }
    itself = {"enabled": True, "initialFailoverVersion": 1, "rpcAddress": frontend(address)}
    return {
        "log": {"stdout": True, "level": "warn"},
        "persistence": {
            "defaultStore": "quoit",
            "visibilityStore": "sqlite",
            "numHistoryShards": 4,
            "datastores": {
                "quoit": {"cassandra": {"hosts": ",".join(nodes), "keyspace": KEYSPACE}},
                "sqlite": {"sql": sqlite},
            },
        },
        "global": {"membership": {"broadcastAddress": address}},
        "services": {
            name: {"rpc": {"bindOnIP": address, "grpcPort": port, "membershipPort": port - 300}}
            for name, port in PORTS.items()
        },
        "clusterMetadata": {
            "failoverVersionIncrement": 10,
            "masterClusterName": "only",
            "currentClusterName": "only",
            "clusterInformation": {"only": itself},
        },
    }


def frontend(address: str) -> str:
    return f"{address}:{PORTS['frontend']}"


@contextmanager
def serving(server: Path, settings: dict[str, Any], directory: Path, log: Path) -> Iterator[None]:
    file = directory / "temporal.yaml"
    file.write_text(json.dumps(settings))
    command = [str(server), "--config-file", str(file), "--allow-no-auth", "start"]
    # Otherwise it asks its makers for the newest version.
    environment = {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with (
        log.open("a") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process,
    ):
        try:
            yield
        finally:
            process.kill()


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    async with asyncio.timeout(PATIENCE_SECONDS):
        while True:
            # A connection that is refused is a RuntimeError.
            with suppress(RPCError, RuntimeError):
                return await attempt()
            await asyncio.sleep(0.5)


async def connect(address: str) -> Client:
    client = await patiently(lambda: Client.connect(frontend(address), namespace=NAMESPACE))
    request = RegisterNamespaceRequest(
        namespace=NAMESPACE, workflow_execution_retention_period=Duration(seconds=86400)
    )
    await patiently(lambda: client.workflow_service.register_namespace(request))
    await patiently(client.count_workflows)
    return client


async def is_right(client: Client, number: int) -> bool:
    name, once = f"sum-{number}", WorkflowIDReusePolicy.REJECT_DUPLICATE
    # A start that seemed to fail may have worked.
    with suppress(WorkflowAlreadyStartedError):
        await patiently(
            lambda: client.start_workflow(
                SumOfSquares.run, number, id=name, task_queue=QUEUE, id_reuse_policy=once
            )
        )
    result = await patiently(client.get_workflow_handle(name).result)
    return bool(result == number**2 + (number + 1) ** 2)


async def run_workflows(
    address: str, count: int, events: dict[int, Callable[[], None]], verdict: Verdict
) -> None:
    """Each of `events` happens when that many workflows have completed."""
    client, numbers, start = await connect(address), iter(range(count)), time.monotonic()
    outcomes: list[bool] = []

    async def lane() -> None:
        for number in numbers:
            outcomes.append(await is_right(client, number))
            if event := events.get(len(outcomes)):
                note(
                    f"{len(outcomes):,} done at {time.monotonic() - start:.0f} s: {event.__name__}"
                )
                await asyncio.to_thread(event)

    async with Worker(
        client,
        task_queue=QUEUE,
        workflows=[SumOfSquares],
        activities=[square],
        workflow_runner=UnsandboxedWorkflowRunner(),
    ):
        await asyncio.gather(*(lane() for _ in range(AT_ONCE)))
    right, seconds = sum(outcomes), time.monotonic() - start
    verdict.expect(f"workflows with the right result: {right:,} in {seconds:.0f} s", right == count)

    for _ in range(PATIENCE_SECONDS):
        listed = await client.count_workflows(
            "WorkflowType = 'SumOfSquares' AND ExecutionStatus = 'Completed'"
        )
        if listed.count >= count:
            break
        await asyncio.sleep(1)
    verdict.expect(f"listed as completed: {listed.count:,}", listed.count == count)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="temporal-server")
    parser.add_argument("tool", type=Path, help="temporal-cassandra-tool")
    parser.add_argument("schema", type=Path, help="its schema/cassandra/temporal/versioned")
    parser.add_argument("--workflows", type=int, default=1000)
    parser.add_argument("--log", type=Path, required=True, help="a file for Temporal's output")
    args, verdict = parser.parse_args(), Verdict()
    if args.workflows < 3:
        parser.error("--workflows must be at least 3")
    args.log.write_text("")

    with LocalCluster(flags=["--memory", "256MiB"]) as cluster:
        set_up_schema(args.tool, args.schema, cluster.addresses, args.log)
        note("the schema is set up")
        victim, third = cluster.nodes[0], args.workflows // 3

        def restart() -> None:
            cluster.start(victim)

        # On an address of the cluster's own, its ports meet nobody else's.
        address = cluster.addresses[-1]
        settings = configuration(address, cluster.addresses, cluster.directory)
        with serving(args.server, settings, cluster.directory, args.log):
            events = {third: victim.kill, 2 * third: restart}
            asyncio.run(run_workflows(address, args.workflows, events, verdict))
        for node in cluster.nodes:
            node.require_running()
    return int(verdict.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
