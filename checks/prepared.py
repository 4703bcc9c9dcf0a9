"""Prepared statements with next to no work in the client, for checks that send very many."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from differential.wire import (
    EXECUTE,
    PREPARE,
    QUORUM,
    Answer,
    Bound,
    Connection,
    short,
    sized,
    values,
)

Rows = list[list[bytes | None]]


class Refused(Exception):
    """The node answered with an error."""


@dataclass
class Prepared:
    connection: Connection
    handle: bytes

    async def run(self, *bound: Bound) -> Rows:
        (rows,) = await self.run_all([bound])
        return rows

    async def run_all(self, each: Sequence[Sequence[Bound]]) -> list[Rows]:
        """At QUORUM, unpaged, and all at once. The results may come in any order."""
        start = short(len(self.handle)) + self.handle + QUORUM + b"\1"
        answers = await self.connection.ask_all(EXECUTE, [start + values(it) for it in each])
        return [_checked(answer).rows for answer in answers]


@asynccontextmanager
async def prepared(address: str, *texts: str) -> AsyncIterator[list[Prepared]]:
    """On one new connection."""
    with closing(await Connection.open(address)) as connection:
        answers = [_checked(await connection.ask(PREPARE, sized(it.encode()))) for it in texts]
        yield [Prepared(connection, answer.handle or b"") for answer in answers]


def _checked(answer: Answer) -> Answer:
    if answer.error is not None:
        raise Refused(answer.message)
    return answer
