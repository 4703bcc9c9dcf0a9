"""Terms and restrictions, which reads and writes share."""

from random import Random

from .kinds import COLLECTIONS, NUMBERS, Kind
from .statement import Draft
from .table import Column, Table
from .values import NULL, Value, assemble, enclose, quoted, value_of


class Clauses:
    def __init__(self, random: Random, table: Table, draft: Draft) -> None:
        self.random, self.table, self.draft = random, table, draft
        #: With two mistakes, or one that an empty IN hides, either outcome would be right.
        self.may_err = self.chance(0.04)
        self._least_choices = int(self.may_err)
        self.has_empty_in = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def some(self, columns: list[Column], most: int = 4) -> list[Column]:
        count = self.random.randint(1, most)
        return self.random.sample(columns, min(count, len(columns)))

    def known(self, column: Column) -> Value:
        return self.random.choice(column.known or [value_of(column.kind, self.random)])

    def part(self, column: Column, index: int) -> Value:
        """An element, or a map's key (0) or value (1), that the column may well hold."""
        held = self.known(column).parts[index :: len(column.kind.parts)]
        return self.random.choice(held or [value_of(column.kind.parts[index], self.random)])

    def term(self, kind: Kind, value: Value) -> str:
        """One of the ways to write a value, or now and then a mistake."""
        if self.may_err and self.draft.may_bind and self.chance(0.15):
            self.may_err = False
            bound = [self.draft.unset(), self.draft.bind(NULL)]
            return self.random.choice(["null", "'x'", "1.5", "[]", "{}", *bound])
        # Cassandra fails on most other ways to write a counter.
        if value is NULL or kind.name == "counter" or not self.chance(0.15):
            return self.draft.put(value)
        if self.chance(0.3):
            return f"from_json({quoted(value.json)})"
        if kind.name in ("list", "set", "tuple") and value.parts:
            kinds = kind.parts if kind.name == "tuple" else kind.parts * len(value.parts)
            with self.draft.only_literals(kind.name != "tuple"):
                terms = [self.term(*pair) for pair in zip(kinds, value.parts, strict=False)]
            if kind.name == "set":
                self.random.shuffle(terms)
            return enclose(kind, terms)
        if not kind.parts and kind.name != "blob" and self.chance(0.5):
            return f"blob_as_{kind.name}(0x{(value.wire or b'').hex()})"
        return f"({kind}){self.draft.put(value)}"

    def known_term(self, column: Column) -> str:
        return self.term(column.kind, self.known(column))

    def equal_or_in(self, column: Column, in_chance: float) -> str:
        if not self.chance(in_chance):
            return f"{column.name} = {self.known_term(column)}"
        count = self.random.choice([self._least_choices, 1, 2, 2, 3, 3, 4])
        self.has_empty_in |= count == 0
        choices = [self.known(column) for _ in range(count)]
        if self.chance(0.25):
            listed = assemble(Kind("list", [column.kind]), choices)
            return f"{column.name} IN {self.draft.bind(listed)}"
        self.may_err = False
        return f"{column.name} IN ({', '.join(self.term(column.kind, it) for it in choices)})"

    def exact(self, columns: list[Column], in_chance: float = 0.15) -> list[str]:
        return [self.equal_or_in(column, in_chance) for column in columns]

    def rows(self) -> list[str]:
        """Values for the first clustering columns, and perhaps a range of the next."""
        clustering = self.table.clustering
        depth = self.random.randint(0, len(clustering))
        relations, rest = self.exact(clustering[:depth], 0.25), clustering[depth:]
        if depth and self.chance(0.2):
            start = self.random.randrange(depth)
            columns = clustering[start:depth]
            is_bound = self.chance(0.2)
            rows = [list(map(self.known, columns)) for _ in range(self.random.randint(1, 4))]
            # If one is repeated, Cassandra may pair the bounds of a range after them wrongly.
            rows = list({tuple(it.rank for it in row): row for row in rows}.values())
            tuples = [self._tuple(columns, row, is_bound) for row in rows]
            test = f"= {tuples[0]}" if self.chance(0.3) else f"IN ({', '.join(tuples)})"
            relations[start:] = [f"({', '.join(it.name for it in columns)}) {test}"]
        if rest and self.chance(0.7):
            # Cassandra refuses a range of tuples beside a lookup.
            is_tuple = self.chance(0.4) and not self.table.indexes
            relations += self._tuple_range(rest) if is_tuple else self.range(rest[0])
        return relations

    def range(self, column: Column) -> list[str]:
        # Cassandra takes some null bounds, and Quoit none.
        self.may_err = False
        ends = sorted((self.known(column) for _ in range(2)), key=lambda value: value.rank)
        bounds = zip(self._comparisons(), ends, strict=True)
        return [f"{column.name} {it} {self.term(column.kind, end)}" for it, end in bounds if it]

    def filter(self, column: Column) -> list[str]:
        kind = column.kind
        if kind.is_multi_cell and column.is_static:
            # Cassandra's filters see the deleted elements of these.
            return []
        can_contain = kind.name in COLLECTIONS and not column.is_descending
        if can_contain and (kind.is_multi_cell or self.chance(0.6)):
            first, last = (self.draft.put(self.part(column, i)) for i in (0, len(kind.parts) - 1))
            tests = [f" CONTAINS {last}"]
            if kind.name == "map":
                tests += [f" CONTAINS KEY {first}", f"[{first}] = {last}"]
            return [column.name + self.random.choice(tests)]
        return self.range(column) if self.chance(0.6) else self.exact([column], 0.2)

    def number(self) -> str:
        return value_of(Kind(self.random.choice(NUMBERS)), self.random).literal

    def _comparisons(self) -> list[str]:
        """For a lower and an upper bound, of which one may be left out."""
        pair = [self.random.choice([">", ">=", ">="]), self.random.choice(["<", "<=", "<="])]
        if self.chance(0.6):
            pair[self.random.randrange(2)] = ""
        return pair

    def _tuple(self, columns: list[Column], row: list[Value], is_bound: bool) -> str:
        kind = Kind("tuple", [column.kind for column in columns])
        if is_bound:
            return self.draft.bind(assemble(kind, row))
        return f"({', '.join(map(self.draft.put, row))})"

    def _tuple_range(self, rest: list[Column]) -> list[str]:
        relations = []
        for comparison in filter(None, self._comparisons()):
            columns = rest[: self.random.randint(1, len(rest))]
            names = ", ".join(column.name for column in columns)
            bound = self._tuple(columns, list(map(self.known, columns)), self.chance(0.2))
            relations.append(f"({names}) {comparison} {bound}")
        return relations
