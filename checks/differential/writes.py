"""Random INSERT, UPDATE and DELETE, alone and in batches."""

import json
from random import Random

from .clauses import Clauses
from .kinds import NUMBERS, Kind
from .statement import Draft, Statement
from .table import Column, Style, Table
from .values import NULL, Value, text, value_of, whole

#: TTLs are multiples of this, and are compared only as closely, since clocks move on.
TTL_STEP = 100_000
MAY_BE_EMPTY = ["bigint", "boolean", "decimal", "double", "inet", "int", "timestamp", "uuid"]


class Writer(Clauses):
    #: What may follow BEGIN.
    BATCHES: tuple[str, ...] = ("BATCH", "UNLOGGED BATCH")
    BATCHES_READ_LISTS = True
    BATCHES_HAVE_IN = True

    def __init__(self, random: Random, table: Table, moment: int) -> None:
        super().__init__(random, table, Draft(random))
        self._moment = moment
        self._in_chance = 0.15
        self._reads_lists = True

    def statement(self) -> Statement:
        if self.chance(0.88):
            return self.draft.finish(self._single())
        self._reads_lists = self.BATCHES_READ_LISTS
        self._in_chance *= self.BATCHES_HAVE_IN
        begin, count = f"BEGIN {self.random.choice(self.BATCHES)}", self.random.randint(1, 4)
        if self.chance(0.6):
            texts = "; ".join(self._single() for _ in range(count))
            return self.draft.finish(f"{begin} {texts} APPLY BATCH")
        parts = []
        for _ in range(count):
            self.draft = Draft(self.random, may_name=False)
            parts.append(self.draft.finish(self._single()))
        return Statement(
            f"{begin} {'; '.join(it.shown for it in parts)} APPLY BATCH", batched=parts
        )

    def _single(self) -> str:
        forms = [self._insert, self._insert_json, self._update, self._delete_cells, self._delete]
        return self.random.choices(forms, [35, 7, 42, 9, 7])[0]()

    def _condition(self, key: list[Column], is_insert: bool = False) -> str:
        """The IF clause of a statement that names this key."""
        return ""

    def _targets(self) -> tuple[list[Column], list[Column]]:
        """The key columns and the others that a statement names."""
        columns = self.some(self.table.others, 6)
        if all(column.is_static for column in columns) and self.chance(0.9):
            return self.table.partition, columns
        return self.table.key, columns

    def _fresh(self, column: Column) -> Value:
        if self.chance(0.06):
            return NULL
        column.known = [*column.known[-3:], value_of(column.kind, self.random)]
        return column.known[-1]

    def _cell(self, column: Column) -> str:
        if self.chance(0.02):
            return self.draft.unset()
        # Cassandra's SAI leaves out empty values, and its plain index cannot flush a negative NaN.
        is_free = self.table.indexing is None
        if is_free and column.kind.name in MAY_BE_EMPTY and self.chance(0.02):
            return self.draft.bind(Value("empty", b""))
        if is_free and column.kind.name in NUMBERS and self.chance(0.05):
            left, right = (value_of(column.kind, self.random).literal for _ in range(2))
            return f"{left} {self.random.choice('+-*/%' if float(right) else '+-*')} {right}"
        return self.term(column.kind, self._fresh(column))

    def _using(self, may_expire: bool = True) -> str:
        if self.table.style is Style.PLAIN and self.chance(0.15):
            # It may tie with another write. Two TTLs would then be ordered by the servers' clocks.
            moment = self.random.randrange(10, self._moment + 1, 10) - self.random.randrange(2)
            return f" USING TIMESTAMP @{moment}@" + " AND TTL 0" * may_expire
        if may_expire and self.chance(0.15):
            return f" USING TTL {self.draft.put(whole(self.random.randrange(4) * TTL_STEP))}"
        return ""

    def _insert(self) -> str:
        key, others = self._targets()
        others = others[self.chance(0.1) :]
        names = ", ".join(column.name for column in key + others)
        terms = ", ".join([*map(self.known_term, key), *map(self._cell, others)])
        ending = self._condition(key, is_insert=True) + self._using()
        return f"INSERT INTO {self.table.name} ({names}) VALUES ({terms}){ending}"

    def _insert_json(self) -> str:
        key, others = self._targets()
        pairs = [(it, self.known(it)) for it in key] + [(it, self._fresh(it)) for it in others]
        fields = ", ".join(f"{json.dumps(column.name)}: {value.json}" for column, value in pairs)
        default = self.random.choice(["", " DEFAULT NULL", " DEFAULT UNSET", " DEFAULT UNSET"])
        document = self.draft.put(text(f"{{{fields}}}"))
        ending = self._condition(key, is_insert=True) + self._using()
        return f"INSERT INTO {self.table.name} JSON {document}{default}{ending}"

    def _update(self) -> str:
        key, others = self._targets()
        changes = [self._assignment(column) for column in others]
        if others[0].kind.is_multi_cell and self.chance(0.15):
            changes.append(self._assignment(others[0]))
        where = self._where(key, others)
        return f"UPDATE {self.table.name}{self._using()} SET {', '.join(changes)} WHERE {where}"

    def _where(self, key: list[Column], changed: list[Column]) -> str:
        # Cassandra adds to a static list once for each row that the statement names.
        has_static_list = any(it.is_static and it.kind.name == "list" for it in changed)
        return " AND ".join(
            self.exact(key, 0 if has_static_list else self._in_chance)
        ) + self._condition(key)

    def _assignment(self, column: Column) -> str:
        name, kind = column.name, column.kind
        if not kind.is_multi_cell or self.chance(0.2):
            return f"{name} = {self._cell(column)}"
        if not self._may_pick_from(column):
            return f"{name} = {name} + {self._cell(column)}"
        if kind.name == "user" or (kind.name != "set" and self.chance(0.25)):
            place, part = self._place(column)
            value = NULL if self.chance(0.15) else value_of(part, self.random)
            return f"{place} = {self.term(part, value)}"
        if self.chance(0.3):
            removed = Kind("set", kind.parts[:1]) if kind.name == "map" else kind
            value = value_of(removed, self.random) if kind.name == "map" else self.known(column)
            return f"{name} = {name} - {self.term(removed, value)}"
        added = self._cell(column)
        if kind.name == "list" and self.chance(0.3):
            return f"{name} = {added} + {name}"
        return f"{name} += {added}" if self.chance(0.3) else f"{name} = {name} + {added}"

    def _may_pick_from(self, column: Column) -> bool:
        return column.kind.is_multi_cell and (self._reads_lists or column.kind.name != "list")

    def _place(self, column: Column) -> tuple[str, Kind]:
        """An element or a field, and its type."""
        kind = column.kind
        if kind.name == "user":
            index = self.random.randrange(len(kind.parts))
            return f"{column.name}.f{index}", kind.parts[index]
        key = whole(self.random.choice([0, 0, 1])) if kind.name == "list" else self.part(column, 0)
        return f"{column.name}[{self.draft.put(key)}]", kind.parts[-1]

    def _delete_cells(self) -> str:
        key, others = self._targets()
        places = [
            self._place(it)[0] if self._may_pick_from(it) and self.chance(0.6) else it.name
            for it in others[:2]
        ]
        where = self._where(key, others)
        return (
            f"DELETE {', '.join(places)} FROM {self.table.name}{self._using(False)} WHERE {where}"
        )

    def _delete(self) -> str:
        where = " AND ".join(self.exact(self.table.partition) + (self.rows() or self.rows()))
        return f"DELETE FROM {self.table.name}{self._using(False)} WHERE {where}"
