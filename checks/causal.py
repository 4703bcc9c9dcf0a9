"""Causal tables on three real nodes. Exits 1 if a promise is broken.

`partition` writes one cart on both sides of a cut network; it needs root and iproute2. `restarts`
updates one row from many clients while nodes are killed, and measures its context.
"""

import argparse
import asyncio
import itertools
import json
import sys
from collections.abc import Iterator

from differential.wire import integer
from local_cluster import LocalCluster, Node, wait_until
from namespaces import Network, members_flags
from prepared import Refused, prepared
from shell import Shell
from storage import Verdict, note

CARTS = (
    "CREATE TABLE carts (id text PRIMARY KEY, items frozen<set<text>>) "
    "WITH conflict_resolution = 'causal'"
)
AT_ONCE = 8
MOST_ATTEMPTS = 200
MOST_CONTEXT_BYTES = 299


def partition(verdict: Verdict) -> None:
    network = Network(3)
    with members_flags() as flags, LocalCluster(hosts=network.hosts, flags=flags) as cluster:
        alone, *others = cluster.nodes
        first = Shell.in_new_keyspace(alone.address, cluster.directory, replicas=3)
        first.run(CARTS)

        def run(node: Node, level: str, cql: str) -> str:
            shell = Shell(node.address, first.keyspace, cluster.directory)
            return shell.run(f"CONSISTENCY {level}; {cql}", "--format", "json")

        def read(node: Node, level: str) -> tuple[list[list[str]], str]:
            select = (
                "SELECT siblings(items) AS carts, context() AS seen FROM carts WHERE id = 'ann'"
            )
            output = run(node, level, select)
            (row,) = json.loads(output[output.index("[") :])
            return sorted(row["carts"]), row["seen"]

        def write(node: Node, level: str, context: str, items: set[str]) -> None:
            update = f"UPDATE carts USING CONTEXT {context} SET items = {items} WHERE id = 'ann'"
            run(node, level, update)

        def expect(what: str, node: Node, level: str, carts: list[list[str]]) -> str:
            found, context = read(node, level)
            verdict.expect(f"{what}: {found}", found == carts)
            return context

        write(alone, "ALL", "null", {"milk"})
        context = expect("before the partition", alone, "ONE", [["milk"]])
        pairs = [(alone.address, it.address) for it in others]
        with network.cut(link for pair in pairs for link in itertools.permutations(pair, 2)):
            wait_until("the sides part", lambda: alone.sees_up() == {alone.address})
            wait_until("the sides part", lambda: alone.address not in others[0].sees_up())
            write(alone, "ONE", context, {"milk", "eggs"})
            write(others[0], "ONE", context, {"milk", "tea"})
            expect("on one side", alone, "ONE", [["eggs", "milk"]])
            expect("on the other", others[0], "ONE", [["milk", "tea"]])

        both = [["eggs", "milk"], ["milk", "tea"]]
        # A read at ONE repairs nothing, so the nodes heal by themselves.
        wait_until("they heal", lambda: all(read(it, "ONE")[0] == both for it in cluster.nodes))
        wait_until("they meet", lambda: all(len(it.sees_up()) == 3 for it in cluster.nodes))
        context = expect("after the healing", others[1], "QUORUM", both)
        write(others[1], "ALL", context, {"eggs", "milk", "tea"})
        for node in cluster.nodes:
            expect(f"merged, on {node.address}", node, "ONE", [["eggs", "milk", "tea"]])


class Updates:
    """Clients that each read the row and write it back, over a connection of their own."""

    def __init__(self, cluster: LocalCluster, table: str, total: int, kills: int) -> None:
        self.acknowledged = self.interruptions = self.restarts = self.longest_context = 0
        self._cluster, self._kills, self._per_kill = cluster, kills, total / kills
        self._texts = (
            f"SELECT context() FROM {table} WHERE id = 0",
            f"UPDATE {table} USING CONTEXT ? SET value = ? WHERE id = 0",
        )

    async def run(self, clients: int, each: int) -> None:
        numbers = iter(range(clients))
        await asyncio.gather(self._kill(), *(self._lane(numbers, each) for _ in range(AT_ONCE)))

    async def _kill(self) -> None:
        for node in itertools.islice(itertools.cycle(self._cluster.nodes), self._kills):
            while self.acknowledged < (self.restarts + 0.5) * self._per_kill:
                await asyncio.sleep(0.01)
            node.require_running()
            node.kill()
            await asyncio.to_thread(self._cluster.start, node)
            self.restarts += 1

    async def _lane(self, clients: Iterator[int], each: int) -> None:
        for client in clients:
            await self._client(client, each)

    async def _client(self, number: int, left: int) -> None:
        addresses = self._cluster.addresses
        for attempt in range(MOST_ATTEMPTS):
            address = addresses[(number + attempt) % len(addresses)]
            try:
                async with prepared(address, *self._texts) as (select, update):
                    while left:
                        # The clients may not outrun the kills.
                        while self.acknowledged > (self.restarts + 1.4) * self._per_kill:
                            await asyncio.sleep(0.01)
                        rows = await select.run()
                        context = rows[0][0] if rows else None
                        self.longest_context = max(self.longest_context, len(context or b""))
                        await update.run(context, integer(self.acknowledged))
                        self.acknowledged, left = self.acknowledged + 1, left - 1
                return
            except (Refused, OSError, EOFError) as error:
                self.interruptions, last = self.interruptions + 1, error
                await asyncio.sleep(0.05)
        raise RuntimeError(f"client {number} gave up: {last!r}")


def restarts(verdict: Verdict, clients: int, each: int, kills: int) -> None:
    with LocalCluster(flags=["--memory", "64MiB"]) as cluster:
        shell = Shell.in_new_keyspace(cluster.addresses[0], cluster.directory, replicas=3)
        shell.run(
            "CREATE TABLE t (id int PRIMARY KEY, value int) WITH conflict_resolution = 'causal'"
        )
        updates = Updates(cluster, f"{shell.keyspace}.t", clients * each, kills)
        asyncio.run(updates.run(clients, each))
        note(
            f"{updates.acknowledged:,} updates by {clients:,} clients; {updates.restarts} restarts"
        )
        note(f"clients lost their node or had an error {updates.interruptions:,} times")
        (row,) = shell.rows("SELECT siblings(value) AS values, context() AS seen FROM t")
        note(f"siblings at the end: {len(row['values'])}")
        size = len(bytes.fromhex(row["seen"].removeprefix("0x")))
        verdict.at_most("bytes in the last context", size, MOST_CONTEXT_BYTES)
        verdict.at_most("bytes in the longest", updates.longest_context, MOST_CONTEXT_BYTES)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["partition", "restarts"])
    parser.add_argument("--clients", type=int, default=1000)
    parser.add_argument("--updates", type=int, default=100, help="by each client (default: 100)")
    parser.add_argument("--kills", type=int, default=100)
    args, verdict = parser.parse_args(), Verdict()
    if min(args.clients, args.updates, args.kills) < 1:
        parser.error("each number must be positive")
    if args.check == "partition":
        partition(verdict)
    else:
        restarts(verdict, args.clients, args.updates, args.kills)
    return int(verdict.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
