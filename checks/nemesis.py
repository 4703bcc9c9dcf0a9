"""Faults for real nodes. A seed fixes their order, their victims and their lengths."""

import itertools
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from local_cluster import Node
from namespaces import Network

KINDS = ["kill -9", "kill -9 of all", "SIGSTOP", "one-way partition", "two-way partition"]
# Some faults end before a node is marked down or a request times out, and some long after.
FAULT_SECONDS = [0.3, 1, 3, 6, 12]
CALM_SECONDS = [0.5, 1, 3, 6]


class Nemesis:
    def __init__(self, nodes: Sequence[Node], network: Network, seed: int) -> None:
        self.counts = Counter(dict.fromkeys(KINDS, 0))
        self._nodes = nodes
        self._network = network
        self._random = random.Random(seed)

    def run(self, seconds: float) -> None:
        """Returns with every fault undone."""
        end = time.monotonic() + seconds

        def pause(lengths: Sequence[float]) -> None:
            time.sleep(max(0, min(self._random.choice(lengths), end - time.monotonic())))

        kinds = self._kinds()
        while time.monotonic() < end:
            spared = self._random.sample(self._nodes, len(self._nodes))
            with ExitStack() as faults:
                for _ in range(self._random.choice([1, 2, 2])):
                    if spared:
                        kind = next(kinds)
                        self.counts[kind] += 1
                        faults.enter_context(self._fault(kind, spared))
                pause(FAULT_SECONDS)
            pause(CALM_SECONDS)

    def _kinds(self) -> Iterator[str]:
        """Each kind once, so that a short run has them all; then a total outage is rare."""
        yield from self._random.sample(KINDS, len(KINDS))
        while True:
            yield from self._random.choices(KINDS, weights=[5, 1, 4, 4, 4])

    def _fault(self, kind: str, spared: list[Node]) -> AbstractContextManager[None]:
        """Takes its victims from `spared`, so that no process is given two faults at once."""
        match kind:
            case "kill -9":
                return _dead([spared.pop()])
            case "kill -9 of all":
                return _dead([spared.pop() for _ in range(len(spared))])
            case "SIGSTOP":
                return spared.pop().frozen()
            case _:
                return self._network.cut(self._links(both_ways=kind == "two-way partition"))

    def _links(self, *, both_ways: bool) -> list[tuple[str, str]]:
        """From one side to the other. A node on neither side still reaches both."""
        addresses = self._random.sample([node.address for node in self._nodes], len(self._nodes))
        sides = addresses[self._random.choice([0, 0, 1]) :]
        split = self._random.randrange(1, len(sides))
        links = list(itertools.product(sides[:split], sides[split:]))
        return links + [(to, sender) for sender, to in links if both_ways]


@contextmanager
def _dead(nodes: Sequence[Node]) -> Iterator[None]:
    for node in nodes:
        node.require_running()
        node.kill()
    yield
    for node in nodes:
        node.spawn()
