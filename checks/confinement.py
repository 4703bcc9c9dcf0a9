"""Real limits to run a node under: cgroups and a small file system. All need root."""

import errno
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

CPU_PERIOD_US = 100_000


def memory_cgroup(limit_bytes: int) -> AbstractContextManager[list[str]]:
    return _cgroup("memory", ("memory.limit_in_bytes", "memory.max"), limit_bytes)


def cpu_cgroup(cores: float) -> AbstractContextManager[list[str]]:
    """With Linux's default period."""
    return _cgroup("cpu", ("cpu.cfs_quota_us", "cpu.max"), round(cores * CPU_PERIOD_US))


@contextmanager
def _cgroup(controller: str, files: tuple[str, str], limit: int) -> Iterator[list[str]]:
    """Makes a child of this process's cgroup, and yields a prefix that runs a command in it.
    The prefix ends with the file that lists its processes. `files` are of cgroups v1 and v2."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    entries = (line.split(":", 2) for line in lines)
    own = {name: path for _, names, path in entries for name in names.split(",")}
    root, file = (controller, files[0]) if controller in own else ("", files[1])
    group = Path("/sys/fs/cgroup", root, own[root].lstrip("/"), f"quoit-{os.getpid()}")
    group.mkdir()
    try:
        (group / file).write_text(str(limit))
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        group.rmdir()


@contextmanager
def small_disk(size_bytes: int, parent: Path | None) -> Iterator[Path]:
    """Mounts a new ext4 image, with no blocks kept back for root, and yields where."""
    with tempfile.TemporaryDirectory(prefix="quoit-", dir=parent) as directory:
        image, mount = Path(directory, "image"), Path(directory, "mount")
        mount.mkdir()
        image.touch()
        os.truncate(image, size_bytes)
        subprocess.run(["mkfs.ext4", "-q", "-m", "0", "-b", "4096", image], check=True)
        subprocess.run(["mount", "-o", "loop", image, mount], check=True)
        try:
            yield mount
        finally:
            subprocess.run(["umount", mount], check=True)


def fill_disk(mount: Path) -> None:
    """Grows a file until the file system of `small_disk` refuses one more byte."""
    if not mount.is_mount():
        raise ValueError(f"{mount} is not a file system of its own")
    with (mount / "filler").open("ab", buffering=0) as filler:
        for size in [1 << 20, 4096, 1]:
            # ext4 gives back blocks that it had set aside once it has written what is pending.
            os.fsync(filler.fileno())
            try:
                while True:
                    filler.write(bytes(size))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
