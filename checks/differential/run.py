"""Shares the tables among a few lanes, which wait for the servers at the same time."""

import asyncio
import itertools
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing

from .report import Report
from .server import Server
from .trial import Trial

LANES = 4
#: Of each table in turn. With two, no node has every row, but a scan takes many more reads.
REPLICAS = [3] * 9 + [2] + [3] * 15


async def compare(
    ours: Sequence[str],
    theirs: Sequence[str],
    seed: int,
    tables: range,
    statements_each: int,
    subject: type[Server] = Server,
) -> Report:
    """A table's statements follow from the seed and its number alone."""
    report, prefix = Report(), f"differential_{uuid.uuid4().hex[:8]}"

    async def lane(numbers: Iterator[int]) -> None:
        with (
            closing(await subject.connect(ours)) as quoit,
            closing(await Server.connect(theirs)) as cassandra,
        ):
            for number in numbers:
                keyspace = f"{prefix}_{REPLICAS[number % len(REPLICAS)]}"
                await asyncio.gather(quoit.use(keyspace), cassandra.use(keyspace))
                await Trial(seed, number, quoit, cassandra, report).run(keyspace, statements_each)

    async def define(template: str) -> None:
        for hosts, replicas in itertools.product((theirs, ours), sorted(set(REPLICAS))):
            factor = min(replicas, len(hosts))
            replication = {"class": "SimpleStrategy", "replication_factor": factor}
            with closing(await Server.connect(hosts)) as server:
                await server.must(template.format(f"{prefix}_{replicas}", replication))

    await define("CREATE KEYSPACE {} WITH replication = {}")
    try:
        numbers = iter(tables)
        async with asyncio.TaskGroup() as lanes:
            for _ in range(LANES):
                lanes.create_task(lane(numbers))
    finally:
        await define("DROP KEYSPACE {}")
    return report
