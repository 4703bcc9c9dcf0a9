"""Times each feature on one Quoit node: beside Cassandra, through HTTP and the shell, and at ten
times the size. The figures are the server's CPU for a request, by the method of compare.py.

Exits 1 if a feature is under 4 times cheaper than on Cassandra, or grows faster than its job.
"""

import argparse
import re
import resource
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace

from cases import Case, Method, warm_up_jvm
from features import FEATURES, Feature
from servers import LoadFailed, Server, Table, add_cassandra_flags, note, quoit

TIMES_CHEAPER = 4
# Short rounds are noisy, and ten times the data fits less well in the processor's caches.
GROWTH = {True: 15, False: 2}
SHELL_SECONDS = 0.3
MOST_STATEMENTS = 5000
MOST_SCRIPT_BYTES = 20 << 20


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def shell_cpu_us(server: Server, keyspace: str, statement: str, native_us: float) -> float:
    """Of the shell and the node together, which run one statement at a time."""

    def cost(count: int) -> float:
        with tempfile.NamedTemporaryFile("w", suffix=".cql") as script:
            script.writelines(f"{statement.format(n=it % 100)};\n" for it in range(count))
            script.flush()
            before = server.cpu_seconds() + children_cpu_seconds()
            server.shell("--keyspace", keyspace, "--file", script.name)
            return server.cpu_seconds() + children_cpu_seconds() - before

    limits = MOST_STATEMENTS, MOST_SCRIPT_BYTES // len(statement), SHELL_SECONDS * 1e6 / native_us
    count = max(1, int(min(limits)))
    return (cost(count) - cost(0)) * 1e6 / count


class Survey:
    def __init__(self, method: Method, cassandra: Server, ours: Server) -> None:
        self.method, self.cassandra, self.ours = method, cassandra, ours
        self.table = Table(
            *("Feature", "Cassandra, µs", "Quoit, µs", "Ratio", "By HTTP, µs"),
            *("By the shell, with its own, µs", "Size", "Ten times the size costs"),
        )

    def attempt(self, measure: Callable[[], float]) -> float | str:
        try:
            return measure()
        except LoadFailed as failure:
            note(str(failure))
            return self.table.judged("Failed", False)

    def add(self, feature: Feature) -> None:
        def cost(server: Server, variant: str, case: Case) -> float | str:
            label = f"{feature.name}, {variant}"
            return self.attempt(lambda: self.method.measure(server, label, case).cpu_us)

        size, other_size = feature.sizes
        case = feature.case(size)
        theirs = "" if feature.is_ours_alone else cost(self.cassandra, f"{size}", case)
        ours = cost(self.ours, f"{size}", case)
        # HTTP has a connection for each request in flight.
        flags = re.sub(r"--connections \d+", "", case.flags)
        http = cost(self.ours, "HTTP", replace(case, flags=f"{flags} --protocol http"))
        other = cost(self.ours, f"{other_size}", feature.case(other_size))

        shell: float | str = ""
        ratio = growth = ""
        if isinstance(ours, float):
            if feature.shell:
                arguments = self.ours, case.keyspace, feature.shell, ours
                shell = self.attempt(lambda: shell_cpu_us(*arguments))
            if isinstance(theirs, float):
                ratio = self.table.judged(theirs / ours, theirs / ours >= TIMES_CHEAPER)
            if isinstance(other, float):
                times = other / ours if other_size > size else ours / other
                growth = self.table.judged(times, times <= GROWTH[feature.is_job])
        extent = f"{size:,} {feature.unit}"
        self.table.row(feature.name, theirs, ours, ratio, http, shell, extent, growth or other)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_cassandra_flags(parser)
    Method.add_flags(parser, seconds=1.5, rounds=1, warm_up=2)
    parser.add_argument("--only", default="", metavar="REGEX", help="of the features' names")
    args = parser.parse_args()
    features = [it for it in FEATURES if re.search(args.only, it.name, re.IGNORECASE)]
    if not features:
        parser.error(f"no feature matches; they are {[it.name for it in FEATURES]}")

    cassandra = Server.of_cassandra(args)
    warm_up_jvm(cassandra)
    with quoit() as ours:
        survey = Survey(Method.of(args), cassandra, ours)
        for feature in features:
            survey.add(feature)
    return int(survey.table.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
