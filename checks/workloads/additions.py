"""Counters, logged batches and causal carts, each used as sets that only grow.

So one rule judges them all: a read holds every item that was acknowledged before it, and none that
was refused or had not been sent.
"""

import math
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from random import Random
from typing import Any, ClassVar, NamedTuple

from .client import Client
from .workload import Copies, Findings, Workload

LOST = "reads that lack an acknowledged item"
INVENTED = "reads with an item that was refused, repeated or never sent"
UNEQUAL = "keys whose replicas differ"
TORN = "writes that are in some of their keys only"


class Addition(NamedTuple):
    keys: Sequence[int]
    item: int
    sent: float
    due: float


class Sighting(NamedTuple):
    key: int
    items: Set[int]
    sent: float
    answered: float


def judge(
    additions: Iterable[Addition],
    sightings: Iterable[Sighting],
    copies: Mapping[int, Mapping[str, Set[int]]],
) -> Findings:
    findings: Findings = {LOST: [], INVENTED: [], UNEQUAL: [], TORN: []}
    additions_to = defaultdict(list)
    for addition in additions:
        for key in addition.keys:
            additions_to[key].append(addition)
        is_in = {any(addition.item in it for it in copies[key].values()) for key in addition.keys}
        if len(is_in) > 1:
            findings[TORN].append(str(addition))

    ends = [Sighting(key, it, math.inf, math.inf) for key in copies for it in copies[key].values()]
    for sighting in [*sightings, *ends]:
        added = additions_to[sighting.key]
        if lost := {it.item for it in added if it.due < sighting.sent} - set(sighting.items):
            findings[LOST].append(f"{lost} in {sighting}")
        if extra := sighting.items - {it.item for it in added if it.sent < sighting.answered}:
            findings[INVENTED].append(f"{extra} in {sighting}")
    for key, held in copies.items():
        if len(set(map(frozenset, held.values()))) > 1:
            findings[UNEQUAL].append(f"key {key}: {held}")
    return findings


class _Growing(Workload):
    def __init__(self, client: Client, random: Random) -> None:
        super().__init__(client, random)
        self._additions: list[Addition] = []
        self._sightings: list[Sighting] = []
        self._last_rows: dict[int, Sequence[Any]] = {}

    @staticmethod
    @abstractmethod
    def items(rows: Sequence[Any]) -> set[int]: ...

    def judge(self, copies: Copies) -> Findings:
        held = {
            key: {node: self.items(rows) for node, rows in it.items()} for key, it in copies.items()
        }
        return judge(self._additions, self._sightings, held)

    def _add(self, kind: str, values: Sequence[object], keys: Sequence[int], item: int) -> None:
        def added(sent: float, due: float) -> None:
            self._additions.append(Addition(keys, item, sent, due))

        self._write(kind, values, added)

    def _look(self, kind: str, key: int) -> None:
        def seen(rows: Sequence[Any], sent: float, answered: float) -> None:
            self._sightings.append(Sighting(key, self.items(rows), sent, answered))
            self._last_rows[key] = rows

        self._read(kind, [key], seen)


class Counters(_Growing):
    """Each increment is an even bit of its own. One that is counted twice shows as an odd bit."""

    SCHEMA = ("CREATE TABLE counters (key int PRIMARY KEY, total counter)",)
    READ_COPY = "SELECT total FROM counters WHERE key = ?"
    REQUESTS: ClassVar = {
        "increment": (3, "UPDATE counters SET total = total + ? WHERE key = ?"),
        "counter read": (2, READ_COPY),
    }

    def __init__(self, client: Client, random: Random) -> None:
        super().__init__(client, random)
        self._next_bit = Counter[int]()

    @staticmethod
    def items(rows: Sequence[Any]) -> set[int]:
        return {bit for (total,) in rows for bit in range(64) if total >> bit & 1}

    def _request(self, kind: str, key: int) -> None:
        if kind == "increment" and (bit := self._next_bit[key]) < 62:
            self._next_bit[key] += 2
            self._add(kind, [1 << bit, key], [key], bit)
        else:
            self._look("counter read", key)


class Batches(_Growing):
    SCHEMA = ("CREATE TABLE batched (key int, item int, PRIMARY KEY (key, item))",)
    READ_COPY = "SELECT item FROM batched WHERE key = ?"
    PARTS = 3
    INSERTS = "INSERT INTO batched (key, item) VALUES (?, ?); " * PARTS
    REQUESTS: ClassVar = {
        "logged batch": (3, f"BEGIN BATCH {INSERTS} APPLY BATCH"),
        "read of batches": (1, READ_COPY),
    }

    @staticmethod
    def items(rows: Sequence[Any]) -> set[int]:
        return {item for (item,) in rows}

    def _request(self, kind: str, key: int) -> None:
        if kind == "logged batch":
            keys, item = [self._busy_key() for _ in range(self.PARTS)], self._turns
            self._add(kind, [it for key in keys for it in (key, item)], keys, item)
        else:
            self._look(kind, key)


class Carts(_Growing):
    """A write adds to what the last read saw, however stale, and gives that read's context."""

    SCHEMA = (
        "CREATE TABLE carts (key int PRIMARY KEY, items frozen<set<int>>) "
        "WITH conflict_resolution = 'causal'",
    )
    READ_COPY = "SELECT siblings(items), context() FROM carts WHERE key = ?"
    REQUESTS: ClassVar = {
        "cart write": (1, "UPDATE carts USING CONTEXT ? SET items = ? WHERE key = ?"),
        "cart read": (1, READ_COPY),
    }

    @staticmethod
    def items(rows: Sequence[Any]) -> set[int]:
        return {item for siblings, _ in rows for sibling in siblings or () for item in sibling}

    def _request(self, kind: str, key: int) -> None:
        if kind == "cart write":
            rows, item = self._last_rows.get(key, ()), self._turns
            context = rows[0][1] if rows else None
            self._add(kind, [context, sorted({item, *self.items(rows)}), key], [key], item)
        else:
            self._look(kind, key)
