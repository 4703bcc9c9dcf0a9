"""Sends requests through the stock driver, never twice, and counts how they end."""

import time
from collections import Counter
from collections.abc import Callable
from threading import BoundedSemaphore
from typing import Any

from cassandra.cluster import Session
from cassandra.policies import FallthroughRetryPolicy

MOST_IN_FLIGHT = 2000
TIMEOUT_SECONDS = 8


class Client:
    """Callbacks run on the driver's threads: read what they record after `drain`."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.successes = Counter[str]()
        # The kind of request, and the error.
        self.failures: list[tuple[str, Exception]] = []
        self._places = BoundedSemaphore(MOST_IN_FLIGHT)
        self._started = time.monotonic()
        self._timestamp = 0

    def now(self) -> float:
        return time.monotonic() - self._started

    def timestamp(self) -> int:
        """Greater than any before it."""
        self._timestamp = max(self._timestamp + 1, time.time_ns() // 1000)
        return self._timestamp

    def prepare(self, kind: str, cql: str) -> Any:
        self.successes[kind] = 0
        prepared = self.session.prepare(cql)
        # Routed by its key, all of a partition's requests would have one coordinator.
        prepared.routing_key_indexes = None
        return prepared

    def send(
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
        self.session.execute_async(statement, timeout=TIMEOUT_SECONDS).add_callbacks(ended, ended)

    def drain(self) -> None:
        for _ in range(MOST_IN_FLIGHT):
            self._take_a_place()

    def _take_a_place(self) -> None:
        if not self._places.acquire(timeout=60):
            raise TimeoutError("the driver neither answered a request nor timed it out")
