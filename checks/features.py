"""The loads that width.py times: one for each feature, at two sizes."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from cases import ENDLESS, Case

ROWS = 100_000
MIB = 1 << 20
FEW = "--concurrency 8"


@dataclass(frozen=True)
class Feature:
    name: str
    case: Callable[[int], Case]
    """For a size."""
    sizes: tuple[int, int]
    """The one that Cassandra is given too, and one that is ten times larger or smaller."""
    unit: str
    is_job: bool = False
    """Whether a request has more to do at the larger size."""
    is_ours_alone: bool = False
    shell: str = ""
    """A statement in which `{n}` is a number below 100."""


def schema(*definitions: str, load: str = "", values: str = "") -> str:
    loading = f"[[load]]\ncql = {json.dumps(load)}" if load else ""
    return f"schema = {json.dumps(definitions)}\nvalues = {{ {values} }}\n{loading}"


def run(cql: str | list[str], members: str = "") -> str:
    return f"[[run]]\ncql = {json.dumps(cql)}\n{members}"


LITERALS = {
    "v": "0x" + "5a" * 200,
    "note": "'ten bytes.'",
    "m": "{{1: 1, 2: 2, 3: 3}}",
    "s": "{{{n}}}",
    "l": "[{n}]",
    "ks": "({n}, 1, 2, 3, 4, 5, 6, 7, 8, 9)",
    "p": "0",
}


def spelled(cql: str) -> str:
    """With a literal for each marker."""
    return re.sub(r":(\w+)", lambda marker: LITERALS.get(marker[1], "{n}"), cql)


PUT = "INSERT INTO pairs (k, v) VALUES (:k, :v)"
GET = "SELECT v FROM pairs WHERE k = :k"
PAIR = "CREATE TABLE pairs (k bigint PRIMARY KEY, v blob)"
PAIRS, NO_PAIRS = schema(PAIR, load=PUT), schema(PAIR)
HAS_V = 'check = ["v"]'

ORDER = "INSERT INTO orders (p, c, status, price, note) VALUES (:p, :c, :status, :price, :note)"
ORDER_TABLE = (
    "CREATE TABLE orders (p bigint, c bigint, status bigint, price double, note text, "
    "PRIMARY KEY (p, c))"
)
ORDER_VALUES = 'p = "partition", c = "position", status = { modulo = 100 }, note = { size = 10 }'
ORDERS = schema(ORDER_TABLE, load=ORDER, values=ORDER_VALUES)
NO_ORDERS = schema(ORDER_TABLE, values=ORDER_VALUES)


def collections(elements: int) -> str:
    return schema(
        "CREATE TABLE bags (k bigint PRIMARY KEY, m map<bigint, bigint>, s set<bigint>, "
        "l list<bigint>)",
        load="INSERT INTO bags (k, m, s, l) VALUES (:k, :m, :s, :l)",
        values=", ".join(f"{name} = {{ elements = {elements} }}" for name in "msl"),
    )


def labelled(labels: int) -> str:
    return schema(
        "CREATE TABLE labelled (k bigint PRIMARY KEY, label bigint, v blob)",
        "CREATE INDEX ON labelled (label)",
        load="INSERT INTO labelled (k, label, v) VALUES (:k, :label, :v)",
        values=f"label = {{ modulo = {labels} }}",
    )


def is_change(cql: str) -> bool:
    return not cql.startswith("SELECT")


def by_rows(
    name: str, tables: str, cql: str, members: str = "", flags: str = "", *, is_job: bool = False
) -> Feature:
    def case(rows: int) -> Case:
        return Case(tables, rows, "", flags, is_change(cql), run(cql, members))

    return Feature(name, case, (ROWS, 10 * ROWS), "rows", is_job, shell=spelled(cql))


def by_partition(name: str, cql: str, members: str = "", *, is_job: bool = True) -> Feature:
    def case(rows: int) -> Case:
        shape, flags = f"--partition-rows {rows}", "--concurrency 32" * is_job
        return Case(ORDERS, ROWS, shape, flags, is_change(cql), run(cql, members))

    return Feature(name, case, (1000, 10_000), "rows in a partition", is_job, shell=spelled(cql))


def by_elements(name: str, cql: str, members: str = "", *, is_job: bool = True) -> Feature:
    def case(elements: int) -> Case:
        return Case(collections(elements), 1000, "", "", is_change(cql), run(cql, members))

    return Feature(name, case, (100, 1000), "elements", is_job, shell=spelled(cql))


def by_value(name: str, cql: str, sizes: tuple[int, int], rows: int, flags: str = "") -> Feature:
    def case(size: int) -> Case:
        if is_change(cql):
            return Case(NO_PAIRS, ENDLESS, f"--value-size {size}", flags, True, run(cql))
        return Case(PAIRS, rows, f"--value-size {size}", flags, False, run(cql, HAS_V))

    literal = spelled(cql.replace(":v", "0x" + "5a" * sizes[0]))
    return Feature(name, case, sizes, "bytes", is_job=True, shell=literal)


def batch(name: str, kind: str, tables: str, cql: str) -> Feature:
    def case(size: int) -> Case:
        members = f'batch = {{ size = {size}, kind = "{kind}" }}'
        return Case(tables, flags="--concurrency 64", writes=True, requests=run(cql, members))

    statements = "".join(spelled(cql).replace("{n}", f"{{n}}{it}") + ";" for it in range(10))
    literal = f"BEGIN {'UNLOGGED' * (kind == 'unlogged')} BATCH {statements} APPLY BATCH"
    return Feature(name, case, (10, 100), "statements", is_job=True, shell=literal)


def crowd(name: str, workload: str, what: str, flags: str, sizes: tuple[int, int]) -> Feature:
    rows = 1 if what == "in flight" else ROWS

    def case(size: int) -> Case:
        return Case(workload, rows, flags=flags.format(size), writes=workload != "read")

    return Feature(name, case, sizes, what)


def hot(name: str, workload: str) -> Feature:
    return crowd(name, workload, "in flight", "--concurrency {0}", (256, 2560))


def connections(name: str, workload: str) -> Feature:
    flags = "--connections {0} --concurrency {0}"
    return crowd(name, workload, "connections", flags, (2000, 200))


def stock(name: str, workload: str, *, writes: bool = True, shell: str = "") -> Feature:
    def case(rows: int) -> Case:
        return Case(workload, rows, writes=writes)

    is_ours_alone = any(word in workload for word in ["causal", "carts", "famil"])
    sizes = (ROWS // 10, ROWS) if workload in "de" else (ROWS, 10 * ROWS)
    return Feature(name, case, sizes, "rows", is_ours_alone=is_ours_alone, shell=shell)


def keys_in(count: int) -> Case:
    members = f"values = {{ ks = {{ elements = {count} }} }}\nrows = [1, {count}]"
    return Case(PAIRS, ROWS, requests=run("SELECT v FROM pairs WHERE k IN :ks", members))


def index_matches(count: int) -> Case:
    requests = run("SELECT v FROM labelled WHERE label = :label", f"rows = {count}")
    return Case(labelled(ROWS // count), ROWS, flags="--concurrency 64", requests=requests)


def index_writes(rows: int) -> Case:
    cql = "UPDATE labelled SET label = :label WHERE k = :k"
    members = 'values = { label = { from = "random", modulo = 1000000 } }'
    return Case(labelled(rows), rows, writes=True, requests=run(cql, members))


def schema_changes(tables: int) -> Case:
    def create(name: object) -> str:
        return f"CREATE TABLE t{name} (k int PRIMARY KEY)"

    steps = [create("${number}"), "ALTER TABLE t${number} ADD v int", "DROP TABLE t${number}"]
    others = schema(*(create(f"_{number}") for number in range(tables)))
    return Case(others, 1, flags="--concurrency 1", requests=run(steps))


ONE = 'values = {{ {} = {{ from = "random", elements = 1 }} }}'.format
SUM = "SELECT count(*), sum(price) FROM orders WHERE status < 10 ALLOW FILTERING"
FILTERED_SUM = by_rows("Filtered sum of a table", ORDERS, SUM, "rows = 1", FEW, is_job=True)

FEATURES = [
    by_rows("Unprepared read", PAIRS, GET, HAS_V, "--unprepared"),
    by_rows("Unprepared write", PAIRS, PUT, "", "--unprepared"),
    by_rows("Read as JSON", PAIRS, "SELECT JSON * FROM pairs WHERE k = :k", "rows = 1"),
    Feature(
        "Read keys by IN",
        keys_in,
        (10, 100),
        "keys",
        is_job=True,
        shell=spelled("SELECT v FROM pairs WHERE k IN :ks"),
    ),
    by_value("Read 10 bytes", GET, (10, 100), ROWS),
    by_value("Write 10 bytes", PUT, (10, 100), ROWS),
    by_value("Read 1 MiB", GET, (MIB, 10 * MIB), 100, FEW),
    by_value("Write 1 MiB", PUT, (MIB, 10 * MIB), 100, FEW),
    by_elements("Read a map", "SELECT m FROM bags WHERE k = :k", "rows = 1"),
    by_elements("Read a map's element", "SELECT m[:e] FROM bags WHERE k = :k", is_job=False),
    by_elements("Replace a map", "UPDATE bags SET m = :m WHERE k = :k"),
    by_elements("Add to a set", "UPDATE bags SET s = s + :s WHERE k = :k", ONE("s"), is_job=False),
    by_elements(
        "Append to a list", "UPDATE bags SET l = l + :l WHERE k = :k", ONE("l"), is_job=False
    ),
    batch("Batch in one partition", "unlogged", NO_ORDERS, ORDER),
    batch("Unlogged batch", "unlogged", NO_PAIRS, PUT),
    batch("Logged batch", "logged", NO_PAIRS, PUT),
    Feature(
        "Read by an index",
        index_matches,
        (10, 100),
        "matches",
        is_job=True,
        shell="SELECT v FROM labelled WHERE label = {n}",
    ),
    Feature(
        "Change an indexed column",
        index_writes,
        (ROWS, ROWS // 10),
        "rows",
        shell="UPDATE labelled SET label = 7{n} WHERE k = {n}",
    ),
    by_partition(
        "Filter a partition",
        "SELECT note FROM orders WHERE p = :p AND status = :status ALLOW FILTERING",
        "rows = [10, 100]",
    ),
    by_partition("Sum a partition", "SELECT sum(price) FROM orders WHERE p = :p", "rows = 1"),
    by_partition(
        "Last 100 of a partition",
        "SELECT * FROM orders WHERE p = :p ORDER BY c DESC LIMIT 100",
        "rows = 100",
        is_job=False,
    ),
    FILTERED_SUM,
    by_rows(
        "GROUP BY a table",
        ORDERS,
        "SELECT p, max(price) FROM orders GROUP BY p",
        "",
        FEW,
        is_job=True,
    ),
    by_rows("Page through a table", PAIRS, "SELECT * FROM pairs", "", FEW, is_job=True),
    by_rows("Write with a TTL", PAIRS, f"{PUT} USING TTL 86400"),
    by_rows("Update with IF", PAIRS, "UPDATE pairs SET v = :v WHERE k = :k IF EXISTS", "rows = 1"),
    # The last to use these rows.
    by_partition(
        "Delete a range", "DELETE FROM orders WHERE p = :p AND c >= :c AND c <= :c", is_job=False
    ),
    hot("Read one hot key", "read"),
    hot("Write one hot key", "write"),
    hot("Add to one hot counter", "count"),
    connections("Read on many connections", "read"),
    connections("Write on many connections", "write"),
    Feature("Create, alter and drop a table", schema_changes, (20, 200), "other tables"),
    stock("YCSB D, the latest rows", "d"),
    stock("YCSB E, short scans", "e"),
    stock("Time series", "time-series"),
    stock("Wide rows", "wide-rows"),
    stock(
        "Causal read",
        "read-causal",
        writes=False,
        shell="SELECT siblings(value), context() FROM causal WHERE key = {n}",
    ),
    stock(
        "Causal read and write",
        "update-causal",
        shell=spelled("UPDATE causal SET value = :v WHERE key = :k"),
    ),
    stock("Causal carts", "carts"),
    stock(
        "Read a qualifier",
        "read-family",
        writes=False,
        shell="SELECT f['value'] FROM families WHERE key = {n}",
    ),
    stock(
        "Write a qualifier",
        "write-family",
        shell=spelled("UPDATE families SET f['value'] = :v WHERE key = :k"),
    ),
]
