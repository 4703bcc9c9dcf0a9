"""A statement that is ready to run, and the draft in which a generator collects its values."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from .values import Value
from .wire import QUORUM, Bound, Unset

#: In a text, this stands for a timestamp that many microseconds into the episode.
MOMENT = re.compile(r"@(\d+)@")
_PLACE = re.compile(r"\0(\d+)\0")


@dataclass
class Statement:
    text: str
    values: list[Bound] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    #: The text with each bound value written out, for people.
    shown: str = ""
    #: The statements of a BATCH message.
    batched: list["Statement"] = field(default_factory=list)
    is_prepared: bool = False
    page_size: int | None = None
    level: bytes = QUORUM
    #: Its timestamp, from the start of the episode. With none, the server chooses.
    moment: int | None = 0

    def at(self, epoch: int) -> str:
        return MOMENT.sub(lambda moment: str(epoch + int(moment[1])), self.text)

    def __str__(self) -> str:
        text = MOMENT.sub(r"\1", self.shown or self.text)
        notes = [f"at {self.moment}"] if self.moment else []
        notes += ["prepared"] * self.is_prepared + ["as a message"] * bool(self.batched)
        notes += [f"pages of {self.page_size}"] * bool(self.page_size)
        notes += [f"at level {self.level[1]}"] * (self.level != QUORUM)
        return f"{text};" + (f" -- {', '.join(notes)}" if notes else "")


class Draft:
    """Writes each value as a literal or as a marker. The pieces may be joined in any order."""

    def __init__(self, random: Random, may_name: bool = True) -> None:
        self._random = random
        self._bound: list[tuple[Bound, str]] = []
        self._share = random.choice([0, 0, 0.5, 1])
        self._is_named = may_name and random.random() < 0.15
        self.may_bind = True

    def put(self, value: Value) -> str:
        is_bound = self.may_bind and self._random.random() < self._share
        return self.bind(value) if is_bound else value.literal

    @contextmanager
    def only_literals(self, applies: bool) -> Iterator[None]:
        """Quoit takes markers in a collection's literal, and Cassandra does not."""
        before, self.may_bind = self.may_bind, self.may_bind and not applies
        yield
        self.may_bind = before

    def bind(self, value: Value) -> str:
        return self._marker(value.wire, value.literal)

    def unset(self) -> str:
        return self._marker(Unset.UNSET, "unset")

    def finish(self, text: str) -> Statement:
        used = [int(place) for place in _PLACE.findall(text)]
        return Statement(
            _PLACE.sub(r":m\1" if self._is_named else "?", text),
            [self._bound[place][0] for place in used],
            [f"m{place}" for place in used if self._is_named],
            _PLACE.sub(lambda place: f"/*?*/{self._bound[int(place[1])][1]}", text),
            is_prepared=bool(used) and self._random.random() < 0.15,
        )

    def _marker(self, bound: Bound, literal: str) -> str:
        self._bound.append((bound, literal))
        return f"\0{len(self._bound) - 1}\0"
