"""The Java, Go, Node and Python drivers, with default settings, against three nodes.

Each has a program in `drivers`, which is given a node, an empty keyspace and `schema.cql`. It makes
a round trip of every type and pages through a result. It merges a causal table's siblings, reads a
family's versions, counts, and writes on a condition. Then, for each number that it reads, it
writes and reads until that many nodes have answered it, and prints `ok`. No request may fail.
It asks who answers three times in a row, as a driver may take its nodes in turn.

Requests are at QUORUM, as only then does a read see the write before it.
"""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from local_cluster import PATIENCE_SECONDS, LocalCluster, wait_until
from shell import Shell

DRIVERS = Path(__file__).with_name("drivers")
BUILT = DRIVERS.parents[1] / "target/drivers"
BUILD_AND_RUN = {
    "java": (
        ["mvn", "--quiet", "--batch-mode", "compile", "dependency:copy-dependencies"],
        ["java", "-cp", f"{BUILT}/java/classes:{BUILT}/java/dependency/*", "Check"],
    ),
    "go": (["go", "build", "-o", f"{BUILT}/go"], [f"{BUILT}/go"]),
    "node": (["npm", "ci", "--silent"], ["node", "check.js"]),
    "python": (["true"], [sys.executable, "check.py"]),
}


@pytest.fixture
def cluster() -> Iterator[LocalCluster]:
    with LocalCluster() as cluster:
        yield cluster


@pytest.mark.parametrize("language", BUILD_AND_RUN)
def test_types_paging_and_a_restart(cluster: LocalCluster, language: str) -> None:
    build, run = BUILD_AND_RUN[language]
    subprocess.run(build, cwd=DRIVERS / language, check=True)
    contact, other, _ = cluster.nodes
    keyspace = Shell.in_new_keyspace(contact.address, DRIVERS, replicas=3).keyspace

    with (
        ThreadPoolExecutor(1) as reader,
        subprocess.Popen(
            [*run, contact.address, keyspace, str(DRIVERS / "schema.cql")],
            cwd=DRIVERS / language,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as program,
    ):

        def is_served_by(nodes: int) -> bool:
            assert program.stdin
            assert program.stdout
            print(nodes, file=program.stdin, flush=True)
            return reader.submit(program.stdout.readline).result(PATIENCE_SECONDS) == "ok\n"

        try:
            assert is_served_by(3)
            contact.kill()
            wait_until("it is missed", lambda: contact.address not in other.sees_up())
            assert is_served_by(2)
            cluster.start(contact)
            assert is_served_by(3)
            program.communicate(timeout=PATIENCE_SECONDS)
        finally:
            program.kill()
    assert program.returncode == 0
