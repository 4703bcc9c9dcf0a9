"""Random types."""

from dataclasses import dataclass, field
from random import Random

WHOLE = ["tinyint", "smallint", "int", "bigint", "varint"]
NUMBERS = [*WHOLE, "float", "double", "decimal"]
TIMES = ["date", "timestamp", "timeuuid"]
ORDERED = [*NUMBERS, *TIMES, "ascii", "text", "blob", "boolean", "inet", "time", "uuid"]
COLLECTIONS = ["list", "set", "map"]


@dataclass
class Kind:
    #: A scalar's name, or list, set, map, tuple, vector or user.
    name: str
    #: All uses of a user type share this list, and so see the fields that are added.
    parts: list["Kind"] = field(default_factory=list)
    is_multi_cell: bool = False
    user_name: str = ""
    dimension: int = 0

    def __str__(self) -> str:
        parts = ", ".join(map(str, self.parts))
        if self.name == "vector":
            return f"vector<{parts}, {self.dimension}>"
        if not self.parts:
            return self.name
        name = self.user_name or f"{self.name}<{parts}>"
        return name if self.is_multi_cell else f"frozen<{name}>"

    def walk(self) -> list["Kind"]:
        return [self, *(inner for part in self.parts for inner in part.walk())]


INT, BIGINT, TEXT, DURATION = Kind("int"), Kind("bigint"), Kind("text"), Kind("duration")


class Kinds:
    """Makes up types, and keeps the definitions that they need."""

    def __init__(self, random: Random, prefix: str) -> None:
        self._random, self._prefix = random, prefix
        self.user_types: list[Kind] = []

    def scalar(self, is_ordered: bool) -> Kind:
        names = ORDERED if is_ordered else [*ORDERED, "duration"]
        return Kind(self._random.choice(["int", "text", *names, "int"]))

    def frozen(self, is_ordered: bool, depth: int = 2) -> Kind:
        if depth == 0 or self._random.random() < 0.7:
            return self.scalar(is_ordered)
        name = self._random.choice([*COLLECTIONS, "tuple", "user", "vector"])
        return self._composite(name, is_ordered, depth - 1)

    def multi_cell(self) -> Kind:
        kind = self._composite(self._random.choice([*COLLECTIONS, "map", "user"]), False, 2)
        return Kind(kind.name, kind.parts, True, kind.user_name)

    def _composite(self, name: str, is_ordered: bool, depth: int) -> Kind:
        random = self._random
        if name == "vector":
            element = Kind(random.choice(["float", "float", "int", "text", "double"]))
            return Kind(name, [element], dimension=random.randint(1, 3))
        count = {"list": 1, "set": 1, "map": 2}.get(name) or random.randint(1, 3)
        is_key = name in ("set", "map")
        parts = [self.frozen(is_ordered or (is_key and i == 0), depth) for i in range(count)]
        kind = Kind(name, parts)
        if name == "user":
            kind.user_name = f"{self._prefix}_u{len(self.user_types)}"
            self.user_types.append(kind)
        return kind
