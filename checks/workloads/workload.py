"""What all workloads share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any, ClassVar

from cassandra import ConsistencyLevel, Unavailable

from .client import Client

AFTER_HEALING = 1e18
SHARE_AT_ONE = 0.15

Copies = Mapping[int, Mapping[str, Sequence[Any]]]
"""For each key, the rows that each of its replicas held at the end."""

Findings = dict[str, list[str]]
"""For each way to break a promise, the details of each time that it happened."""


class Workload(ABC):
    SCHEMA: ClassVar[Sequence[str]]
    #: For each kind of request, its weight and its text.
    REQUESTS: ClassVar[Mapping[str, tuple[int, str]]]
    #: Reads a key from one replica, for `judge`. Without it there are no copies.
    READ_COPY: ClassVar[str | None] = None
    BUSY_KEYS = 10
    TURNS_PER_KEY = 30

    def __init__(self, client: Client, random: Random) -> None:
        for cql in self.SCHEMA:
            client.session.execute(cql)
        self.keys: set[int] = set()
        self._client, self._random, self._turns = client, random, 0
        self._prepared = {kind: client.prepare(kind, it[1]) for kind, it in self.REQUESTS.items()}

    def take_turn(self) -> None:
        self._turns += 1
        self._request(self._kind(), self._busy_key())

    def settle(self) -> None:  # noqa: B027
        """Makes the last reads that need the whole cluster, once it has healed."""

    @abstractmethod
    def judge(self, copies: Copies) -> Findings: ...

    @abstractmethod
    def _request(self, kind: str, key: int) -> None: ...

    def _kind(self) -> str:
        weights = [weight for weight, _ in self.REQUESTS.values()]
        return self._random.choices(list(self.REQUESTS), weights)[0]

    def _busy_key(self) -> int:
        """The busy keys move on, so that later requests do not cover up what a fault left."""
        key = self._turns // self.TURNS_PER_KEY + self._random.randrange(self.BUSY_KEYS)
        self.keys.add(key)
        return key

    def _write(
        self, kind: str, values: Sequence[object], record: Callable[[float, float], None]
    ) -> None:
        """Unless it is refused, records when it was sent, and from when reads must see it."""
        client, statement = self._client, self._prepared[kind].bind(values)
        # The small side of a partition takes these, and quorum reads need not see them at once.
        at_one = self._random.random() < SHARE_AT_ONE
        if at_one:
            statement.consistency_level = ConsistencyLevel.ONE

        def acknowledged(_: object) -> None:
            record(sent, AFTER_HEALING if at_one else client.now())

        def failed(error: Exception) -> None:
            if not isinstance(error, Unavailable):
                record(sent, math.inf)

        sent = client.now()
        client.send(kind, statement, acknowledged, failed)

    def _read(
        self, kind: str, values: Sequence[object], record: Callable[[Any, float, float], None]
    ) -> None:
        """If it is answered, records its rows, when it was sent, and when they came."""
        client, statement = self._client, self._prepared[kind].bind(values)
        sent = client.now()
        client.send(kind, statement, lambda rows: record(rows, sent, client.now()))
