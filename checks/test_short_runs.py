"""The checks of causal tables, families, moves and bulk HTTP, at small sizes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

NEEDS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("causal.py partition", marks=NEEDS_ROOT),
        "causal.py restarts --clients 24 --updates 25 --kills 3",
        "families.py anchors --pages 200",
        "families.py trimming",
        "moves.py under-load --rate 100 --rows 2000 --rest 2 --p99 inf --memory 128MiB",
        "moves.py replicas --keys 40",
        "moves.py economy --nodes 4 --rows 20000 --bound 1.5",
        "moves.py crowd --nodes 8 --rows 2000",
        "moves.py speed --mib 4 --slack inf",
        "http_bulk.py --mebibytes 16",
    ],
)
def test_it_passes(command: str) -> None:
    done = subprocess.run(
        [sys.executable, *command.split()], cwd=Path(__file__).parent, timeout=600
    )
    assert done.returncode == 0
