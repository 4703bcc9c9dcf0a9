"""The two ways in which answers may differ and still count as alike. Both are accidents of Java."""

import math
import re
import struct
from dataclasses import replace

from .wire import Answer

_SCIENTIFIC = re.compile(rb"\d\.\d+E-?\d+")
#: Where all numbers of 32 bits can be told apart.
_FLOAT_DIGITS = 9


def are_alike(ours: Answer, theirs: Answer) -> bool:
    return ours == theirs or _canonical(ours) == _canonical(theirs)


def _canonical(answer: Answer) -> Answer:
    kinds = [column.rpartition(": ")[2] for column in answer.columns]
    rows = [list(map(_value, kinds, row)) for row in answer.rows]
    return replace(answer, rows=rows)


def _value(kind: str, value: bytes | None) -> bytes | None:
    if not value:
        return value
    if kind in ("0x07", "0x08"):
        # The sign of a NaN depends on the order of the processor's instructions.
        return (
            b"NaN" if math.isnan(*struct.unpack(">d" if kind == "0x07" else ">f", value)) else value
        )
    # Before Java 19, some large numbers are printed with more digits than they need.
    return _SCIENTIFIC.sub(_number, value) if kind in ("0x01", "0x0d") else value


def _number(match: re.Match[bytes]) -> bytes:
    number, digits = float(match[0]), match[0].index(b"E") - 1
    is_float = digits <= _FLOAT_DIGITS and 1e-37 < number < 1e38
    return struct.pack(">f" if is_float else ">d", number)
