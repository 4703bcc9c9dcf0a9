"""The Java, Go, Node and Python drivers, with TLS and accounts.

Each has a program in `drivers`, which is given a host, a port, an empty keyspace and `schema.cql`.
It makes a round trip of every type and pages through a result. It merges a causal table's siblings,
reads a family's versions, counts, and writes on a condition. Then, for each number that it reads,
it writes and reads until that many nodes have answered it, and prints `ok`. No request may fail.
It asks who answers three times in a row, as a driver may take its nodes in turn.

It logs in as a role that has only that keyspace, by QUOIT_USER, QUOIT_PASSWORD and QUOIT_TLS_CA.
Its other settings are the defaults. Requests are at QUORUM, as only then does a read see the write
before it.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import pytest

from local_cluster import CQL_PORT, PATIENCE_SECONDS, QUOIT, LocalCluster, wait_until
from relay import relay
from shell import Shell
from test_drivers import cqlsh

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


@cache
def built(language: str) -> list[str]:
    build, run = BUILD_AND_RUN[language]
    subprocess.run(build, cwd=DRIVERS / language, check=True)
    return run


@contextmanager
def driver(
    language: str, cluster: LocalCluster, host: str, port: int, replicas: int
) -> Iterator[Callable[[int], bool]]:
    """Runs its program. Gives a function that asks whether so many nodes serve it."""
    assert cluster.secrets
    shell = Shell.in_new_keyspace(host, DRIVERS, replicas, [*cluster.login, "--port", str(port)])
    role, password = f"user_of_{shell.keyspace}", "pass word: 1"
    shell.run(
        f"CREATE ROLE {role} WITH PASSWORD = '{password}' AND LOGIN = true;"
        f"GRANT ALL ON KEYSPACE {shell.keyspace} TO {role}"
    )
    authority = str(cluster.secrets.authority)
    login = {"QUOIT_USER": role, "QUOIT_PASSWORD": password, "QUOIT_TLS_CA": authority}

    with (
        ThreadPoolExecutor(1) as reader,
        subprocess.Popen(
            [*built(language), host, str(port), shell.keyspace, str(DRIVERS / "schema.cql")],
            cwd=DRIVERS / language,
            env=os.environ | login,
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
            yield is_served_by
            program.communicate(timeout=PATIENCE_SECONDS)
        finally:
            program.kill()
    assert program.returncode == 0


@pytest.mark.parametrize("language", BUILD_AND_RUN)
def test_types_paging_and_a_restart(language: str) -> None:
    with LocalCluster(secure=True) as cluster:
        contact, other, _ = cluster.nodes
        with driver(language, cluster, contact.address, CQL_PORT, replicas=3) as is_served_by:
            assert is_served_by(3)
            contact.kill()
            wait_until("it is missed", lambda: contact.address not in other.sees_up())
            assert is_served_by(2)
            cluster.start(contact)
            assert is_served_by(3)


@pytest.fixture(scope="module")
def mapped() -> Iterator[tuple[LocalCluster, int]]:
    """A lone node that cannot be reached at the address that it gives, and a port that does."""
    with ExitStack() as stack:
        cluster = stack.push(LocalCluster(1, secure=True))
        node = cluster.add("--advertise", cluster.addresses[0])
        wait_until("it is ready", node.has_been_ready)
        yield cluster, stack.enter_context(relay((node.address, CQL_PORT)))


@pytest.mark.parametrize("language", BUILD_AND_RUN)
def test_a_mapped_port(mapped: tuple[LocalCluster, int], language: str) -> None:
    cluster, port = mapped
    with driver(language, cluster, "127.0.0.1", port, replicas=1) as is_served_by:
        assert is_served_by(1)


def test_tools_at_a_mapped_port(mapped: tuple[LocalCluster, int], tmp_path: Path) -> None:
    cluster, port = mapped
    shell = Shell.in_new_keyspace("127.0.0.1", tmp_path, 1, [*cluster.login, "--port", str(port)])
    script = f"USE {shell.keyspace}; CREATE TABLE t (k int PRIMARY KEY); SELECT * FROM t"
    assert "(0 rows)" in cqlsh(cluster, tmp_path, script, shell.host, str(port))
    subprocess.run([QUOIT, "admin", "status", *shell.login], check=True, timeout=PATIENCE_SECONDS)


def test_rust_at_a_mapped_port_of_the_advertised_address(mapped: tuple[LocalCluster, int]) -> None:
    """`bench` is that driver. It goes to the address that a node gives, and keeps its own port."""
    cluster, _ = mapped
    advertised, actual = cluster.addresses
    with relay((actual, CQL_PORT), advertised) as port:
        command = [str(QUOIT), "bench", "--rows", "10", "--host", advertised, "--port", str(port)]
        subprocess.run([*command, *cluster.login], check=True, timeout=PATIENCE_SECONDS)
