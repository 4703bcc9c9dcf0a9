"""What Linux says that a process uses."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread


def peak_rss(pid: int) -> int:
    return _field(Path(f"/proc/{pid}/status"), "VmHWM") * 1024


def bytes_read(pid: int, but_by: str) -> int:
    """From the disk or from Linux's cache, by its threads that do not have this name."""
    return sum(count for name, count in _io_by_thread(pid, "rchar") if name != but_by)


def bytes_written_by(pid: int, thread_names: Collection[str]) -> int:
    written = dict(_io_by_thread(pid, "write_bytes"))
    return sum(written[name] for name in thread_names)


def _io_by_thread(pid: int, counter: str) -> Iterator[tuple[str, int]]:
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            yield (task / "comm").read_text().strip(), _field(task / "io", counter)


@dataclass
class DiskUse:
    peak: int = 0


@contextmanager
def peak_disk_use(directory: Path) -> Iterator[DiskUse]:
    """Samples the size of a directory each second."""
    use, done = DiskUse(), Event()

    def sample() -> None:
        while not done.is_set():
            done.wait(1)
            use.peak = max(use.peak, sum(map(_size, directory.rglob("*"))))

    sampler = Thread(target=sample)
    sampler.start()
    try:
        yield use
    finally:
        done.set()
        sampler.join()


def _size(path: Path) -> int:
    try:
        return path.stat().st_blocks * 512
    except FileNotFoundError:
        return 0


def _field(path: Path, name: str) -> int:
    lines = path.read_text().splitlines()
    fields = dict(line.strip().split(":", 1) for line in lines if ":" in line)
    return int(fields[name].split()[0])


def cpu_seconds(pid: int) -> float:
    """User and system time."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def loopback_bytes() -> int:
    """All that has crossed the loopback of this network namespace, with its headers."""
    return _field(Path("/proc/self/net/dev"), "lo")
