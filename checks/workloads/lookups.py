"""Rows that move between two values of an indexed column, and lookups of those values.

A key owns a few rows, each in a partition of its own, and two tags. The rows that have a tag are
judged as a partition of plain cells is: one that takes a tag is deleted from the other.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from random import Random
from typing import ClassVar

from history import Change, Fault, Read, Rows, violations

from .cells import by_fault
from .client import Client
from .workload import Copies, Findings, Workload

ROWS_PER_KEY = 4


class Lookups(Workload):
    SCHEMA = (
        "CREATE TABLE tagged (id int PRIMARY KEY, tag int, value bigint)",
        "CREATE INDEX ON tagged (tag)",
    )
    REQUESTS: ClassVar = {
        "indexed write": (6, "UPDATE tagged USING TIMESTAMP ? SET tag = ?, value = ? WHERE id = ?"),
        "indexed delete": (1, "DELETE FROM tagged USING TIMESTAMP ? WHERE id = ?"),
        "lookup": (3, "SELECT id, value FROM tagged WHERE tag = ?"),
    }

    def __init__(self, client: Client, random: Random) -> None:
        super().__init__(client, random)
        self._changes: list[Change] = []
        self._reads: list[Read] = []
        self._last_lookups: dict[int, Rows] = {}
        self._scan: list[tuple[int, int, int]] = []

    def settle(self) -> None:
        session = self._client.session
        for tag in (tag for key in self.keys for tag in _tags(key)):
            self._last_lookups[tag] = dict(iter(session.execute(self._prepared["lookup"], [tag])))
        self._scan = list(session.execute("SELECT id, tag, value FROM tagged"))

    def judge(self, copies: Copies) -> Findings:
        return judge(self._changes, self._reads, self._last_lookups, self._scan)

    def _request(self, kind: str, key: int) -> None:
        rows = range(key * ROWS_PER_KEY, (key + 1) * ROWS_PER_KEY)
        row, tag = self._random.choice(rows), self._random.choice(_tags(key))
        stamp = self._client.timestamp()

        def changed(sent: float, due: float) -> None:
            for each in _tags(key):
                leaves = each != tag or kind == "indexed delete"
                self._changes.append(Change(each, range(row, row + 1), stamp, leaves, sent, due))

        def seen(found: list[tuple[int, int]], sent: float, answered: float) -> None:
            self._reads.append(Read(tag, rows, dict(found), sent, answered))

        match kind:
            case "indexed write":
                self._write(kind, [stamp, tag, stamp, row], changed)
            case "indexed delete":
                self._write(kind, [stamp, row], changed)
            case _:
                self._read(kind, [tag], seen)


def _tags(key: int) -> list[int]:
    return [2 * key, 2 * key + 1]


def judge(
    changes: Iterable[Change],
    reads: Iterable[Read],
    last_lookups: Mapping[int, Rows],
    scan: Iterable[tuple[int, int, int]],
) -> Findings:
    scanned: dict[int, dict[int, int]] = defaultdict(dict)
    for row, tag, value in scan:
        scanned[tag][row] = value
    ends = {
        tag: {"the index": last_lookups.get(tag, {}), "a scan": scanned[tag]}
        for tag in {*last_lookups, *scanned}
    }
    findings = by_fault(violations(changes, reads, ends))
    # A lookup repairs no row that it leaves out, so an unacknowledged change may come and go.
    del findings[Fault.BACKWARDS.value]
    findings["lookups that differ from a scan"] = findings.pop(Fault.UNEQUAL.value)
    return findings
