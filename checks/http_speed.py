"""Compares the CPU of a row's GET and PUT with that of a bare hyper server, under wrk.

Needs wrk, and `cargo build --release -p quoit -p quoit-server --bins --examples`.
Exits 1 if either takes more than twice as much.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from gauges import cpu_seconds
from http_api import call, cql, create_table
from local_cluster import HTTP_PORT, QUOIT, LocalCluster, is_listening, wait_until

BARE = QUOIT.parent / "examples/bare_hyper"
BARE_PORT = 9081
MAX_RATIO = 2
ROWS = 10_000
FIRST_KEY = 1_000_000

# The requests are made beforehand, so that wrk takes little of the machine.
SCRIPT = """
local requests, turn = {}, 0
function init(args)
  local method, path, body = args[1], args[2], args[3]
  for key = 0, %d do
    requests[key] = wrk.format(method, path .. (%d + key), nil, body)
  end
end
function request()
  turn = (turn + 7919) %% (#requests + 1)
  return requests[turn]
end
"""


def measure(
    pids: Sequence[int],
    url: str,
    seconds: int,
    script: Path,
    *words: str,
    headers: Sequence[str] = (),
) -> tuple[float, float]:
    """Microseconds of CPU for each request, and requests a second."""
    command = ["wrk", "-t1", "-c64", f"-d{seconds}s", "--timeout", "30s", "-s", str(script), url]
    command += [f"--header={header}" for header in headers]
    before = sum(map(cpu_seconds, pids))
    output = subprocess.run([*command, "--", *words], capture_output=True, text=True, check=True)
    spent = sum(map(cpu_seconds, pids)) - before
    count = re.search(r"(\d+) requests in", output.stdout)
    if not count or re.search("Non-2xx|Socket errors", output.stdout):
        raise RuntimeError(f"some requests failed:\n{output.stdout}")
    return spent * 1e6 / int(count[1]), int(count[1]) / seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    rng, ratios = random.Random(1), []

    with LocalCluster(1) as cluster:
        host, script = cluster.addresses[0], cluster.directory / "requests.lua"
        script.write_text(SCRIPT % (ROWS - 1, FIRST_KEY))
        rows = create_table(host, "speed", "(k bigint PRIMARY KEY, v text)")
        table = [{"k": FIRST_KEY + key, "v": rng.randbytes(100).hex()} for key in range(ROWS)]
        with call(host, "POST", rows, json.dumps(table).encode()):
            cql(host, "FLUSH")
        with call(host, "GET", f"{rows}/{FIRST_KEY}") as response:
            answer = response.read().decode()

        bare = subprocess.Popen([BARE, f"{host}:{BARE_PORT}", answer])
        servers = [
            (cluster.pids, f"http://{host}:{HTTP_PORT}"),
            ([bare.pid], f"http://{host}:{BARE_PORT}"),
        ]
        try:
            wait_until("the bare server listens", lambda: is_listening(host, BARE_PORT))
            for words in [
                ["GET", f"{rows}/"],
                ["PUT", f"{rows}/", json.dumps({"v": table[0]["v"]})],
            ]:
                rounds = []
                for _ in range(args.rounds):
                    ours, theirs = (measure(*it, args.seconds, script, *words) for it in servers)
                    rounds.append(ours[0] / theirs[0])
                    print(
                        f"{words[0]}: Quoit {ours[0]:.1f} µs at {ours[1]:,.0f}/s, "
                        f"bare hyper {theirs[0]:.1f} µs at {theirs[1]:,.0f}/s"
                    )
                ratios.append(statistics.median(rounds))
                print(f"{words[0]} takes {ratios[-1]:.2f} times the CPU")
        finally:
            bare.kill()
            bare.wait()
    return int(max(ratios) > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
