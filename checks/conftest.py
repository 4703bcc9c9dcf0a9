from collections.abc import Iterator
from pathlib import Path

import pytest

from local_cluster import LocalCluster
from shell import Shell


@pytest.fixture(scope="module")
def node() -> Iterator[LocalCluster]:
    with LocalCluster(1) as cluster:
        yield cluster


@pytest.fixture
def shell(node: LocalCluster, tmp_path: Path) -> Shell:
    """In an empty keyspace, and an empty directory."""
    return Shell.in_new_keyspace(node.addresses[0], tmp_path)
