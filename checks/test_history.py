"""The judge of histories finds each kind of violation, and allows what a sound store may do."""

import math

import pytest

from history import Change, Fault, Read, Rows, violations

ROW, PARTITION = range(1), range(4)
NEVER = math.inf


def write(at: int, due: float | None = None) -> Change:
    return Change(0, ROW, at, False, at, due or at + 1)


def delete(at: int, due: float | None = None, rows: range = PARTITION) -> Change:
    return Change(0, rows, at, True, at, due or at + 1)


def read(at: int, value: int | None, answered: float | None = None) -> Read:
    return Read(0, ROW, rows(value), at, answered or at + 1)


def rows(value: int | None) -> Rows:
    return {} if value is None else {0: value}


# The events, and the value of row 0 on each replica at the end.
Case = tuple[list[Change | Read], list[int | None]]

SOUND: dict[str, Case] = {
    "in turn": ([read(1, None), write(10), read(20, 10), delete(30), read(40, None)], [None]),
    "a read overlaps a write": ([write(10), write(20, due=40), read(30, 10)], [20, 20]),
    "two reads overlap": ([write(10), write(20, NEVER), read(30, 20, 50), read(40, 10)], [20]),
    "a timed-out write is dropped": ([write(10), write(20, NEVER), read(30, 10)], [10, 10]),
    "a timed-out delete lands late": ([write(10), delete(20, NEVER), read(30, 10)], [None]),
    "a delete of other rows": ([write(10), delete(20, rows=range(1, 4)), read(30, 10)], [10]),
    "the older of two deletes was seen": (
        [write(10), delete(20, NEVER), write(30, NEVER), delete(40, NEVER), read(50, None)],
        [30],
    ),
}

BROKEN: dict[str, tuple[Case, set[Fault]]] = {
    "a write vanishes": (([write(10), read(20, None)], [10]), {Fault.LOST}),
    "a stale value": (([write(10), write(20), read(30, 10)], [20]), {Fault.LOST}),
    "an old delete wins": (([delete(10), write(20), read(30, None)], [20]), {Fault.LOST}),
    "gone before its delete": (([write(10), read(20, None), delete(30)], [None]), {Fault.LOST}),
    "every replica lost it": (([write(10)], [None, None]), {Fault.LOST}),
    "one replica lacks it": (([write(10)], [10, None]), {Fault.LOST, Fault.UNEQUAL}),
    "a row returns": (([write(10), delete(20), read(30, 10)], [None]), {Fault.RETURNED}),
    "a row returns at the end": (([write(10), delete(20)], [10, 10]), {Fault.RETURNED}),
    "a seen write is undone": (
        ([write(10), write(20, NEVER), read(30, 20), read(40, 10)], [20]),
        {Fault.BACKWARDS},
    ),
    "a seen delete is undone": (
        ([write(10), delete(20, NEVER), read(30, None), read(40, 10)], [None]),
        {Fault.BACKWARDS},
    ),
    "a seen write is gone at the end": (
        ([write(10, NEVER), read(20, 10)], [None]),
        {Fault.BACKWARDS},
    ),
    "a value from nowhere": (([read(20, 7)], [None]), {Fault.INVENTED}),
    "a value from the future": (([read(1, 10), write(10)], [10]), {Fault.INVENTED}),
    "a row outside the slice": (
        ([write(10), Read(0, range(1, 4), rows(10), 20, 21)], [10]),
        {Fault.INVENTED},
    ),
    "a timed-out write on one replica": (([write(10, NEVER)], [10, None]), {Fault.UNEQUAL}),
}


def faults(case: Case) -> set[Fault]:
    events, finals = case
    changes = [it for it in events if isinstance(it, Change)]
    reads = [it for it in events if isinstance(it, Read)]
    copies = {0: {f"node {number}": rows(value) for number, value in enumerate(finals)}}
    return {it.fault for it in violations(changes[::-1], reads[::-1], copies)}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_history_passes(name: str) -> None:
    assert faults(SOUND[name]) == set()


@pytest.mark.parametrize("name", BROKEN)
def test_a_violation_is_found_and_named(name: str) -> None:
    case, expected = BROKEN[name]
    assert faults(case) == expected


def test_a_partition_that_was_not_read_at_the_end_is_not_passed_over() -> None:
    with pytest.raises(ValueError, match="partition 0"):
        violations([write(10)], [], {})
