"""Writes, deletes and reads at a fixed rate through the stock driver, keeping their history."""

import itertools
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import BoundedSemaphore, Event
from typing import Any

from cassandra import ConsistencyLevel, Unavailable
from cassandra.cluster import Session
from cassandra.policies import FallthroughRetryPolicy
from cassandra.query import SimpleStatement

from history import Change, Read

ROWS = range(8)
# The busy partitions keep moving on, so that later requests do not cover up what a fault left.
BUSY_PARTITIONS = 20
REQUESTS_PER_PARTITION = 50
MOST_IN_FLIGHT = 2000
TIMEOUT_SECONDS = 8
CHORE_SECONDS = 5
CHORES = ["FLUSH", "COMPACT", "FLUSH", "FLUSH"]
AFTER_HEALING = 1e18

TABLE = "chaos.cells"
SLICE = "key = ? AND position >= ? AND position < ?"
STATEMENTS = {
    "write": f"INSERT INTO {TABLE} (key, position, value) VALUES (?, ?, ?) USING TIMESTAMP ?",
    "row delete": f"DELETE FROM {TABLE} USING TIMESTAMP ? WHERE key = ? AND position = ?",
    "range delete": f"DELETE FROM {TABLE} USING TIMESTAMP ? WHERE {SLICE}",
    "partition delete": f"DELETE FROM {TABLE} USING TIMESTAMP ? WHERE key = ?",
    "read": f"SELECT position, value FROM {TABLE} WHERE {SLICE}",
    "reversed read": f"SELECT position, value FROM {TABLE} WHERE {SLICE} ORDER BY position DESC",
}
WEIGHTS = [50, 6, 3, 1, 25, 15]
SHARE_AT_ONE = 0.15


def create_schema(session: Session, replication: int) -> None:
    session.execute(
        "CREATE KEYSPACE chaos WITH replication = "
        f"{{'class': 'SimpleStrategy', 'replication_factor': {replication}}}"
    )
    session.execute(
        f"CREATE TABLE {TABLE} (key int, position int, value bigint, PRIMARY KEY (key, position))"
    )


class Load:
    """Its results may be read once `running` has ended: the driver's threads fill them in."""

    def __init__(self, session: Session, seed: int) -> None:
        self.changes: list[Change] = []
        self.reads: list[Read] = []
        self.partitions: set[int] = set()
        self.successes = Counter(dict.fromkeys([*STATEMENTS, *CHORES], 0))
        # The kind of request, and the error.
        self.failures: list[tuple[str, Exception]] = []
        self._session = session
        self._random = random.Random(seed)
        self._prepared = {kind: session.prepare(cql) for kind, cql in STATEMENTS.items()}
        self._places = BoundedSemaphore(MOST_IN_FLIGHT)
        self._timestamp = 0
        self._started = time.monotonic()

    @contextmanager
    def running(self, rate: int) -> Iterator[None]:
        done = Event()
        with ThreadPoolExecutor(1) as thread:
            sender = thread.submit(self._send_until, done, rate)
            try:
                yield
            finally:
                done.set()
            sender.result()
        for _ in range(MOST_IN_FLIGHT):
            self._take_a_place()

    def _send_until(self, done: Event, rate: int) -> None:
        chores, start = itertools.cycle(CHORES), self._now()
        for number in itertools.count():
            if done.wait(start + number / rate - self._now()):
                return
            if number % (rate * CHORE_SECONDS) == 0:
                chore = next(chores)
                self._send(chore, SimpleStatement(f"{chore} chaos"), lambda _: None)
            self._send_one(first_busy=number // REQUESTS_PER_PARTITION)

    def _send_one(self, first_busy: int) -> None:
        (kind,) = self._random.choices(list(STATEMENTS), WEIGHTS)
        key = first_busy + self._random.randrange(BUSY_PARTITIONS)
        start, stop = sorted(self._random.sample(range(ROWS.stop + 1), 2))
        row = self._random.choice(ROWS)
        self._timestamp = stamp = max(self._timestamp + 1, time.time_ns() // 1000)
        self.partitions.add(key)
        match kind:
            case "write":
                self._change(kind, key, range(row, row + 1), [key, row, stamp, stamp])
            case "row delete":
                self._change(kind, key, range(row, row + 1), [stamp, key, row])
            case "range delete":
                self._change(kind, key, range(start, stop), [stamp, key, start, stop])
            case "partition delete":
                self._change(kind, key, ROWS, [stamp, key])
            case _:
                self._read(kind, key, range(start, stop))

    def _change(self, kind: str, key: int, rows: range, values: list[int]) -> None:
        change = Change(key, rows, self._timestamp, kind != "write", self._now())
        statement = self._prepared[kind].bind(values)
        # The small side of a partition takes these, and quorum reads need not see them at once.
        at_one = self._random.random() < SHARE_AT_ONE
        if at_one:
            statement.consistency_level = ConsistencyLevel.ONE

        def acknowledged(_: object) -> None:
            self.changes.append(change._replace(due=AFTER_HEALING if at_one else self._now()))

        def failed(error: Exception) -> None:
            if not isinstance(error, Unavailable):
                self.changes.append(change)

        self._send(kind, statement, acknowledged, failed)

    def _read(self, kind: str, key: int, rows: range) -> None:
        sent = self._now()
        statement = self._prepared[kind].bind([key, rows.start, rows.stop])
        self._send(
            kind,
            statement,
            lambda found: self.reads.append(Read(key, rows, dict(found), sent, self._now())),
        )

    def _send(
        self,
        kind: str,
        statement: Any,
        on_success: Callable[[Any], None],
        on_failure: Callable[[Exception], None] = lambda _: None,
    ) -> None:
        # The driver can report one request twice, when its answer and its timeout race.
        unreported = BoundedSemaphore(1)

        def ended(result: Any) -> None:
            if not unreported.acquire(blocking=False):
                return
            if isinstance(result, Exception):
                self.failures.append((kind, result.with_traceback(None)))
                on_failure(result)
            else:
                self.successes[kind] += 1
                on_success(result)
            self._places.release()

        # After a retry, Unavailable would no longer mean that nothing was applied.
        statement.retry_policy = FallthroughRetryPolicy()
        self._take_a_place()
        self._session.execute_async(statement, timeout=TIMEOUT_SECONDS).add_callbacks(ended, ended)

    def _take_a_place(self) -> None:
        if not self._places.acquire(timeout=60):
            raise TimeoutError("the driver neither answered a request nor timed it out")

    def _now(self) -> float:
        return time.monotonic() - self._started
