"""Compares the server CPU of a request with and without TLS and accounts.

Two clusters take turns. In the secure one, a role asks that has only inherited a grant on the
keyspace. Needs wrk and `cargo build --release`. Exits 1 if any kind costs over 25% more.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
from base64 import b64encode

from http_speed import FIRST_KEY, ROWS, SCRIPT, measure
from local_cluster import HTTP_PORT, QUOIT, LocalCluster

MAX_RATIO = 1.25
ROLE, PASSWORD = "application", "only for this check"
CQL_ROWS = 200_000
PATH = "/v1/keyspaces/quoit_bench/tables/documents/rows/"
BODY = json.dumps({"v": random.Random(1).randbytes(100).hex()})


class Side:
    def __init__(self, cluster: LocalCluster) -> None:
        self.cluster, self.host = cluster, cluster.addresses[0]
        self.login = cluster.login
        self.url, self.headers = f"http://{self.host}:{HTTP_PORT}", list[str]()
        self.script = cluster.directory / "requests.lua"
        self.script.write_text(SCRIPT % (ROWS - 1, FIRST_KEY))

        self.quoit("bench", "--rows", str(CQL_ROWS))
        self.cql("CREATE TABLE quoit_bench.documents (k bigint PRIMARY KEY, v text)")
        keys = range(FIRST_KEY, FIRST_KEY + ROWS)
        rows = "".join(f"{key},{json.loads(BODY)['v']}\n" for key in keys)
        self.cql("COPY quoit_bench.documents FROM STDIN", rows)
        if cluster.secrets:
            self.cql(
                f"CREATE ROLE {ROLE} WITH PASSWORD = '{PASSWORD}' AND LOGIN = true;"
                "CREATE ROLE users; GRANT SELECT ON KEYSPACE quoit_bench TO users;"
                f"GRANT MODIFY ON KEYSPACE quoit_bench TO users; GRANT users TO {ROLE}"
            )
            password = cluster.directory / "password"
            password.write_text(PASSWORD)
            self.login = ["--user", ROLE, "--password-file", str(password)]
            self.login += ["--tls-ca", str(cluster.secrets.authority)]
            self.url = f"https://{self.host}:{HTTP_PORT}"
            basic = b64encode(f"{ROLE}:{PASSWORD}".encode()).decode()
            self.headers = [f"Authorization: Basic {basic}"]

    def quoit(self, name: str, *words: str, stdin: str = "") -> str:
        command = [str(QUOIT), name, "--host", self.host, *self.login, *words]
        done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True)
        return done.stdout

    def cql(self, script: str, stdin: str = "") -> None:
        self.quoit("shell", "-e", script, stdin=stdin)

    def cost(self, door: str, kind: str, seconds: int) -> float:
        """Microseconds of all the nodes' CPU for each request."""
        self.cluster.admin("flush")
        pids = self.cluster.pids
        if door == "HTTP":
            words = ["GET", PATH] if kind == "read" else ["PUT", PATH, BODY]
            return measure(pids, self.url, seconds, self.script, *words, headers=self.headers)[0]
        flags = ["--workload", kind, "--rows", str(CQL_ROWS), "--duration", f"{seconds}s"]
        report = self.quoit("bench", "--json", "--server-pids", ",".join(map(str, pids)), *flags)
        return float(json.loads(report)["server_cpu_us_per_request"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1, help="in each cluster")
    parser.add_argument("--seconds", type=int, default=4, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    medians = []

    with LocalCluster(args.nodes) as first, LocalCluster(args.nodes, secure=True) as second:
        plain, secure = sides = [Side(first), Side(second)]
        for door, kind in [(door, kind) for kind in ("read", "write") for door in ("CQL", "HTTP")]:
            ratios = []
            for _ in range(args.rounds):
                sides.reverse()
                costs = {side: side.cost(door, kind, args.seconds) for side in sides}
                ratios.append(costs[secure] / costs[plain])
                print(f"{door} {kind}: {costs[plain]:.2f} µs open, {costs[secure]:.2f} µs secure")
            medians.append(statistics.median(ratios))
            print(f"{door} {kind}: {medians[-1] - 1:+.0%} CPU", flush=True)
    return int(max(medians) > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
