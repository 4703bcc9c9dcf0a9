"""Random SELECT."""

from random import Random

from .clauses import Clauses
from .kinds import COLLECTIONS, DURATION, NUMBERS, TIMES
from .statement import Draft, Statement
from .table import Column, Style, Table
from .values import value_of, whole
from .wire import LOCAL_SERIAL, SERIAL
from .writes import TTL_STEP


class Reader(Clauses):
    def __init__(self, random: Random, table: Table) -> None:
        super().__init__(random, table, Draft(random))
        self._may_be_paged = True

    def statement(self) -> Statement:
        statement = self.draft.finish(self._distinct() if self.chance(0.06) else self._select())
        if self._may_be_paged:
            statement.page_size = self.random.choice([None, 5000, 1, 2, 3, 5, 9])
        # Cassandra takes these levels for a scan too, and Quoit does not.
        is_keyed = all(f"{it.name} = " in statement.text for it in self.table.partition)
        if self.table.style is Style.CONDITIONAL and is_keyed and self.chance(0.4):
            statement.level = self.random.choice([SERIAL, LOCAL_SERIAL])
        return statement

    def _distinct(self) -> str:
        table, self.may_err = self.table, False
        statics = [column for column in table.others if column.is_static]
        columns = table.partition + self.some(statics) * self.chance(0.6)
        where = self._partitions(0.4)
        if statics and self.chance(0.3):
            where += self.filter(self.random.choice(statics))
        names = ", ".join(column.name for column in columns)
        clauses = [self._where(where), self._limit("LIMIT", 0.3), "ALLOW FILTERING"]
        return " ".join([f"SELECT DISTINCT {names} FROM {table.name}", *filter(None, clauses)])

    def _restrictions(self) -> tuple[list[str], bool]:
        """The relations, and whether they are meant to need filtering."""
        table, is_filtered = self.table, self.chance(0.25)
        # Cassandra notices a null in a filter only if a row reaches it.
        self.may_err &= not is_filtered
        where = self._partitions(0.6)
        is_keyed = any(not relation.startswith("token") for relation in where)
        if (is_keyed or is_filtered) and self.chance(0.6):
            where += self.rows()
        for column in self.some(table.others * 3 + table.key, 1) * is_filtered:
            # Beside a relation on several columns, Cassandra takes a tuple's parts for columns.
            is_mixed = any(it.startswith("(") and column.name in it for it in where)
            if not (is_mixed and column.kind.name in ("tuple", "user")):
                where += self.filter(column)
        return where, is_filtered

    def _select(self) -> str:
        table, random = self.table, self.random
        where, is_filtered = self._restrictions()
        on_key = [it for it in where if it.startswith(table.partition[0].name + " ")]
        may_order = on_key and table.clustering
        has_several = any(it.startswith("p") and " IN " in it for it in where)
        if self.chance(0.02) and where:
            where.pop(random.randrange(len(where)))
        if self.chance(0.2):
            random.shuffle(where)

        is_grouped = self.chance(0.15)
        is_aggregated = self.chance(0.8 if is_grouped else 0.1)
        order = self._order() if self.chance(0.3 if may_order else 0.005) else ""
        order *= not table.has_indexed_key
        self._may_be_paged = not (order and has_several) or self.chance(0.1)
        # With an empty IN, Cassandra refuses to page only some of these.
        self._may_be_paged &= not (order and self.has_empty_in)
        grouping = table.key[: random.randint(len(table.partition), len(table.key))]
        selection = self._selection(is_aggregated)
        # Cassandra merges the partitions of `JSON *` in the order of their text.
        is_json = self.chance(0.12) and not (selection == "*" and order and has_several)
        # It fails on a null in a list, or prints that as empty text.
        is_json &= not any(it.startswith("[") for it in selection.split(", "))
        clauses = [
            f"SELECT {'JSON ' * is_json}{selection}",
            f"FROM {table.name}",
            self._where(where),
            f"GROUP BY {', '.join(column.name for column in grouping)}" * is_grouped,
            order,
            self._limit("PER PARTITION LIMIT", 0.02 if is_aggregated and not is_grouped else 0.15),
            self._limit("LIMIT", 0.25),
            "ALLOW FILTERING" * self.chance(0.95 if is_filtered else 0.05),
        ]
        return " ".join(filter(None, clauses))

    def _where(self, relations: list[str]) -> str:
        return f"WHERE {' AND '.join(relations)}" if relations else ""

    def _limit(self, words: str, probability: float) -> str:
        limit = whole(self.random.choice([1, 1, 2, 2, 3, 4, 7, 50]) if self.chance(0.99) else 0)
        return f"{words} {self.draft.put(limit)}" if self.chance(probability) else ""

    def _partitions(self, keyed_chance: float) -> list[str]:
        partition = self.table.partition
        if self.chance(keyed_chance):
            return self.exact(partition, 0 if self.table.has_indexed_key else 0.3)
        token = f"token({', '.join(column.name for column in partition)})"
        relations = []
        for comparisons, sign in ((">", ">="), -1), (("<", "<="), 1):
            bound = self.draft.put(whole(sign * self.random.randrange(2**63), 8))
            if self.chance(0.5):
                keys = (self.draft.put(self.known(column)) for column in partition)
                bound = f"token({', '.join(keys)})"
            relations += [f"{token} {self.random.choice(comparisons)} {bound}"] * self.chance(0.2)
        return relations

    def _order(self) -> str:
        table, is_reversed = self.table, self.chance(0.7)
        orders = [column.order(is_reversed != self.chance(0.02)) for column in table.clustering]
        orders = orders[self.chance(0.05) : self.random.randint(1, 3)]
        return f"ORDER BY {', '.join(orders)}" if orders else ""

    def _selection(self, is_aggregated: bool) -> str:
        if not is_aggregated and self.chance(0.35):
            return "*"
        selectors = []
        for index, column in enumerate(self.some(self.table.columns)):
            is_folded = is_aggregated and (index == 0 or self.chance(0.6))
            selector = self._aggregate(column) if is_folded else self._selector(column)
            # Cassandra names `to_json` by whichever spelling it has met first, and lists the
            # fields of a literal in the order of their hashes.
            has_alias = "to_json" in selector or "{f0" in selector or self.chance(0.1)
            selectors.append(selector + f" AS x{index}" * has_alias)
        return ", ".join(selectors)

    def _aggregate(self, column: Column) -> str:
        functions = ["count", "min", "max"] + ["sum", "avg"] * 2 * (
            column.kind.name in [*NUMBERS, "counter"]
        )
        if self.chance(0.25):
            return self.random.choice(["count(*)", "count(1)"])
        argument = column.name if self.chance(0.85) else self._selector(column)
        if column.is_descending or argument.startswith(("[", "(", "writetime(")):
            # Cassandra cannot always work out the types of these.
            argument = column.name
        return f"{self.random.choice(functions)}({argument})"

    def _selector(self, column: Column) -> str:
        if self.chance(0.45):
            return column.name
        name, kind, random = column.name, column.kind, self.random
        choices = [f"to_json({name})", f"[{name}]", f"({name}, 1 + 1)"][: random.choice([1, 1, 3])]
        if column in self.table.others:
            choices += self._write_times(f"writetime({name})", f"maxwritetime({name})")
            ttl = f"collection_max(ttl({name}))" if kind.is_multi_cell else f"ttl({name})"
            choices.append(f"({ttl} + {TTL_STEP // 2}) / {TTL_STEP}")
        else:
            choices.append(f"token({', '.join(it.name for it in self.table.partition)})")
        return random.choice(choices + self._typed_selectors(column))

    def _write_times(self, *selectors: str) -> list[str]:
        return list(selectors) if self.table.style is Style.PLAIN else []

    def _typed_selectors(self, column: Column) -> list[str]:
        name, kind, random = column.name, column.kind, self.random
        if kind.name == "user":
            field = f"{name}.f{random.randrange(len(kind.parts))}"
            return [field, field, field, *self._write_times(f"writetime({field})")]
        if kind.name in COLLECTIONS and not column.is_descending:
            return self._collection_selectors(column)
        if kind.parts:
            return []
        choices = [f"cast({name} AS text)"] * (kind.name != "text")
        choices.append(f"{kind.name}_as_blob({name})")
        if kind.name in NUMBERS:
            # Cassandra rounds a bigint that meets a decimal.
            shunned = {"bigint": "decimal", "decimal": "bigint"}.get(kind.name)
            numbers = [it for it in self.table.columns if it.kind.name in NUMBERS]
            others = [it.name for it in numbers if it.kind.name != shunned]
            targets = [it for it in NUMBERS if it != kind.name or not column.is_descending]
            operands = [random.choice(others), "2"] + [self.number()] * (shunned is None)
            choices += [f"{name} {random.choice('+-*/%')} {operand}" for operand in operands]
            choices += [f"cast({name} AS {random.choice(targets)})", f"-{name}"]
            # Cassandra's `round` stops at the largest integer of the same width.
            functions = ["abs"] + ["round"] * (kind.name not in ("float", "double"))
            choices.append(f"{random.choice(functions)}({name})")
        if kind.name in TIMES:
            # Cassandra gives a timestamp before 1970 the date after its own.
            targets = ["timestamp"] + ["date"] * (kind.name != "timestamp")
            choices += [f"to_{it}({name})" for it in (*targets, "unix_timestamp")]
            choices += [f"cast({name} AS {it})" for it in targets if it != kind.name]
        if kind.name in ("date", "timestamp"):
            choices.append(f"{name} {random.choice('+-')} {value_of(DURATION, random).literal}")
            choices.append(f"{random.choice(['min', 'max'])}_timeuuid({name})")
        return choices

    def _collection_selectors(self, column: Column) -> list[str]:
        name, kind = column.name, column.kind
        functions = ["collection_count"]
        if kind.name == "map":
            functions += ["map_keys", "map_values"]
        else:
            functions += ["collection_min", "collection_max"]
            functions += ["collection_sum", "collection_avg"] * (kind.parts[0].name in NUMBERS)
        choices = [f"{function}({name})" for function in functions]
        if kind.name != "list":
            ends = sorted((self.part(column, 0) for _ in range(2)), key=lambda value: value.rank)
            low, high = map(self.draft.put, ends)
            choices += [f"{name}[{it}]" for it in (low, high, f"{low} .. {high}", f".. {high}")]
            choices += [f"{name}[{low} ..]", *self._write_times(f"writetime({name}[{low}])")]
        return choices
