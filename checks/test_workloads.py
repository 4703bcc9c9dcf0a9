"""Each workload's judge finds each kind of violation, and allows what a sound store may do."""

import math
from collections.abc import Mapping, Set

import pytest

from history import Change, Fault, Read
from workloads import additions, lookups, registers
from workloads.additions import INVENTED, LOST, TORN, UNEQUAL, Addition, Counters, Sighting
from workloads.registers import ABSENT, ILLEGAL, STALE, Operation
from workloads.workload import Findings

NEVER = math.inf
Ends = Mapping[int, Mapping[str, Set[int]]]


def broken(findings: Findings) -> set[str]:
    return {fault for fault, details in findings.items() if details}


def swap(at: int, old: int, new: int, found: int | None = None, takes: int = 1) -> Operation:
    return Operation(at, at + takes, old if found is None else found, old, new)


def unanswered(at: int, old: int, new: int) -> Operation:
    return Operation(at, expected=old, new=new)


def read(at: int, found: int) -> Operation:
    return Operation(at, at + 1, found)


FIRST = swap(10, ABSENT, 1)

# The conditional writes and serial reads, the plain reads, and what they break.
REGISTERS: dict[str, tuple[list[Operation], list[Operation], set[str]]] = {
    "in turn": (
        [FIRST, swap(20, 1, 2), swap(30, 1, 3, found=2), read(40, 2)],
        [read(50, 2)],
        set(),
    ),
    "a timed-out write lands late": (
        [unanswered(1, ABSENT, 1), read(10, 0), read(20, 1)],
        [],
        set(),
    ),
    "a timed-out delete lands": ([FIRST, unanswered(20, 1, ABSENT), read(30, ABSENT)], [], set()),
    "a long outage": (
        [FIRST, *(unanswered(20, 1, n) for n in range(2, 90)), read(30, 7)],
        [],
        set(),
    ),
    "a plain read overlaps a write": ([FIRST, swap(20, 1, 2, takes=20)], [read(30, 1)], set()),
    "a plain read after a delete": ([FIRST, swap(20, 1, ABSENT)], [read(30, ABSENT)], set()),
    "two inserts both win": ([FIRST, swap(10, ABSENT, 2)], [], {ILLEGAL}),
    "a stale serial read": ([FIRST, swap(20, 1, 2), read(30, 1)], [], {ILLEGAL}),
    "a stale failed condition": ([FIRST, swap(20, 1, 2), swap(30, 2, 3, found=1)], [], {ILLEGAL}),
    "a seen write is undone": ([unanswered(1, ABSENT, 1), read(10, 1), read(20, 0)], [], {ILLEGAL}),
    "a refused write is applied": ([FIRST, read(20, 2)], [], {ILLEGAL}),
    "a plain read misses the insert": ([FIRST], [read(20, ABSENT)], {STALE}),
    "a plain read misses a change": (
        [unanswered(1, ABSENT, 1), swap(20, 1, 2)],
        [read(30, 1)],
        {STALE},
    ),
    "a plain read sees a loser": ([FIRST, swap(20, ABSENT, 2, found=1)], [read(30, 2)], {STALE}),
}


@pytest.fixture(scope="module")
def checker() -> None:
    registers.build_checker()


@pytest.mark.usefixtures("checker")
@pytest.mark.parametrize("name", REGISTERS)
def test_registers(name: str) -> None:
    serial, plain, expected = REGISTERS[name]
    assert broken(registers.judge({0: [FIRST], 1: serial}, {1: plain})) == expected


def ends(*keys: list[set[int]]) -> Ends:
    return {key: {f"node {n}": it for n, it in enumerate(held)} for key, held in enumerate(keys)}


ACKNOWLEDGED, IN_DOUBT = Addition([0], 1, 10, 11), Addition([0, 1], 1, 10, NEVER)

# The addition, the time and the items of each read, the ends, and what they break.
ADDITIONS: dict[str, tuple[Addition, list[tuple[int, set[int]]], Ends, set[str]]] = {
    "in turn": (ACKNOWLEDGED, [(5, set()), (20, {1})], ends([{1}, {1}]), set()),
    "a batch lands late": (IN_DOUBT, [(20, set())], ends([{1}], [{1}]), set()),
    "a batch is dropped": (IN_DOUBT, [], ends([set()], [set()]), set()),
    "a batch is torn": (IN_DOUBT, [], ends([{1}], [set()]), {TORN}),
    "a read misses an item": (ACKNOWLEDGED, [(20, set())], ends([{1}]), {LOST}),
    "a replica lacks an item": (ACKNOWLEDGED, [], ends([{1}, set()]), {LOST, UNEQUAL}),
    "an item from the future": (ACKNOWLEDGED, [(5, {1})], ends([{1}]), {INVENTED}),
    "a refused item": (ACKNOWLEDGED, [], ends([{1, 2}]), {INVENTED}),
}


@pytest.mark.parametrize("name", ADDITIONS)
def test_additions(name: str) -> None:
    addition, reads, copies, expected = ADDITIONS[name]
    sightings = [Sighting(0, items, at, at + 1) for at, items in reads]
    assert broken(additions.judge([addition], sightings, copies)) == expected


@pytest.mark.parametrize(
    ("total", "expected"),
    [(1, set()), (5, set()), (4, {LOST}), (9, {INVENTED}), (-1, {INVENTED})],
)
def test_a_counter_holds_each_increment_at_most_once(total: int, expected: set[str]) -> None:
    increments = [Addition([0], 0, 10, 11), Addition([0], 2, 20, NEVER)]
    copies = ends([Counters.items([(total,)])])
    assert broken(additions.judge(increments, [], copies)) == expected


def test_lookups() -> None:
    row = range(1)
    # The row takes tag 0, and then tag 1.
    changes = [
        Change(tag, row, at, at != 10 + 10 * tag, at, at + 1) for tag in (0, 1) for at in (10, 20)
    ]

    def judged(reads: list[Read], last: dict[int, dict[int, int]]) -> set[str]:
        return broken(lookups.judge(changes, reads, last, scan=[(0, 1, 20)]))

    right: dict[int, dict[int, int]] = {0: {}, 1: {0: 20}}
    assert judged([Read(0, row, {0: 10}, 15, 16)], right) == set()
    assert judged([Read(0, row, {0: 10}, 30, 31)], right) == {Fault.RETURNED.value}
    assert judged([Read(1, row, {}, 30, 31)], right) == {Fault.LOST.value}
    assert judged([], {0: {}, 1: {}}) == {Fault.LOST.value, "lookups that differ from a scan"}
