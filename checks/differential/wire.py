"""The native protocol, with nothing decoded that a driver would round off or reorder."""

import asyncio
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Self

STARTUP, QUERY, RESULT, PREPARE, EXECUTE, BATCH = 0x01, 0x07, 0x08, 0x09, 0x0A, 0x0D
ONE, QUORUM, ALL, SERIAL, LOCAL_SERIAL = (bytes([0, code]) for code in (1, 4, 5, 8, 9))
HEADER = struct.Struct(">BBhBI")
PATIENCE_SECONDS = 120


class Unset(Enum):
    UNSET = "unset"


Bound = bytes | None | Unset


def short(number: int) -> bytes:
    return struct.pack(">H", number)


def integer(number: int) -> bytes:
    return struct.pack(">i", number)


def string(text: str) -> bytes:
    return short(len(text.encode())) + text.encode()


def sized(value: Bound) -> bytes:
    if isinstance(value, bytes):
        return integer(len(value)) + value
    return integer(-1 if value is None else -2)


def values(bound: Sequence[Bound], names: Sequence[str] = ()) -> bytes:
    labels = [string(name) for name in names] or [b""] * len(bound)
    return short(len(bound)) + b"".join(n + sized(v) for n, v in zip(labels, bound, strict=True))


@dataclass
class Answer:
    """What is compared. An error's wording is not."""

    error: int | None = None
    markers: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    rows: list[list[bytes | None]] = field(default_factory=list)
    message: str = field(default="", compare=False)
    #: A prepared statement's id, or the state that leads to the next page.
    handle: bytes | None = field(default=None, compare=False)


class Reader:
    def __init__(self, body: bytes) -> None:
        self.body, self.at = body, 0

    def take(self, length: int) -> bytes:
        self.at += length
        return self.body[self.at - length : self.at]

    def number(self, width: int) -> int:
        return int.from_bytes(self.take(width), signed=width == 4)

    def string(self) -> str:
        return self.take(self.number(2)).decode()

    def value(self) -> bytes | None:
        length = self.number(4)
        return None if length < 0 else self.take(length)

    def kind(self) -> str:
        code = self.number(2)
        if code == 0x00:
            name = self.string().replace("org.apache.cassandra.db.marshal.", "")
            # Cassandra gives `min` of a timeuuid a class that no driver knows.
            return "0x0f" if name == "LegacyTimeUUIDType" else name
        if code == 0x30:
            name = f"{self.string()}.{self.string()}"
            fields = [f"{self.string()} {self.kind()}" for _ in range(self.number(2))]
            return f"{name}<{', '.join(fields)}>"
        count = self.number(2) if code == 0x31 else {0x20: 1, 0x21: 2, 0x22: 1}.get(code, 0)
        parts = ", ".join(self.kind() for _ in range(count))
        return f"{code:#04x}<{parts}>" if parts else f"{code:#04x}"

    def columns(self, flags: int, count: int) -> list[str]:
        if flags & 0x04:
            return []
        columns = []
        for index in range(max(count, flags & 0x01)):
            if index == 0 or not flags & 0x01:
                self.string(), self.string()
            if count:
                columns.append(f"{self.string()}: {self.kind()}")
        return columns

    def answer(self, opcode: int) -> Answer:
        if opcode == 0x00:
            return Answer(error=self.number(4), message=self.string())
        answer, kind = Answer(), self.number(4) if opcode == RESULT else 0
        if kind == 4:
            answer.handle = self.take(self.number(2))
            flags, count = self.number(4), self.number(4)
            key = [self.number(2) for _ in range(self.number(4))]
            answer.markers = [*self.columns(flags, count), f"partition key at {key}"]
        if kind in (2, 4):
            flags, count = self.number(4), self.number(4)
            if flags & 0x02:
                answer.handle = self.value()
            answer.columns = self.columns(flags, count)
        if kind == 2:
            answer.rows = [[self.value() for _ in range(count)] for _ in range(self.number(4))]
        return answer


class Connection:
    """For one task at a time."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def open(cls, host: str) -> Self:
        connection = cls(*await asyncio.open_connection(host, 9042))
        await connection.ask(STARTUP, short(1) + string("CQL_VERSION") + string("3.0.0"))
        return connection

    def close(self) -> None:
        self._writer.close()

    async def ask(self, opcode: int, body: bytes) -> Answer:
        (answer,) = await self.ask_all(opcode, [body])
        return answer

    async def ask_all(self, opcode: int, bodies: Sequence[bytes]) -> list[Answer]:
        """Sends them together. The answers may come in any order."""
        frames = (HEADER.pack(4, 0, n, opcode, len(it)) + it for n, it in enumerate(bodies))
        self._writer.write(b"".join(frames))
        async with asyncio.timeout(PATIENCE_SECONDS):
            return [await self._answer() for _ in bodies]

    async def _answer(self) -> Answer:
        _, flags, _, opcode, length = HEADER.unpack(await self._reader.readexactly(HEADER.size))
        reply = Reader(await self._reader.readexactly(length))
        for _ in range(reply.number(2) if flags & 0x08 else 0):
            reply.string()
        return reply.answer(opcode)
