"""The check of snapshots, at a size that still needs a multipart upload."""

import subprocess
import sys
from pathlib import Path

import pytest

from backup import WEED

NEEDS_WEED = pytest.mark.skipif(WEED is None, reason="SeaweedFS is not installed")


@pytest.mark.parametrize("store", ["directory", pytest.param("s3", marks=NEEDS_WEED)])
def test_a_snapshot_comes_back(store: str) -> None:
    command = [sys.executable, "backup.py", store, "--mebibytes", "7"]
    assert subprocess.run(command, cwd=Path(__file__).parent, timeout=600).returncode == 0
