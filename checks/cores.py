"""Compares a node's throughput of filtered aggregates on one core and on two.

They cost the client little. Exits 1 if two cores give under 1.6 times as much.
"""

import argparse
import sys
from dataclasses import replace

from cases import Method
from features import FILTERED_SUM, ROWS
from servers import CORES, Table, quoit

TARGET = 1.6
CONNECTIONS = [1, 8]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Method.add_flags(parser, seconds=3, rounds=3, warm_up=3)
    method = Method.of(parser.parse_args())
    if len(CORES) < 2:
        parser.error("this needs two cores")
    table = Table("Connections", "Rows a second on one core", "On two", "Ratio", "Target")

    pins = [["taskset", "--cpu-list", ",".join(CORES[:count])] for count in [1, 2]]
    with quoit(prefix=pins[0]) as one, quoit(prefix=pins[1]) as two:
        for connections in CONNECTIONS:
            case = FILTERED_SUM.case(ROWS)
            case = replace(case, flags=f"{case.flags} --connections {connections}")
            rates = [
                ROWS * method.measure(server, f"{connections}", case, by="per_second").per_second
                for server in [one, two]
            ]
            ratio = rates[1] / rates[0]
            table.row(connections, *rates, ratio, table.judged(TARGET, ratio >= TARGET))
    return int(table.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
