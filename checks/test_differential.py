"""The differential check, with one node of Quoit in Cassandra's place."""

import asyncio
from collections.abc import Iterator

import pytest

from differential.run import compare
from differential.server import Server
from differential.statement import Statement
from differential.wire import sized
from local_cluster import LocalCluster

Hosts = tuple[list[str], list[str]]


class ExcludesUpperBounds(Server):
    def spell(self, statement: Statement, epoch: int) -> bytes:
        text = statement.at(epoch)
        return sized((text.replace(" <= ", " < ") if text.startswith("SELECT") else text).encode())


@pytest.fixture
def hosts() -> Iterator[Hosts]:
    with LocalCluster(3) as three, LocalCluster(1) as one:
        yield three.addresses, one.addresses
        # They are shown only if the test failed.
        for node in three.nodes:
            print(node.log.read_text())


def test_three_nodes_that_flush_answer_as_one_that_does_not(hosts: Hosts) -> None:
    report = asyncio.run(compare(*hosts, seed=1, tables=range(7), statements_each=400))
    assert not report.differences
    assert report.counts["reads with rows"] > report.counts["reads"] / 3
    assert len(report.features) == 8, report.features


def test_a_planted_difference_is_found_and_shrunk(hosts: Hosts) -> None:
    report = asyncio.run(compare(*hosts, 1, range(1), 600, subject=ExcludesUpperBounds))
    assert report.differences
    assert all(" <= " in script[-1] for script in report.reproductions)
    assert any(sum(" -- at " in line for line in script) == 1 for script in report.reproductions)
