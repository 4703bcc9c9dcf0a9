"""Tells differences apart, prints each once, and keeps the counts."""

import re
from collections import Counter
from itertools import zip_longest

from .statement import Statement
from .table import Style, Table
from .wire import QUORUM, Answer

_CLAUSES = re.compile(r"DISTINCT|JSON|GROUP BY|ORDER BY|PER PARTITION|FILTERING")
_PARTICULARS = re.compile(r"'[^']*'|\"[^\"]*\"|\S*[\d<{\[]\S*")


def difference(statement: Statement, ours: Answer, theirs: Answer) -> tuple[str, str]:
    """A name that differences with one cause are likely to share, and the details of this one."""
    if ours.error is not None or theirs.error is not None:
        outcomes = [
            "no error" if it.error is None else f"{it.error:#06x} {it.message}"
            for it in (ours, theirs)
        ]
        words = _PARTICULARS.sub("", ours.message or theirs.message).split()
        return f"error {ours.error}, not {theirs.error}: {' '.join(words[:4])}", _sides(*outcomes)
    for part in ("markers", "columns"):
        for mine, other in zip_longest(getattr(ours, part), getattr(theirs, part)):
            if mine != other:
                return f"{part}: {_outline(other or mine)}", _sides(mine, other)
    clauses = " ".join(_CLAUSES.findall(statement.text))
    if len(ours.rows) == len(theirs.rows):
        for row, other_row in zip(ours.rows, theirs.rows, strict=True):
            for column, mine, other in zip(ours.columns, row, other_row, strict=True):
                if mine != other:
                    details = _sides(_show(mine), _show(other))
                    return f"values: {_outline(column)}", f"  in {column}\n{details}"
    shown = [[list(map(_show, row)) for row in it.rows] for it in (ours, theirs)]
    return f"rows: {clauses}", _sides(*(f"{len(rows)} rows {rows}" for rows in shown))


def _outline(column: str) -> str:
    """A selector's functions and operators, without its columns and constants."""
    name = column.rpartition(": 0x")[0] or column
    return " ".join(re.findall(r"[a-z_]{2,}(?=\()| [-+*/%] |\.\.|\[|json", name)) or "plain"


def _show(value: bytes | None) -> str:
    if value is None:
        return "null"
    text = value.decode(errors="replace")
    return repr(text) if text.isprintable() and "\ufffd" not in text else f"0x{value.hex()}"


def _sides(ours: object, theirs: object) -> str:
    return f"  Quoit:     {ours!s:.700}\n  Cassandra: {theirs!s:.700}"


def _features(statement: Statement, answer: Answer, table: Table) -> list[str]:
    text = statement.text
    if text.startswith("SELECT"):
        where = text.partition(" WHERE ")[2]
        has = {"serial reads": statement.level != QUORUM}
        if table.indexing and any(it.column.name in where for it in table.indexes):
            has[f"lookups with rows, by {table.indexing.value}"] = bool(answer.rows)
    else:
        outcome = answer.rows[0][0] if answer.rows else None
        has = {
            "conditional writes, applied": outcome == b"\1",
            "conditional writes, not applied": outcome == b"\0",
            "conditional batches": outcome is not None and text.startswith("BEGIN"),
            "logged batches": outcome is None and text.startswith("BEGIN BATCH"),
            "changes to counters": table.style is Style.COUNTERS and "WHERE" in text,
        }
    return [name for name, holds in has.items() if holds]


class Report:
    def __init__(self) -> None:
        self.counts = Counter[str]()
        #: Of the valid statements.
        self.features = Counter[str]()
        self.differences = Counter[str]()
        self.not_compared = Counter[str]()
        self.reproductions: list[list[str]] = []

    def count(self, statement: Statement, theirs: Answer, table: Table) -> None:
        kind = "reads" if statement.text.startswith("SELECT") else "writes"
        self.counts.update(["statements", kind])
        if theirs.error is None:
            self.counts.update(
                [f"valid {kind}", *["reads with rows"] * bool(theirs.rows and kind == "reads")]
            )
            self.features.update(_features(statement, theirs, table))

    def add(self, name: str, script: list[str], details: str) -> None:
        self.reproductions.append(script)
        print(f"\n== {name}", *script, details, sep="\n", flush=True)

    def __str__(self) -> str:
        def share(part: str, whole: str) -> str:
            return f"{self.counts[part] / max(1, self.counts[whole]):.1%}"

        counts = self.counts
        return "\n".join(
            [
                *(f"{count:7} x {name}" for name, count in self.differences.most_common()),
                f"{counts['statements']:,} statements, on {counts['tables']} tables",
                f"{counts['writes']:,} writes and DDL: {share('valid writes', 'writes')} valid",
                f"{counts['reads']:,} reads: {share('valid reads', 'reads')} valid, "
                f"and {share('reads with rows', 'valid reads')} of those with rows",
                *(f"{count:7} valid {name}" for name, count in sorted(self.features.items())),
                f"{self.not_compared.total():,} not compared, because Cassandra itself failed:",
                *(f"{count:7} x {cause}" for cause, count in self.not_compared.most_common(5)),
                f"{self.differences.total():,} differences, of {len(self.differences)} kinds",
            ]
        )
