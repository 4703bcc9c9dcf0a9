"""The life of one table on both servers.

It goes in episodes, each of which starts by deleting every partition. So a difference depends on
few statements, and one that leaves the two tables unlike spoils only its own episode.
"""

import asyncio
import itertools
import time
from dataclasses import replace
from random import Random

from .conditions import ConditionalWriter
from .counters import CounterWriter
from .indexes import IndexReader, built, creation, random_index, without_indexes
from .reads import Reader
from .report import Report, difference
from .server import Server
from .statement import Statement
from .table import Indexing, Style, Table
from .tolerance import are_alike
from .wire import Answer
from .writes import Writer

EPISODE_STATEMENTS = 250
#: An episode starts with only writes, so that its reads find rows.
OPENING_WRITES = 25
#: Shrinking is slow, and many kinds of difference tend to have one cause.
MAX_SHRUNK = 20
#: Writes are this many microseconds apart.
TICK = 10
#: Server error, its own paging state refused, and the failures of a read and of a write.
INTERNAL_ERRORS = (0x0000, 0x000A, 0x1300, 0x1500)
#: Cassandra refuses these beside an index, and Quoit answers them.
ITS_LIMITS = ("Multicolumn IN filters", "Select on indexed columns and with IN clause")
#: Of each table in turn.
DESIGNS = [
    (Style.PLAIN, None),
    (Style.CONDITIONAL, None),
    (Style.PLAIN, Indexing.SAI),
    (Style.COUNTERS, None),
    (Style.CONDITIONAL, Indexing.PLAIN),
    (Style.PLAIN, Indexing.PLAIN),
    (Style.CONDITIONAL, Indexing.SAI),
]
MOST_INDEXES = 4


class Trial:
    def __init__(
        self, seed: int, number: int, ours: Server, theirs: Server, report: Report
    ) -> None:
        self._random = Random(f"{seed} {number}")
        self._table = Table(self._random, f"t{number}", *DESIGNS[number % len(DESIGNS)])
        self._ours, self._theirs, self._report = ours, theirs, report
        self._definitions: list[Statement] = []
        self._writes: list[Statement] = []
        self._epoch = 0
        self._is_defined_alike = True

    async def run(self, keyspace: str, statements: int) -> None:
        self._report.counts["tables"] += 1
        await self._define(self._table.create())
        while statements > 0 and self._is_defined_alike:
            await self._clear()
            self._table.choose_keys()
            self._writes = []
            for step in range(1, min(statements, EPISODE_STATEMENTS) + 1):
                statements -= 1
                if not await self._step(keyspace, step):
                    break
        await self._define([f"DROP TABLE {self._table.name}"])

    async def _step(self, keyspace: str, step: int) -> bool:
        """Whether the two tables are still alike."""
        random, table, moment = self._random, self._table, step * TICK
        if random.random() < 0.01:
            chore = random.choice(["FLUSH", "FLUSH", "COMPACT"])
            await self._ours.must(f"{chore} {keyspace}.{table.name}")
        if random.random() < 0.001:
            return await self._define(table.alter(moment))
        if table.indexing and random.random() < 0.01 + 0.1 * (not table.indexes):
            return await self._change_indexes()
        if step > OPENING_WRITES and random.random() < 0.6:
            reader = IndexReader if table.indexes and random.random() < 0.7 else Reader
            await self._compare(reader(random, table).statement())
            return True
        writer = Writer
        if table.style is Style.COUNTERS:
            writer = CounterWriter
        elif table.style is Style.CONDITIONAL and random.random() < 0.7:
            writer = ConditionalWriter
        statement = writer(random, table, moment).statement()
        statement.moment = moment if table.style is Style.PLAIN else None
        is_alike = await self._compare(statement)
        self._writes.append(statement)
        return is_alike

    async def _change_indexes(self) -> bool:
        random, table = self._random, self._table
        if len(table.indexes) >= MOST_INDEXES:
            return await self._define([f"DROP INDEX {table.indexes.pop(0).name}"])
        index = random_index(random, table, len(self._definitions))
        if index is None or not await self._define([creation(table, index)]):
            return self._is_defined_alike
        table.indexes.append(index)
        await asyncio.gather(*(built(it, table, index) for it in (self._ours, self._theirs)))
        return True

    async def _define(self, texts: list[str]) -> bool:
        # No write is needed to show a difference in a definition.
        writes, self._writes = self._writes, []
        for statement in map(Statement, texts):
            self._is_defined_alike &= await self._compare(statement)
            self._definitions.append(statement)
        self._writes = writes
        return self._is_defined_alike

    async def _both(self, statement: Statement) -> tuple[Answer, Answer]:
        return await asyncio.gather(
            self._ours.run(statement, self._epoch), self._theirs.run(statement, self._epoch)
        )

    async def _clear(self) -> None:
        self._epoch = max(self._epoch + TICK * (EPISODE_STATEMENTS + 1), time.time_ns() // 1000)
        table = self._table
        if table.style is Style.COUNTERS:
            await self._both(Statement(f"TRUNCATE {table.name}"))
            return
        moment = 0 if table.style is Style.PLAIN else None
        # A mistaken term can make a key of its own, so the servers are asked which they have.
        names = [column.name for column in table.partition]
        found = await self._both(Statement(f"SELECT DISTINCT {', '.join(names)} FROM {table.name}"))
        where = " AND ".join(f"{name} = ?" for name in names)
        for key in {tuple(row) for answer in found for row in answer.rows}:
            delete = f"DELETE FROM {table.name} WHERE {where}"
            await self._both(Statement(delete, list(key), moment=moment))

    async def _compare(self, statement: Statement) -> bool:
        ours, theirs = await self._both(statement)
        self._report.count(statement, theirs, self._table)
        is_beyond_it = ours.error is None and theirs.message.startswith(ITS_LIMITS)
        if is_beyond_it or (theirs.error in INTERNAL_ERRORS and ours.error not in INTERNAL_ERRORS):
            self._report.not_compared[theirs.message[:70]] += 1
            return False
        if are_alike(ours, theirs) and ours.error not in INTERNAL_ERRORS:
            return True
        is_lookup = self._table.indexes and statement.text.startswith("SELECT")
        if is_lookup and ours.error not in INTERNAL_ERRORS and theirs.error is None:
            filtered = await without_indexes(self._theirs, self._table, statement, self._epoch)
            if are_alike(ours, replace(filtered, markers=theirs.markers)):
                self._report.not_compared["its index disagrees with its own filtering"] += 1
                return False
        name, details = difference(statement, ours, theirs)
        self._report.differences[name] += 1
        if self._report.differences[name] == 1 and len(self._report.differences) <= MAX_SHRUNK:
            needed, details = await self._shrink(statement, details)
            script = itertools.chain(self._definitions, needed, [statement])
            self._report.add(name, list(map(str, script)), details)
        return False

    async def _shrink(self, statement: Statement, details: str) -> tuple[list[Statement], str]:
        """Drops the episode's writes, in ever smaller pieces, while the difference stays."""

        async def replay(writes: list[Statement]) -> str | None:
            await self._clear()
            for earlier in writes:
                await self._both(earlier)
            ours, theirs = await self._both(statement)
            is_alike = are_alike(ours, theirs) or theirs.error in INTERNAL_ERRORS
            return None if is_alike else difference(statement, ours, theirs)[1]

        needed, size = self._writes, len(self._writes)
        while size > 0 and needed:
            for start in reversed(range(0, len(needed), size)):
                fewer = needed[:start] + needed[start + size :]
                if shown := await replay(fewer):
                    needed, details = fewer, shown
            size //= 2
        await replay(self._writes)
        return needed, details
