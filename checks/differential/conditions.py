"""Random conditional writes, alone and in batches."""

from random import Random

from .kinds import COLLECTIONS, Kind
from .table import Column, Table
from .values import NULL, Value, assemble, value_of
from .writes import Writer

OPERATORS = ["=", "=", "=", "!=", "!=", "!=", "<", "<=", ">", ">=", "IN"]


class ConditionalWriter(Writer):
    # Cassandra takes a list for null unless its own row has a condition.
    BATCHES_READ_LISTS = False
    # Quoit refuses IN beside IF sooner, which matters if a batch has another mistake too.
    BATCHES_HAVE_IN = False

    def __init__(self, random: Random, table: Table, moment: int) -> None:
        super().__init__(random, table, moment)
        self._in_chance = 0.01
        self._reads_lists = not any(it.is_static for it in table.others)
        # A batch keeps to one partition, as it must.
        keeps = table.partition if self.chance(0.98) else []
        self._partition = {it.name: random.choice(it.known) for it in keeps}

    def known(self, column: Column) -> Value:
        return self._partition.get(column.name) or super().known(column)

    def _delete(self) -> str:
        if self.chance(0.2):
            return super()._delete()
        key = self.table.key if self.chance(0.9) else self.table.partition
        return f"DELETE FROM {self.table.name} WHERE {self._where(key, [])}"

    def _condition(self, key: list[Column], is_insert: bool = False) -> str:
        if self.chance(0.2):
            return ""
        if is_insert:
            return " IF NOT EXISTS"
        may_name_any = key == self.table.key or self.chance(0.05)
        columns = [it for it in self.table.others if it.is_static or may_name_any]
        if not columns or self.chance(0.25):
            return " IF EXISTS"
        tested = self.random.choices(columns, k=self.random.choice([1, 1, 1, 2, 3]))
        return f" IF {' AND '.join(map(self._test, tested))}"

    def _test(self, column: Column) -> str:
        name, kind = column.name, column.kind
        if kind.name in COLLECTIONS and self.chance(0.2):
            is_key = kind.name == "map" and self.chance(0.5)
            part = self.part(column, 0 if is_key else len(kind.parts) - 1)
            return f"{name} CONTAINS {'KEY ' * is_key}{self.draft.put(part)}"
        # Cassandra compares a map's element as if it had the type of the keys.
        is_fair = kind.name != "map" or kind.parts[0] == kind.parts[1]
        if kind.name in ("list", "map", "user") and is_fair and self.chance(0.4):
            place, inner = self._place(column)
            return self._comparison(place, inner, [value_of(inner, self.random) for _ in range(3)])
        return self._comparison(name, kind, [self.known(column) for _ in range(3)])

    def _comparison(self, subject: str, kind: Kind, likely: list[Value]) -> str:
        operator = self.random.choice(OPERATORS)
        # Cassandra refuses to order by null only if it reaches the condition, and Quoit always.
        is_null = kind.is_multi_cell and not likely[0].parts
        if is_null and operator[0] in "<>":
            operator = "!="
        self.may_err &= operator[0] not in "<>"
        values = [NULL if operator[0] not in "<>" and self.chance(0.25) else it for it in likely]
        if operator != "IN":
            return f"{subject} {operator} {self.term(kind, values[0])}"
        values = values[: self.random.randint(0, len(values))]
        if self.chance(0.25):
            return f"{subject} IN {self.draft.bind(assemble(Kind('list', [kind]), values))}"
        return f"{subject} IN ({', '.join(map(self.draft.put, values))})"
