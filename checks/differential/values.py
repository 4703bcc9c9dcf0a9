"""Random values. They come from small pools, so that statements often meet each other's."""

import ipaddress
import json
import struct
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from random import Random
from typing import Any

from .kinds import Kind
from .wire import integer, sized


@dataclass(frozen=True)
class Value:
    literal: str
    wire: bytes | None
    json: str = "null"
    #: Sorts as the value does among those of its type.
    rank: tuple[Any, ...] = ()
    #: Its elements, a map's keys and values in turn, or its fields.
    parts: list["Value"] = field(default_factory=list)


NULL = Value("null", None)


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def text(content: str) -> Value:
    return Value(quoted(content), content.encode(), json.dumps(content))


def whole(number: int, width: int = 4) -> Value:
    return Value(str(number), number.to_bytes(width, signed=True), str(number), (number,))


def _varint(number: int) -> bytes:
    return number.to_bytes((number + (number < 0)).bit_length() // 8 + 1, signed=True)


def _decimal(literal: str) -> bytes:
    scale = -int(Decimal(literal).as_tuple().exponent)
    return integer(scale) + _varint(int(Decimal(literal).scaleb(scale)))


def _bare(encode: Callable[[str], bytes], literals: str, is_number: bool = True) -> list[Value]:
    def as_json(literal: str) -> str:
        return literal if is_number and not literal[-1].isalpha() else f'"{literal}"'

    return [Value(it, encode(it), as_json(it)) for it in literals.split()]


def _strings(pairs: Iterable[tuple[str, bytes]]) -> list[Value]:
    return [Value(quoted(spelling), wire, json.dumps(spelling)) for spelling, wire in pairs]


def _wholes(width: int) -> list[Value]:
    limit = 1 << (8 * width - 1)
    return [whole(number, width) for number in (-limit, -7, -1, 0, 1, 2, 3, 100, limit - 1)]


def _uuids(literals: str) -> list[Value]:
    return _bare(lambda it: uuid.UUID(it).bytes, literals, is_number=False)


_FRACTIONS = "-Infinity -2.5e7 -1.5 -0.0 0.0 1.0e-5 0.1 1 2.75 1234567.875 1.0e10 Infinity NaN"
_TIMEUUIDS = """13814000-1dd2-11b2-8080-808080808080 f0000000-b41f-11e5-9f22-ba0be0483c18
    f0000000-b41f-11e5-9f22-ba0be0483c19 0a1c395e-b420-11e5-9f22-ba0be0483c18"""
_DAYS = {"1901-03-04": -25140, "1969-12-31": -1, "1970-01-01": 0, "2024-02-29": 19782}
_NANOS = {"00:00:00": 0, "00:00:01.5": 15 * 10**8, "13:30:00": 486 * 10**11}
_MILLIS = {
    "1969-12-31 23:59:59.999+0000": -1,
    "1970-01-01T01:00+01:00": 0,
    "2024-02-29 00:00:00Z": 1_709_164_800_000,
    "2024-02-29T13:30:54.234Z": 1_709_213_454_234,
}
_DURATIONS = {"-2d": "000300", "1us": "000087d0", "3d": "000600", "P1Y2M": "1c0000"}

#: Each is in its type's order.
POOLS: dict[str, list[Value]] = {
    "tinyint": _wholes(1),
    "smallint": _wholes(2),
    "int": _wholes(4),
    "bigint": _wholes(8),
    "counter": [whole(number, 8) for number in (-7, -1, 0, 1, 2, 3, 100, 2**63 - 1)],
    "varint": _bare(lambda it: _varint(int(it)), f"-{10**21} -129 -1 0 1 2 128 {2**64}"),
    "float": _bare(lambda it: struct.pack(">f", float(it)), _FRACTIONS),
    "double": _bare(lambda it: struct.pack(">d", float(it)), _FRACTIONS),
    # From JSON, Cassandra keeps only the digits that fit a double.
    "decimal": _bare(_decimal, "-1.5E+12 -2.5 0 1.5E-9 0.3 1 7.125 123456789.0625"),
    "ascii": [text(it) for it in ("", "A", "a", "a\tb", "ab", "it's", "z")],
    "text": [text(it) for it in ("", '"q"\\', "12", "a", "ab", "b", "é", "\uffee", "😀")],
    "blob": _bare(lambda it: bytes.fromhex(it[2:]), "0x 0x00 0x0000 0x01 0x7f80 0xff", False),
    "boolean": [Value("false", b"\0", "false"), Value("true", b"\1", "true")],
    "inet": _strings(
        (it, ipaddress.ip_address(it).packed) for it in ("::1", "10.0.0.1", "192.0.2.7", "fe80::2")
    ),
    "timeuuid": _uuids(_TIMEUUIDS),
    "uuid": _uuids(
        _TIMEUUIDS + " 00000000-0000-4000-8000-000000000001 f47ac10b-58cc-4372-a567-0e02b2c3d479"
    ),
    "date": _strings((it, (days + 2**31).to_bytes(4)) for it, days in _DAYS.items()),
    "time": _strings((it, nanos.to_bytes(8)) for it, nanos in _NANOS.items()),
    "timestamp": _strings((it, ms.to_bytes(8, signed=True)) for it, ms in _MILLIS.items()),
    "duration": _bare(lambda it: bytes.fromhex(_DURATIONS[it]), " ".join(_DURATIONS), False),
}


def value_of(kind: Kind, random: Random) -> Value:
    if not kind.parts:
        index = random.randrange(len(POOLS[kind.name]))
        value = POOLS[kind.name][index]
        return Value(value.literal, value.wire, value.json, (index,))
    if kind.name in ("tuple", "user"):
        fields = [NULL if random.random() < 0.15 else value_of(it, random) for it in kind.parts]
        return assemble(kind, fields)
    count = kind.dimension or random.choice([0, 1, 1, 2, 2, 3, 4])
    items = [[value_of(part, random) for part in kind.parts] for _ in range(count)]
    if kind.name in ("set", "map"):
        items = [item for _, item in sorted({item[0].rank: item for item in items}.items())]
    return assemble(kind, [part for item in items for part in item])


def enclose(kind: Kind, terms: list[str]) -> str:
    brackets = {"list": "[{}]", "vector": "[{}]", "tuple": "({})"}.get(kind.name, "{{{}}}")
    return brackets.format(", ".join(terms))


def assemble(kind: Kind, parts: list[Value]) -> Value:
    """A value of a composite type, from parts that are already in order."""
    literals, jsons = [it.literal for it in parts], [it.json for it in parts]
    wire = b"".join(sized(part.wire) for part in parts)
    if kind.name == "vector":
        pieces = [part.wire or b"" for part in parts]
        is_sized = kind.parts[0].name == "text"
        wire = b"".join(bytes([len(piece)] * is_sized) + piece for piece in pieces)
    elif kind.name == "user":
        literals = [f"f{index}: {it}" for index, it in enumerate(literals)]
        jsons = [f'"f{index}": {it}' for index, it in enumerate(jsons)]
    elif kind.name != "tuple":
        wire = integer(len(parts) // len(kind.parts)) + wire
    if kind.name == "map":
        literals = [f"{k}: {v}" for k, v in zip(literals[::2], literals[1::2], strict=True)]
        keys = [key if key.startswith('"') else json.dumps(key) for key in jsons[::2]]
        jsons = [f"{k}: {v}" for k, v in zip(keys, jsons[1::2], strict=True)]
    as_json = "{{{}}}" if kind.name in ("map", "user") else "[{}]"
    return Value(
        enclose(kind, literals),
        wire,
        as_json.format(", ".join(jsons)),
        tuple(part.rank for part in parts),
        parts,
    )
