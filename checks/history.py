"""Judges what clients saw against what they did. No I/O.

Every change has a timestamp of its own, and a write stores its timestamp as the row's value. So a
read names the write that it saw, and a row's changes have one order. Times are the client's.
"""

import enum
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

Rows = Mapping[int, int]
"""The value of each row that is present."""


class Change(NamedTuple):
    """A write or a delete that may have been applied. One that was refused is not a change."""

    partition: int
    rows: range
    timestamp: int
    is_delete: bool
    sent: float
    due: float = math.inf
    """Reads sent after this must reflect it. If it was not acknowledged, none has to."""


class Read(NamedTuple):
    partition: int
    rows: range
    found: Rows
    sent: float
    answered: float


class Fault(enum.Enum):
    LOST = "acknowledged writes lost"
    RETURNED = "deleted rows that returned"
    BACKWARDS = "rows that went backwards"
    INVENTED = "rows that nobody had written or asked for"
    UNEQUAL = "partitions whose replicas differ"


class Violation(NamedTuple):
    fault: Fault
    detail: str
    at_the_end: bool = False


def violations(
    changes: Iterable[Change], reads: Iterable[Read], copies: Mapping[int, Mapping[str, Rows]]
) -> list[Violation]:
    """`reads` were at QUORUM. `copies` has what each replica of each partition held at the end."""
    changes_of, reads_of = defaultdict(list), defaultdict(list)
    for change in sorted(changes, key=attrgetter("timestamp")):
        changes_of[change.partition].append(change)
    for read in reads:
        reads_of[read.partition].append(read)

    found: list[Violation] = []
    for partition in sorted({*changes_of, *reads_of, *copies}):
        held = copies.get(partition, {})
        if changes_of[partition] and not held:
            raise ValueError(f"no replica of partition {partition} was read")
        found += _judge_partition(partition, changes_of[partition], reads_of[partition], held)
    return found


def _judge_partition(
    partition: int, changes: Sequence[Change], reads: Sequence[Read], held: Mapping[str, Rows]
) -> Iterator[Violation]:
    rows = {row for change in changes for row in change.rows}
    rows.update(*(read.found for read in reads), *held.values())
    rows_by_key = {row: _Row([it for it in changes if row in it.rows]) for row in sorted(rows)}

    for read in sorted(reads, key=attrgetter("sent")):
        for key, row in rows_by_key.items():
            where = f"row {key} of partition {partition}, read at {read.sent:.3f}"
            if key in read.rows:
                yield from row.judge(where, read.found.get(key), read.sent, read.answered)
            elif key in read.found:
                yield Violation(Fault.INVENTED, f"{where}: it is outside {read.rows}")

    for replica, copy in held.items():
        for key, row in rows_by_key.items():
            where = f"row {key} of partition {partition}, on {replica} at the end"
            for violation in row.judge(where, copy.get(key), math.inf, math.inf):
                yield violation._replace(at_the_end=True)
    if len({frozenset(copy.items()) for copy in held.values()}) > 1:
        yield Violation(Fault.UNEQUAL, f"partition {partition}: {held}", at_the_end=True)


class _Row:
    """Takes one row's reads in the order that they were sent."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self._changes = changes
        self._seen: list[tuple[float, Change]] = []

    def judge(
        self, where: str, value: int | None, sent: float, answered: float
    ) -> Iterator[Violation]:
        acknowledged = _newest(it for it in self._changes if it.due < sent)
        seen = _newest(change for when, change in self._seen if when < sent)
        floor = _newest([acknowledged, seen])
        if value is None and floor is None:
            return

        if cause := self._cause(value, floor, answered):
            self._seen.append((answered, cause))
        elif value is not None and not self._cause(value, None, answered):
            yield Violation(Fault.INVENTED, f"{where}: no write of {value} had been sent")
        elif acknowledged and not self._cause(value, acknowledged, answered):
            fault = Fault.RETURNED if acknowledged.is_delete else Fault.LOST
            yield Violation(fault, f"{where}: {value}, after {acknowledged}")
        else:
            yield Violation(Fault.BACKWARDS, f"{where}: {value}, after a read saw {seen}")

    def _cause(self, value: int | None, floor: Change | None, answered: float) -> Change | None:
        """The oldest change, from `floor` on, that explains the value."""
        first = bisect_left(self._changes, _timestamp(floor), key=_timestamp)
        for change in self._changes[first:]:
            leaves = None if change.is_delete else change.timestamp
            if leaves == value and change.sent < answered:
                return change
        return None


def _timestamp(change: Change | None) -> float:
    return change.timestamp if change else -math.inf


def _newest(changes: Iterable[Change | None]) -> Change | None:
    return max(changes, key=_timestamp, default=None)
