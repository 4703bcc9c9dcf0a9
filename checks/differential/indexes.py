"""Random indexes, and the SELECTs that they serve."""

import asyncio
import time
from dataclasses import replace
from random import Random

from .kinds import COLLECTIONS
from .reads import Reader
from .server import Server
from .statement import Statement
from .table import Index, Indexing, Table
from .wire import ALL, Answer

BUILD_SECONDS = 20
#: Unavailable, and the failure of a read.
STILL_BUILDING = (0x1000, 0x1300)


def random_index(random: Random, table: Table, number: int) -> Index | None:
    """None, if the column that it drew can have no index, or no other."""
    keys = table.clustering + table.partition * (len(table.partition) > 1)
    column = random.choice(table.others * 2 + keys)
    kind, part = column.kind, ""
    if kind.name in COLLECTIONS:
        parts = ["KEYS", "VALUES", "ENTRIES"] if kind.name == "map" else ["VALUES"]
        part = random.choice(parts) if kind.is_multi_cell else "FULL"
    is_unfit = any(it.name in ("duration", "counter", "vector") for it in kind.walk())
    is_unfit |= kind.name == "user" and kind.is_multi_cell
    # Quoit's SAI takes blobs, and Cassandra's does not.
    is_unfit |= table.indexing is Indexing.SAI and any(it.name == "blob" for it in kind.walk())
    if is_unfit or any(it.column is column and it.part == part for it in table.indexes):
        return None
    return Index(f"{table.name}_i{number}", column, part)


def creation(table: Table, index: Index) -> str:
    target = f"{index.part}({index.column.name})" if index.part else index.column.name
    using = " USING 'sai'" * (table.indexing is Indexing.SAI)
    return f"CREATE INDEX {index.name} ON {table.name} ({target}){using}"


async def built(server: Server, table: Table, index: Index) -> None:
    """If the build never ends, the lookups that follow show it."""
    probe, deadline = IndexReader(Random(0), table).probe(index), time.monotonic() + BUILD_SECONDS
    while (await server.run(probe, 0)).error in STILL_BUILDING and time.monotonic() < deadline:
        await asyncio.sleep(0.05)


async def without_indexes(server: Server, table: Table, select: Statement, epoch: int) -> Answer:
    """A second opinion: Cassandra's indexes miss rows, with static columns and empty values."""
    for index in table.indexes:
        await server.must(f"DROP INDEX {index.name}")
    text = select.text.removesuffix(" ALLOW FILTERING") + " ALLOW FILTERING"
    answer = await server.run(replace(select, text=text), epoch)
    for index in table.indexes:
        await server.must(creation(table, index))
        await built(server, table, index)
    return answer


class IndexReader(Reader):
    def probe(self, index: Index) -> Statement:
        text = f"SELECT * FROM {self.table.name} WHERE {self._match(index)} LIMIT 1"
        return replace(self.draft.finish(text), level=ALL)

    def _restrictions(self) -> tuple[list[str], bool]:
        table, self.may_err = self.table, False
        indexes = self.random.sample(table.indexes, min(len(table.indexes), 1 + self.chance(0.2)))
        where = [relation for index in indexes for relation in self._lookup(index)]
        is_filtered = len(indexes) > 1 and self.chance(0.7)
        looked_up = [index.column for index in indexes]
        if not any(column in looked_up for column in table.partition):
            where += self._partitions(0.25)
        if self.chance(0.25) and not any(column in looked_up for column in table.clustering):
            where, is_filtered = where + self.rows(), self.chance(0.7)
        if self.chance(0.2) and (column := self.random.choice(table.others)) not in looked_up:
            where, is_filtered = where + self.filter(column), True
        return where, is_filtered

    def _lookup(self, index: Index) -> list[str]:
        if not index.part and self.chance(0.4 if self.table.indexing is Indexing.SAI else 0.03):
            return self.range(index.column)
        return [self._match(index)]

    def _match(self, index: Index) -> str:
        column = index.column
        if index.part in ("", "FULL"):
            return f"{column.name} = {self.draft.put(self.known(column))}"
        last = len(column.kind.parts) - 1
        key, value = (self.draft.put(self.part(column, it)) for it in (0, last))
        tests = {"KEYS": f" CONTAINS KEY {key}", "VALUES": f" CONTAINS {value}"}
        return column.name + tests.get(index.part, f"[{key}] = {value}")
