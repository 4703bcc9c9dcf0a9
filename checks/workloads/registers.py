"""Conditional writes that race on a key, with serial and plain reads.

Every write is a compare-and-set, and no value is written twice. Porcupine judges all but the plain
reads, which promise less: only to see each write that was acknowledged.
"""

import itertools
import json
import math
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, ClassVar, NamedTuple

from cassandra import ConsistencyLevel, Unavailable

from .client import Client
from .workload import Copies, Findings, Workload

CHECKER_SOURCE = Path(__file__).parents[1] / "linearizable"
CHECKER = Path(__file__).parents[2] / "target/linearizable"
ABSENT = 0
RACERS = 3
SELECT = "SELECT value FROM registers WHERE key = ?"

ILLEGAL = "histories that are not linearizable"
UNDECIDED = "histories that took too long to judge"
CONTRADICTED = "conditions that failed on the value that they expected"
STALE = "plain reads that miss an acknowledged write, or show one that was not made"


class Operation(NamedTuple):
    sent: float
    answered: float = math.inf
    found: int | None = None
    """What the register held just before, if an answer came."""
    expected: int | None = None
    new: int | None = None
    """For a read, these two are None."""

    @property
    def is_applied(self) -> bool:
        return self.new is not None and self.found == self.expected


Histories = Mapping[int, Sequence[Operation]]


class Registers(Workload):
    SCHEMA = ("CREATE TABLE registers (key int PRIMARY KEY, value bigint)",)
    REQUESTS: ClassVar = {
        "IF NOT EXISTS": (
            2,
            "INSERT INTO registers (key, value) VALUES (:key, :new) IF NOT EXISTS",
        ),
        "compare-and-set": (
            9,
            "UPDATE registers SET value = :new WHERE key = :key IF value = :old",
        ),
        "conditional delete": (1, "DELETE FROM registers WHERE key = :key IF value = :old"),
        "serial read": (4, SELECT),
        "plain read of a register": (4, SELECT),
    }
    BUSY_KEYS = 3
    TURNS_PER_KEY = 15

    def __init__(self, client: Client, random: Random) -> None:
        super().__init__(client, random)
        self._prepared["serial read"].consistency_level = ConsistencyLevel.SERIAL
        self._serial: dict[int, list[Operation]] = defaultdict(list)
        self._plain: dict[int, list[Operation]] = defaultdict(list)
        self._contradictions: list[str] = []
        self._believed: dict[int, int] = {}
        self._values = itertools.count(1)

    def settle(self) -> None:
        client = self._client
        for key in self.keys:
            sent = client.now()
            rows = list(client.session.execute(self._prepared["serial read"], [key]))
            self._serial[key].append(Operation(sent, client.now(), _value(rows)))

    def judge(self, copies: Copies) -> Findings:
        return judge(self._serial, self._plain) | {CONTRADICTED: self._contradictions}

    def _request(self, kind: str, key: int) -> None:
        for each in [kind, *(self._kind() for _ in range(RACERS - 1))]:
            old = self._believed.get(key, ABSENT)
            if self.REQUESTS[each][1] == SELECT:
                self._look(each, key)
            elif each == "IF NOT EXISTS" or old == ABSENT:
                self._swap("IF NOT EXISTS", key, ABSENT, next(self._values))
            else:
                new = ABSENT if each == "conditional delete" else next(self._values)
                self._swap(each, key, old, new)

    def _look(self, kind: str, key: int) -> None:
        history = (self._serial if kind == "serial read" else self._plain)[key]

        def seen(rows: Sequence[Any], sent: float, answered: float) -> None:
            history.append(Operation(sent, answered, _value(rows)))
            self._believed[key] = _value(rows)

        self._read(kind, [key], seen)

    def _swap(self, kind: str, key: int, old: int, new: int) -> None:
        client, history = self._client, self._serial[key]
        statement = self._prepared[kind].bind({"key": key, "old": old, "new": new})
        attempt = Operation(client.now(), expected=old, new=new)

        def answered(rows: Sequence[Any]) -> None:
            found = old if rows[0].applied else _value(rows)
            if found == old and not rows[0].applied:
                self._contradictions.append(f"key {key}: {attempt}")
            history.append(attempt._replace(answered=client.now(), found=found))
            self._believed[key] = new if rows[0].applied else found

        def failed(error: Exception) -> None:
            if not isinstance(error, Unavailable):
                history.append(attempt)

        client.send(kind, statement, answered, failed)


def _value(rows: Sequence[Any]) -> int:
    """A condition that fails on an absent row names no column."""
    return (getattr(rows[0], "value", None) if rows else None) or ABSENT


def build_checker() -> None:
    subprocess.run(
        ["go", "build", "-buildvcs=false", "-o", CHECKER], cwd=CHECKER_SOURCE, check=True
    )


def judge(serial: Histories, plain: Histories) -> Findings:
    """Needs `build_checker` first."""
    findings: Findings = {ILLEGAL: [], UNDECIDED: [], STALE: []}
    for key, result in zip(serial, _ask_porcupine(serial.values()), strict=True):
        if result != "Ok":
            history = sorted(serial[key], key=lambda it: it.sent)
            findings[ILLEGAL if result == "Illegal" else UNDECIDED].append(f"key {key}: {history}")
    for key, reads in plain.items():
        stale = [read for read in reads if not _is_fresh(read, serial.get(key, ()))]
        findings[STALE] += [f"key {key}: {read}" for read in stale]
    return findings


def _ask_porcupine(histories: Iterable[Sequence[Operation]]) -> list[str]:
    def encoded(operation: Operation) -> dict[str, int | None]:
        times = {"sent": operation.sent, "answered": min(operation.answered, 1e9)}
        return operation._asdict() | {name: int(time * 1e9) for name, time in times.items()}

    lines = "\n".join(json.dumps([encoded(it) for it in _relevant(each)]) for each in histories)
    done = subprocess.run([CHECKER], input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout.split()


def _relevant(history: Sequence[Operation]) -> list[Operation]:
    """Leaves out unanswered writes of values that nobody met, each of which doubles the search.

    Had one been applied, every later answer would have shown it.
    """
    met = {ABSENT, *(it.found for it in history), *(it.expected for it in history)}
    return [it for it in history if it.found is not None or it.new in met]


def _is_fresh(read: Operation, history: Sequence[Operation]) -> bool:
    """Whether its value may come from a write that no acknowledged one is known to follow."""
    acknowledged = [it for it in history if it.is_applied and it.answered < read.sent]
    creation = Operation(-math.inf, -math.inf, new=ABSENT)

    def is_replaced(source: Operation) -> bool:
        return any(
            it.sent > source.answered or it.expected == source.new != ABSENT for it in acknowledged
        )

    return any(
        source.new == read.found and source.sent < read.answered and not is_replaced(source)
        for source in [creation, *history]
        if source.is_applied or source.found is None
    )
