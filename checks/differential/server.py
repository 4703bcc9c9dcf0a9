"""Runs a statement on a cluster, in the way that the statement asks for."""

import struct
from collections.abc import Sequence
from typing import Self

from .statement import Statement
from .wire import (
    BATCH,
    EXECUTE,
    PREPARE,
    QUERY,
    Answer,
    Connection,
    integer,
    short,
    sized,
    values,
)

MAX_PAGES = 10_000
#: The word after BEGIN, in the order of the protocol's codes.
BATCH_KINDS = ["BATCH", "UNLOGGED", "COUNTER"]


class Server:
    def __init__(self, connections: list[Connection]) -> None:
        self._connections, self._turn = connections, 0

    @classmethod
    async def connect(cls, hosts: Sequence[str]) -> Self:
        return cls([await Connection.open(host) for host in hosts])

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    async def must(self, text: str) -> None:
        answer = await self.run(Statement(text), 0)
        if answer.error is not None:
            raise RuntimeError(f"{text}: {answer.message}")

    async def use(self, keyspace: str) -> None:
        for _ in self._connections:
            await self.must(f"USE {keyspace}")

    async def run(self, statement: Statement, epoch: int) -> Answer:
        """Gives all the pages as one. Each comes from another node."""
        if statement.batched:
            return await self._batch(statement, epoch)
        answer = await self._page(statement, epoch, None)
        for _ in range(MAX_PAGES):
            if answer.handle is None:
                return answer
            page = await self._page(statement, epoch, answer.handle)
            if page.error is not None:
                return page
            answer.rows += page.rows
            answer.handle = page.handle
        raise RuntimeError(f"the pages never end: {statement.shown}")

    def spell(self, statement: Statement, epoch: int) -> bytes:
        return sized(statement.at(epoch).encode())

    def _next_node(self) -> Connection:
        self._turn += 1
        return self._connections[self._turn % len(self._connections)]

    async def _page(self, statement: Statement, epoch: int, state: bytes | None) -> Answer:
        flag, timestamp = _timestamp(statement, epoch)
        flags = 0x05 | flag | (0x08 if state else 0) | (0x40 if statement.names else 0)
        arguments = statement.level + bytes([flags]) + values(statement.values, statement.names)
        arguments += integer(statement.page_size or -1) + (sized(state) if state else b"")
        arguments += timestamp
        node, text = self._next_node(), self.spell(statement, epoch)
        if not statement.is_prepared:
            return await node.ask(QUERY, text + arguments)
        prepared = await node.ask(PREPARE, text)
        if prepared.handle is None:
            return prepared
        answer = await node.ask(EXECUTE, short(len(prepared.handle)) + prepared.handle + arguments)
        # Where there are several partitions, any of their keys would do for routing.
        has_several = any(it in statement.text for it in (" IN ", "BATCH", "FILTERING"))
        if answer.error is None:
            answer.markers = prepared.markers[:-1] if has_several else prepared.markers
        return answer

    async def _batch(self, batch: Statement, epoch: int) -> Answer:
        kind = BATCH_KINDS.index(batch.text.split()[1])
        node, body = self._next_node(), bytes([kind]) + short(len(batch.batched))
        for statement in batch.batched:
            reference = b"\0" + self.spell(statement, epoch)
            if statement.is_prepared:
                prepared = await node.ask(PREPARE, reference[1:])
                if prepared.handle is None:
                    return prepared
                reference = b"\1" + short(len(prepared.handle)) + prepared.handle
            body += reference + values(statement.values)
        flag, timestamp = _timestamp(batch, epoch)
        return await node.ask(BATCH, body + batch.level + bytes([flag]) + timestamp)


def _timestamp(statement: Statement, epoch: int) -> tuple[int, bytes]:
    """The flag that says whether one is sent, and its bytes."""
    if statement.moment is None:
        return 0, b""
    return 0x20, struct.pack(">q", epoch + statement.moment)
