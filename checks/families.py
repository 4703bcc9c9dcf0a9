"""What families cost, on one node. Exits 1 if a bound is missed.

`anchors`: the bytes that a scan of a web table's anchors reads, beside 50 KiB pages. `qualifier`:
the CPU of reading one qualifier, in a huge row and in a row of ten. `trimming`: the disk that old
versions give back.
"""

import argparse
import asyncio
import itertools
import statistics
import sys
import time
from collections.abc import Iterable
from random import Random

from differential.wire import integer, sized
from gauges import bytes_read, cpu_seconds
from local_cluster import LocalCluster, Node
from prepared import prepared
from storage import KEYSPACE, Verdict, note, run

PAGE_BYTES = 50 << 10
ANCHORS = 10
VERSIONS = 10
AT_ONCE = 250
DAY_MICROSECONDS = 86_400 * 10**6


def as_map(pairs: Iterable[tuple[bytes, bytes]]) -> bytes:
    entries = [sized(key) + sized(value) for key, value in pairs]
    return integer(len(entries)) + b"".join(entries)


def compact(node: Node) -> int:
    """Returns the bytes of its tables."""
    run(node, "shell", "FLUSH k; COMPACT k;")
    return node.sstable_bytes()


async def anchors(cluster: LocalCluster, args: argparse.Namespace, verdict: Verdict) -> None:
    (node,), random = cluster.nodes, Random(1)
    table = """CREATE TABLE k.web (site text, path text, contents family<blob>, anchor family<text>,
        PRIMARY KEY (site, path)) WITH FAMILY contents = {'locality_group': 'pages'};"""
    run(node, "shell", table)
    write = "UPDATE k.web SET contents['html'] = ?, anchor = ? WHERE site = ? AND path = ?"
    async with prepared(node.address, write) as (update,):
        for page in range(args.pages):
            # Like text, hexadecimal digits compress, but do not vanish.
            html = random.randbytes(PAGE_BYTES // 2).hex().encode()
            sources = sorted(random.sample(range(10**6, 10**7), ANCHORS))
            links = as_map((b"%d.example" % it, b"%x" % random.getrandbits(80)) for it in sources)
            await update.run(html, links, b"site%d" % (page // 100), b"/%d" % page)
    size = compact(node)

    # Nothing is left in the node's cache.
    cluster.restart()
    async with prepared(node.address, "SELECT path, anchor FROM k.web") as (scan,):
        # Meanwhile that thread reads files for reasons of its own.
        before = bytes_read(node.pid, but_by="compact")
        rows = await scan.run()
        read = bytes_read(node.pid, but_by="compact") - before
    found = sum((links or b"").startswith(integer(ANCHORS)) for _, links in rows)
    verdict.expect(f"pages whose anchors were found: {found:,}", found == args.pages)
    verdict.expect(f"the scan read {read:,} bytes of {size:,}", read > 0)
    verdict.at_most("% of the table", 100 * read / size, 5)


async def qualifier(cluster: LocalCluster, args: argparse.Namespace, verdict: Verdict) -> None:
    (node,), random = cluster.nodes, Random(1)
    run(node, "shell", "CREATE TABLE k.wide (size int PRIMARY KEY, f family<int>);")
    texts = "UPDATE k.wide SET f = ? WHERE size = ?", "SELECT f[?] FROM k.wide WHERE size = ?"
    costs: dict[int, list[float]] = {10: [], args.qualifiers: []}
    async with prepared(node.address, *texts) as (update, select):
        for size in costs:
            for start in range(0, size, 5000):
                numbers = range(size)[start : start + 5000]
                await update.run(
                    as_map((b"q%08d" % it, integer(it)) for it in numbers), integer(size)
                )
        compact(node)

        # The first round warms the cache.
        for _, size in itertools.product(range(4), costs):
            before = cpu_seconds(node.pid)
            for _ in range(args.reads // AT_ONCE):
                asked = [random.randrange(size) for _ in range(AT_ONCE)]
                found = await select.run_all([(b"q%08d" % it, integer(size)) for it in asked])
                if {rows[0][0] for rows in found} != set(map(integer, asked)):
                    sys.exit(f"MISSED wrong values in the row of {size:,}")
            costs[size].append((cpu_seconds(node.pid) - before) / args.reads * 1e6)
    few, many = (statistics.median(it[1:]) for it in costs.values())
    note(f"one qualifier costs {few:.1f} us among 10, and {many:.1f} among {args.qualifiers:,}")
    verdict.at_most("their ratio", many / few, 2)


async def trimming(cluster: LocalCluster, args: argparse.Namespace, verdict: Verdict) -> None:
    (node,), random, now = cluster.nodes, Random(1), time.time_ns() // 1000
    run(node, "shell", "CREATE TABLE k.daily (id int PRIMARY KEY, f family<blob>);")
    write = "UPDATE k.daily USING TIMESTAMP ? SET f['q'] = ? WHERE id = ?"
    async with prepared(node.address, write) as (update,):
        for age in reversed(range(VERSIONS)):
            day = (now - age * DAY_MICROSECONDS).to_bytes(8)
            await update.run_all(
                [(day, random.randbytes(4096), integer(it)) for it in range(AT_ONCE)]
            )
    whole = compact(node)

    for options, kept in [({"max_versions": 5}, 5), ({"max_age": "36h"}, 2)]:
        run(node, "shell", f"ALTER TABLE k.daily WITH FAMILY f = {options};")
        size = compact(node)
        async with prepared(node.address, "SELECT versions(f['q']) FROM k.daily") as (select,):
            right = sum((it or b"").startswith(integer(kept)) for (it,) in await select.run())
        verdict.expect(f"{options}: rows with {kept} versions: {right}", right == AT_ONCE)
        note(f"{size:,} bytes are left of {whole:,}")
        verdict.at_most("share of the disk", size / whole, round(kept / VERSIONS + 0.02, 2))


def main() -> int:
    checks = {it.__name__: it for it in (anchors, qualifier, trimming)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--pages", type=int, default=2000)
    parser.add_argument("--qualifiers", type=int, default=1_000_000)
    parser.add_argument("--reads", type=int, default=100_000, help="of each row, in each round")
    args, verdict = parser.parse_args(), Verdict()
    if args.pages < 1 or args.qualifiers <= 10 or args.reads < 5000:
        parser.error("it takes a page, more than 10 qualifiers and 5,000 reads")
    with LocalCluster(1) as cluster:
        run(cluster.nodes[0], "shell", KEYSPACE)
        asyncio.run(checks[args.check](cluster, args, verdict))
    return int(verdict.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
