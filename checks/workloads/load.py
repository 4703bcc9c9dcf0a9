"""Gives the workloads their turns at a fixed rate, and has the nodes flush and compact."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random
from threading import Event

from cassandra.cluster import Session
from cassandra.query import SimpleStatement

from .additions import Batches, Carts, Counters
from .cells import Cells
from .client import Client
from .lookups import Lookups
from .registers import Registers
from .workload import Workload

CHORE_SECONDS = 5
CHORES = ["FLUSH", "COMPACT", "FLUSH", "FLUSH"]
WORKLOADS: dict[str, type[Workload]] = {
    it.__name__.lower(): it for it in (Cells, Registers, Counters, Batches, Lookups, Carts)
}


class Load:
    """It makes its tables in the session's keyspace."""

    def __init__(self, session: Session, names: Sequence[str], seed: int) -> None:
        self.client, random = Client(session), Random(seed)
        self.client.successes.update(dict.fromkeys(CHORES, 0))
        self.workloads = {name: WORKLOADS[name](self.client, random) for name in names}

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
        self.client.drain()

    def _send_until(self, done: Event, rate: int) -> None:
        client, chores = self.client, itertools.cycle(CHORES)
        start = client.now()
        for number, workload in enumerate(itertools.cycle(self.workloads.values())):
            if done.wait(start + number / rate - client.now()):
                return
            if number % (rate * CHORE_SECONDS) == 0:
                chore = next(chores)
                statement = SimpleStatement(f"{chore} {client.session.keyspace}")
                client.send(chore, statement, lambda _: None)
            workload.take_turn()
