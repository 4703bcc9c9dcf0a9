"""A random table, the keys that statements on it use, and changes to its definition."""

from dataclasses import dataclass, field
from enum import Enum
from random import Random

from .kinds import Kind, Kinds
from .values import Value, value_of


class Style(Enum):
    #: Only these have their timestamps chosen by the client, and so alike on both servers.
    PLAIN = "plain"
    CONDITIONAL = "conditional"
    COUNTERS = "counters"


class Indexing(Enum):
    """A table has one kind: with both, Cassandra has rules of its own for which serves a query."""

    PLAIN = "a plain index"
    SAI = "SAI"


@dataclass
class Column:
    name: str
    kind: Kind
    is_static: bool = False
    is_descending: bool = False
    #: For a key, the only values that it takes. Otherwise, some that were written lately.
    known: list[Value] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name} {self.kind}{' STATIC' * self.is_static}"

    def order(self, is_reversed: bool = False) -> str:
        return f"{self.name} {'DESC' if self.is_descending != is_reversed else 'ASC'}"


@dataclass
class Index:
    name: str
    column: Column
    #: KEYS, VALUES, ENTRIES or FULL, for a collection.
    part: str


class Table:
    def __init__(self, random: Random, name: str, style: Style, indexing: Indexing | None) -> None:
        self.name, self._random, self._kinds = name, random, Kinds(random, name)
        self.style, self.indexing = style, indexing
        self.indexes: list[Index] = []
        self._columns_made = 0
        self.partition = [self._key(f"p{i}") for i in range(random.choice([1, 1, 2]))]
        self.clustering = [self._key(f"c{i}") for i in range(random.choice([0, 1, 1, 2, 2, 3]))]
        for column in self.clustering:
            column.is_descending = random.random() < 0.35
        self.others = [self._column() for _ in range(random.randint(3, 8))]
        self.default_ttl = random.choice([0, 0, 0, 700_000]) * (style is not Style.COUNTERS)
        self._types_defined = 0

    @property
    def key(self) -> list[Column]:
        return self.partition + self.clustering

    @property
    def columns(self) -> list[Column]:
        return self.key + self.others

    @property
    def has_indexed_key(self) -> bool:
        """Cassandra then refuses ORDER BY, and IN on partitions, even if it uses no index."""
        return any(index.column in self.key for index in self.indexes)

    def choose_keys(self) -> None:
        """Few enough that most rows get written, and each of them several times."""
        for columns in (self.partition, self.clustering):
            for column in columns:
                drawn = [value_of(column.kind, self._random) for _ in range(6 - len(columns))]
                distinct = {it.rank: it for it in drawn if it.wire or columns is self.clustering}
                column.known = list(distinct.values())[: 5 - len(columns)] or column.known
        if not all(column.known for column in self.key):
            self.choose_keys()

    def create(self) -> list[str]:
        partition = ", ".join(column.name for column in self.partition)
        key = ", ".join([f"({partition})", *(column.name for column in self.clustering)])
        options = f"default_time_to_live = {self.default_ttl}"
        if self.clustering:
            order = ", ".join(column.order() for column in self.clustering)
            options += f" AND CLUSTERING ORDER BY ({order})"
        columns = ", ".join(map(str, self.columns))
        table = f"CREATE TABLE {self.name} ({columns}, PRIMARY KEY ({key})) WITH {options}"
        return [*self._new_types(), table]

    def alter(self, moment: int) -> list[str]:
        random, alter = self._random, f"ALTER TABLE {self.name}"
        column, choice = random.choice(self.others), random.randrange(5)
        is_droppable = not (column.kind.name == "user" and column.kind.is_multi_cell)
        in_key = {inner.user_name for it in self.key for inner in it.kind.walk()}
        growable = [it for it in self._kinds.user_types if it.user_name not in in_key]
        if choice < 3 and self.indexes:
            # Neither server drops or renames a column that has an index.
            return []
        if choice == 0 and is_droppable and len(self.others) > 2:
            self.others.remove(column)
            return [f"{alter} DROP {column.name}"]
        # Cassandra lets no column with a user type in it return.
        may_return = not any(inner.user_name for inner in column.kind.walk())
        if choice == 1 and may_return and self.style is Style.PLAIN:
            drop = f"{alter} DROP {column.name} USING TIMESTAMP @{moment // 2}@"
            # Whether a static column's later cells return varies from run to run in Cassandra.
            return [] if column.is_static else [drop, f"{alter} ADD {column}"]
        if choice == 2:
            column = random.choice(self.key)
            old, column.name = column.name, column.name + "x"
            return [f"{alter} RENAME {old} TO {column.name}"]
        if choice == 3 and growable:
            kind = random.choice(growable)
            kind.parts.append(self._kinds.scalar(is_ordered=True))
            return [f"ALTER TYPE {kind.user_name} ADD f{len(kind.parts) - 1} {kind.parts[-1]}"]
        self.others.append(self._column())
        return [*self._new_types(), f"{alter} ADD {self.others[-1]}"]

    def _key(self, name: str) -> Column:
        return Column(name, self._kinds.frozen(is_ordered=True))

    def _column(self) -> Column:
        random = self._random
        kind = self._kinds.multi_cell() if random.random() < 0.4 else self._kinds.frozen(False)
        if self.style is Style.COUNTERS:
            kind = Kind("counter")
        self._columns_made += 1
        name = f"{random.choice('avz')}{self._columns_made}"
        is_static = bool(self.clustering) and random.random() < 0.2
        return Column(f'"{name.upper()}"' if random.random() < 0.1 else name, kind, is_static)

    def _new_types(self) -> list[str]:
        new = self._kinds.user_types[self._types_defined :]
        self._types_defined += len(new)
        fields = [", ".join(f"f{i} {part}" for i, part in enumerate(it.parts)) for it in new]
        return [f"CREATE TYPE {it.user_name} ({own})" for it, own in zip(new, fields, strict=True)]
