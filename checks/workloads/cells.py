"""Plain writes, deletes and reads, each change with a timestamp of its own."""

from collections.abc import Iterable
from random import Random
from typing import ClassVar

from history import Change, Fault, Read, Violation, violations

from .client import Client
from .workload import Copies, Findings, Workload

ROWS = range(8)
SLICE = "key = ? AND position >= ? AND position < ?"
SELECT = "SELECT position, value FROM cells"


class Cells(Workload):
    SCHEMA = (
        "CREATE TABLE cells (key int, position int, value bigint, PRIMARY KEY (key, position))",
    )
    REQUESTS: ClassVar = {
        "write": (
            50,
            "INSERT INTO cells (key, position, value) VALUES (?, ?, ?) USING TIMESTAMP ?",
        ),
        "row delete": (6, "DELETE FROM cells USING TIMESTAMP ? WHERE key = ? AND position = ?"),
        "range delete": (3, f"DELETE FROM cells USING TIMESTAMP ? WHERE {SLICE}"),
        "partition delete": (1, "DELETE FROM cells USING TIMESTAMP ? WHERE key = ?"),
        "read": (25, f"{SELECT} WHERE {SLICE}"),
        "reversed read": (15, f"{SELECT} WHERE {SLICE} ORDER BY position DESC"),
    }
    READ_COPY = f"{SELECT} WHERE key = ?"
    BUSY_KEYS = 20
    TURNS_PER_KEY = 50

    def __init__(self, client: Client, random: Random) -> None:
        super().__init__(client, random)
        self._changes: list[Change] = []
        self._reads: list[Read] = []

    def judge(self, copies: Copies) -> Findings:
        held = {key: {node: dict(rows) for node, rows in it.items()} for key, it in copies.items()}
        return by_fault(violations(self._changes, self._reads, held))

    def _request(self, kind: str, key: int) -> None:
        start, stop = sorted(self._random.sample(range(ROWS.stop + 1), 2))
        row, stamp = self._random.choice(ROWS), self._client.timestamp()

        def change(rows: range, values: list[int]) -> None:
            is_delete = kind != "write"
            self._write(
                kind,
                values,
                lambda sent, due: self._changes.append(
                    Change(key, rows, stamp, is_delete, sent, due)
                ),
            )

        def seen(rows: list[tuple[int, int]], sent: float, answered: float) -> None:
            self._reads.append(Read(key, range(start, stop), dict(rows), sent, answered))

        match kind:
            case "write":
                change(range(row, row + 1), [key, row, stamp, stamp])
            case "row delete":
                change(range(row, row + 1), [stamp, key, row])
            case "range delete":
                change(range(start, stop), [stamp, key, start, stop])
            case "partition delete":
                change(ROWS, [stamp, key])
            case _:
                self._read(kind, [key, start, stop], seen)


def by_fault(found: Iterable[Violation]) -> Findings:
    findings: Findings = {fault.value: [] for fault in Fault}
    for violation in found:
        findings[violation.fault.value].append(violation.detail)
    return findings
