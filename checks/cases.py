"""A load for `quoit bench`, and the method by which it is timed."""

import argparse
import shlex
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self

from servers import Figure, Server

ENDLESS = 1 << 40
LARGE = 1_000_000
WARM_JVM_CPU_SECONDS = 90


@dataclass(frozen=True)
class Case:
    """Cases with the same `workload`, `rows` and `shape` share their data."""

    workload: str
    """A name that `--workload` takes, or else the start of a file: its tables and their load."""
    rows: int = ENDLESS
    """If `ENDLESS`, each run writes new keys to an empty table."""
    shape: str = ""
    """The flags that decide what the rows hold."""
    flags: str = ""
    writes: bool = False
    """Whether the flush and compaction that follow are counted."""
    requests: str = ""
    """The rest of the file."""
    data_of: str = ""
    """Another workload, whose data this one shares."""

    @property
    def keyspace(self) -> str:
        data = self.data_of or self.workload, self.rows, self.shape
        return f"bench_{zlib.crc32(repr(data).encode()):08x}"

    @contextmanager
    def flags_for(self, server: Server) -> Iterator[str]:
        flags = f"{self.flags} {self.shape} --rows {self.rows} --keyspace {self.keyspace}"
        if self.rows == ENDLESS or self.keyspace not in server.keyspaces:
            flags += " --fresh"
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
            if self.requests:
                print(self.workload, self.requests, sep="\n", file=file, flush=True)
                flags += f" --file {shlex.quote(file.name)}"
            else:
                flags += f" --workload {self.workload}"
            yield flags
        server.keyspaces.add(self.keyspace)

    def run(self, server: Server, flags: str) -> Figure:
        with self.flags_for(server) as own:
            return server.timed(f"{own} {flags}", settles=self.writes)


def lasting(seconds: float) -> str:
    return f"--duration {round(seconds * 1000)}ms"


@dataclass(frozen=True)
class Method:
    seconds: float
    rounds: int
    warm_up: float

    @staticmethod
    def add_flags(
        parser: argparse.ArgumentParser, seconds: float, rounds: int, warm_up: float
    ) -> None:
        parser.add_argument("--seconds", type=float, default=seconds, help="of each round")
        parser.add_argument("--rounds", type=int, default=rounds, help="the median counts")
        text = "seconds of each load that are given first; Quoit gets a third on small data"
        parser.add_argument("--warm-up", type=float, default=warm_up, help=text)

    @classmethod
    def of(cls, args: argparse.Namespace) -> Self:
        return cls(args.seconds, args.rounds, args.warm_up)

    def prepare(self, server: Server, case: Case) -> None:
        """Loads the rows and flushes them, and warms up caches and code."""
        if case.rows != ENDLESS and case.keyspace not in server.keyspaces:
            with case.flags_for(server) as flags:
                server.bench(f"{flags} --requests 1")
            server.settle()
        has_much_to_warm = server.is_cassandra or LARGE <= case.rows < ENDLESS
        case.run(server, lasting(self.warm_up if has_much_to_warm else self.warm_up / 3))

    def measure(
        self, server: Server, label: str, case: Case, *, by: str = "cpu_us", requests: int = 0
    ) -> Figure:
        """With `requests`, a round has that many, however long they take."""
        self.prepare(server, case)
        short = partial(case.run, server, lasting(self.seconds))
        if not requests:
            return server.at_its_best(label, short, self.rounds, by=by)
        long = partial(case.run, server, f"--requests {requests}")
        return server.at_its_best(label, long, self.rounds, by=by, trial=short)


def warm_up_jvm(cassandra: Server) -> None:
    """Loads it until it has worked for about a minute since it started."""
    while cassandra.cpu_seconds() < WARM_JVM_CPU_SECONDS:
        Case("mixed", 100_000, writes=True).run(cassandra, lasting(15))
