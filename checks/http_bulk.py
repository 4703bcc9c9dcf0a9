"""Loads rows in one HTTP request, exports them in another, and watches the node's memory.

Exits 1 if the export differs from the load, or if the node ever outgrows its --memory.
"""

import argparse
import json
import random
import sys
import time
import zlib
from collections.abc import Iterator

from gauges import peak_rss
from http_api import call, create_table
from local_cluster import LocalCluster

MEBIBYTE = 1 << 20


class Tally:
    """Sums up lines in any order, and prints the node's peak memory after each quarter."""

    def __init__(self, verb: str, pid: int, total_bytes: int) -> None:
        self.verb, self.pid, self.quarter = verb, pid, total_bytes // 4
        self.rows = self.size = self.checksum = 0
        self.started = time.monotonic()

    def add(self, line: bytes) -> bytes:
        self.rows += 1
        self.size += len(line)
        self.checksum += zlib.crc32(line)
        if self.size % self.quarter < len(line):
            print(
                f"{self.verb} {self.size / MEBIBYTE:.0f} MiB in "
                f"{time.monotonic() - self.started:.1f} s; "
                f"peak memory {peak_rss(self.pid) / MEBIBYTE:.0f} MiB"
            )
        return line


def chunks(total_bytes: int, tally: Tally) -> Iterator[bytes]:
    rng = random.Random(1)
    while tally.size < total_bytes:
        keys = range(tally.rows, tally.rows + 64)
        lines = (f'{{"k":{key},"v":"{rng.randbytes(500).hex()}"}}\n' for key in keys)
        yield b"".join(tally.add(line.encode()) for line in lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mebibytes", type=int, default=1024, help="of NDJSON")
    parser.add_argument("--memory", type=int, default=256, help="the node's, in MiB")
    args = parser.parse_args()
    total_bytes = args.mebibytes * MEBIBYTE

    with LocalCluster(1, flags=["--memory", f"{args.memory}MiB"]) as cluster:
        host, pid = cluster.addresses[0], cluster.pids[0]
        rows = create_table(host, "bulk", "(k bigint PRIMARY KEY, v text)")
        sent = Tally("loaded", pid, total_bytes)
        with call(host, "POST", rows, chunks(total_bytes, sent)) as response:
            written = json.load(response)["written"]
        got = Tally("exported", pid, total_bytes)
        with call(host, "GET", rows, Accept="application/x-ndjson") as response:
            for line in response:
                got.add(line)
        peak = peak_rss(pid) / MEBIBYTE

    is_same = written == sent.rows == got.rows and sent.checksum == got.checksum
    print(f"{sent.rows:,} rows came back {'the same' if is_same else 'DIFFERENT'}")
    print(f"Peak memory {peak:.0f} MiB, of {args.memory} allowed")
    return int(not is_same or peak > args.memory)


if __name__ == "__main__":
    sys.exit(main())
