"""schemathesis finds no 500, and no departure from the OpenAPI document.

For a longer run, set QUOIT_TEST_EXAMPLES to a few hundred.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from http_api import call, create_table
from local_cluster import HTTP_PORT, LocalCluster

# Whether a request that fits the document is valid depends on the table, so it may be refused.
EXCLUDED = "positive_data_acceptance"

# The other operations would take the cluster apart, wait, or open a made-up URL. schemathesis is
# not even told of them, or of any that is added later. tests/processes/http/admin.rs tests them.
HARMLESS = {
    "status",
    "ring",
    "top",
    "flush",
    "compact",
    "verify",
    "repair",
    "dropped",
    "undrop",
    "purge",
}

TABLES = {
    "plain": "(k text PRIMARY KEY, v text, f family<text>)",
    "causal": "(k text, c text, v int, PRIMARY KEY (k, c)) WITH conflict_resolution = 'causal'",
}


@pytest.fixture(scope="module")
def cluster() -> Iterator[LocalCluster]:
    """It can meet every level, so even a 503 counts as a failure."""
    with LocalCluster(3) as cluster:
        yield cluster


def harmless_document(host: str) -> str:
    with call(host, "GET", "/openapi.json") as response:
        document = json.load(response)
    for path in list(document["paths"]):
        if path.startswith("/v1/admin/") and path.removeprefix("/v1/admin/") not in HARMLESS:
            del document["paths"][path]
    return json.dumps(document)


@pytest.mark.parametrize("table", [None, *TABLES])
def test_it_keeps_to_its_document(cluster: LocalCluster, tmp_path: Path, table: str | None) -> None:
    """With a table, every request names that one. Made-up names seldom get beyond a 404."""
    host, config, only = cluster.addresses[0], "", []
    if table:
        create_table(host, table, TABLES[table], replicas=3)
        config = f'[parameters]\n"path.keyspace" = "checks"\n"path.table" = "{table}"\n'
        only = ["--include-path-regex", "keyspace"]
    (tmp_path / "schemathesis.toml").write_text(config)
    (tmp_path / "openapi.json").write_text(harmless_document(host))
    command = [
        *(str(Path(sys.executable).with_name("schemathesis")), "run"),
        *("openapi.json", "--url", f"http://{host}:{HTTP_PORT}"),
        *("--checks", "all", "--exclude-checks", EXCLUDED, "--seed", "1"),
        *("--max-examples", os.environ.get("QUOIT_TEST_EXAMPLES", "15")),
        *("--suppress-health-check", "all", *only),
    ]
    assert subprocess.run(command, cwd=tmp_path, timeout=3600).returncode == 0
    assert len(cluster.pids) == 3
