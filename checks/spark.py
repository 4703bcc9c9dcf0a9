"""Checks that stock Spark, with its stock Cassandra connector, works on three nodes.

Spark reads the flights, groups them in Spark SQL and writes the result back. That table is then
compared with the same sums taken from the source file. Exits 1 on any difference.

Needs Java 17 and `pip install pyspark==3.5.10`. Spark fetches the connector from Maven Central.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Sequence

from pyspark.sql import SparkSession

from copy_speed import COPY, write_file
from flights import TABLE, Flight, connect, create_schema, read_flights
from local_cluster import LocalCluster
from shell import Shell

CONNECTOR = "com.datastax.spark:spark-cassandra-connector-assembly_2.12:3.5.1"
RESULT = "nycflights13.delays"
CREATE_RESULT = f"""
    CREATE TABLE {RESULT} (carrier text, month int, flights bigint, minutes_late bigint,
        destinations set<text>, PRIMARY KEY (carrier, month))
"""
GROUP = f"""
    INSERT INTO quoit.{RESULT} (carrier, month, flights, minutes_late, destinations)
    SELECT carrier, month, count(*), sum(coalesce(arr_delay, 0)), collect_set(dest)
    FROM quoit.{TABLE} GROUP BY carrier, month
"""

Totals = dict[tuple[str, int], tuple[int, int, set[str]]]


def expected_totals(flights: Sequence[Flight]) -> Totals:
    groups = defaultdict(list)
    for flight in flights:
        groups[flight.carrier, flight.month].append(flight)
    return {
        key: (len(group), sum(it.arr_delay or 0 for it in group), {it.dest for it in group})
        for key, group in groups.items()
    }


def group_in_spark(host: str) -> None:
    with (
        SparkSession.builder.master("local[*]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.jars.packages", CONNECTOR)
        .config("spark.cassandra.connection.host", host)
        .config(
            "spark.sql.catalog.quoit", "com.datastax.spark.connector.datasource.CassandraCatalog"
        )
        .getOrCreate()
    ) as spark:
        spark.sql(GROUP)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="use only this many of the 336,776 flights")
    flights = read_flights(parser.parse_args().rows)

    with LocalCluster() as cluster, connect(cluster.addresses) as session:
        create_schema(session)
        session.execute(CREATE_RESULT)
        write_file(cluster.directory, flights)
        # Spark reads at LOCAL_ONE.
        shell = Shell(cluster.addresses[0], "system", cluster.directory)
        print(shell.run(f"CONSISTENCY ALL; {COPY}"), end="", flush=True)

        started = time.monotonic()
        group_in_spark(cluster.addresses[0])
        seconds = time.monotonic() - started
        found: Totals = {
            (it.carrier, it.month): (it.flights, it.minutes_late, set(it.destinations))
            for it in session.execute(f"SELECT * FROM {RESULT}")
        }
    agrees = found == expected_totals(flights)
    print(f"Spark wrote {len(found)} groups in {seconds:.1f} s")
    print("they agree with the source" if agrees else "FAILED")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
