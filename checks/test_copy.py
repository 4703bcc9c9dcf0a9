"""COPY FROM and COPY TO, through `quoit shell`."""

import csv
import io
import json
import signal
import subprocess
from collections.abc import Callable

import pytest
from cassandra.cluster import Cluster
from cassandra.cqltypes import BytesType
from cassandra.protocol import ResultMessage, _ProtocolHandler

from local_cluster import LocalCluster, wait_until
from shell import Shell

# The literals of each type: an ordinary one first, and then those that cqlsh cannot write.
LITERALS = {
    "ascii": ["'plain'", "''"],
    "bigint": ["-9223372036854775808", "blobAsBigint(0x)"],
    "blob": ["0x00ff", "0x"],
    "boolean": ["true", "false"],
    "date": ["'2013-01-25'", "0", "4294967295", "'0001-01-01'"],
    "decimal": ["1.500", "1e-400", "-1e30", "0.00"],
    "double": ["0.1", "NaN", "-Infinity", "-0.0", "4.9e-324", "0.30000000000000004"],
    "duration": ["1y2d3ms", "0s", "-1mo1ns"],
    "float": ["1.5", "3.4028235e38", "1.1"],
    "inet": ["'2001:db8::1'", "'192.0.2.1'"],
    "int": ["-2147483648", "blobAsInt(0x)"],
    "smallint": ["32767"],
    "text": ["$$a\\b \"q\" 'x',\n\t日本 $$", "''", "'null'", "'id'", "' '", "'\r'", "'\\\\n'"],
    "time": ["'23:59:59.999999999'", "0"],
    "timestamp": ["'2013-01-01 05:15:00.125Z'", "-1", "41299", "-9223372036854775808"],
    "timeuuid": ["ffffffff-0000-11ee-8000-000000000001"],
    "tinyint": ["-128"],
    "uuid": ["00000000-0000-4000-8000-000000000000"],
    "varint": ["-1" + "0" * 40],
    "list<text>": ["['it''s', 'a\\b', '\"', 'x, y]', '']"],
    "frozen<list<int>>": ["[1, 1]", "[]", "[blobAsInt(0x)]"],
    "set<date>": ["{'2020-01-01', '1969-12-31'}", "{0, 4294967295}"],
    "map<time, frozen<list<timestamp>>>": [
        "{'10:00:00': [1500]}",
        "{0: [], 1: [-99999999999999999]}",
    ],
    "map<text, duration>": ["{'a: b': 1d}"],
    "tuple<int, text, inet>": ["(1, 'a)', '::1')", "(null, '', null)"],
    "frozen<place>": ["{street: 'x'}", "{street: '', \"Zip: code\": 1, tags: {'null'}}"],
    "vector<float, 2>": ["[1.0, 2.5]"],
    "vector<text, 2>": ["['a', 'b']", "['', 'c']"],
}
NAMES = [f"c{number}" for number in range(len(LITERALS))]


def fill_with_every_type(shell: Shell, rows: int) -> None:
    """Creates `source` and an empty `target`. The last row has only its key."""
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(NAMES, LITERALS, strict=True))
    script = 'CREATE TYPE place (street text, "Zip: code" int, tags set<text>);'
    for table in ("source", "target"):
        script += f"CREATE TABLE {table} (id int PRIMARY KEY, {columns});"
    for row in range(rows):
        values = ", ".join(literals[row % len(literals)] for literals in LITERALS.values())
        script += f"INSERT INTO source (id, {', '.join(NAMES)}) VALUES ({row}, {values});"
    shell.run(script + f"INSERT INTO source (id) VALUES ({rows})")


class Undecoded(_ProtocolHandler):  # type: ignore[misc]
    class Result(ResultMessage):  # type: ignore[misc]
        def recv_results_metadata(self, *args: object) -> None:
            super().recv_results_metadata(*args)
            columns: list[tuple[object, ...]] = self.column_metadata
            columns[:] = [(*column[:3], BytesType) for column in columns]

    message_types_by_opcode = _ProtocolHandler.message_types_by_opcode | {Result.opcode: Result}


def stored_bytes(shell: Shell, table: str) -> list[list[bytes | None]]:
    """As another driver is sent them, so that no fault of the shell's can hide another."""
    with Cluster([shell.host], protocol_version=4, schema_metadata_enabled=False) as driver:
        session = driver.connect(shell.keyspace)
        session.client_protocol_handler = Undecoded
        return [list(row) for row in session.execute(f"SELECT * FROM {table}")]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "WITH HEADER = true AND DELIMITER = ';' AND NULL = 'null' AND DECIMALSEP = ',' "
        "AND THOUSANDSSEP = '.' AND BOOLSTYLE = 'ja,nein' AND ESCAPE = '\\' AND QUOTE = ''''",
    ],
)
def test_every_type_is_read_back_unchanged(shell: Shell, options: str) -> None:
    fill_with_every_type(shell, 7)
    shell.run(f"COPY source TO 'a.csv' {options}; COPY target FROM 'a.csv' {options}")
    assert len(stored_bytes(shell, "source")) == 8
    assert stored_bytes(shell, "target") == stored_bytes(shell, "source")


def test_reads_what_cqlsh_writes(shell: Shell) -> None:
    fill_with_every_type(shell, 1)
    shell.cqlsh("COPY source TO 'a.csv'")
    assert "Loaded 2 rows" in shell.run("COPY target FROM 'a.csv'")
    assert stored_bytes(shell, "target") == stored_bytes(shell, "source")


def test_every_type_prints_in_every_format(shell: Shell) -> None:
    fill_with_every_type(shell, 7)
    select = f"SELECT {', '.join(NAMES)} FROM source"
    assert len(shell.run(select).splitlines()) == 2 + 8 + 2
    assert shell.run(f"EXPAND ON; {select}").count(" c27 | ") == 8
    lines = list(csv.reader(io.StringIO(shell.run(select, "--format", "csv"), newline="")))
    assert [len(line) for line in lines] == [len(NAMES)] * 9
    assert len(json.loads(shell.run(select, "--format", "json"), parse_constant=pytest.fail)) == 8

    first = dict(zip(LITERALS, shell.rows(f"{select} WHERE id = 0")[0].values(), strict=True))
    assert first["varint"] == -(10**40)
    assert first["tuple<int, text, inet>"] == [1, "a)", "::1"]
    assert first["frozen<place>"] == {"street": "x", "Zip: code": None, "tags": None}
    assert first["map<text, duration>"] == {"a: b": "1d"}
    assert first["vector<float, 2>"] == [1.0, 2.5]


def test_rows_that_look_like_a_header_and_bare_static_values_come_back(shell: Shell) -> None:
    for table in ("a", "b"):
        shell.run(f"CREATE TABLE {table} (k text, c text, s text STATIC, PRIMARY KEY (k, c))")
    shell.run(
        "INSERT INTO a (k, c, s) VALUES ('k', 'c', 's'); INSERT INTO a (k, s) VALUES ('x', 'y');"
        "INSERT INTO a (k, c) VALUES (' ', ''); COPY a TO 'a.csv'; COPY b FROM 'a.csv'"
    )
    assert len(shell.rows("SELECT * FROM b")) == 3
    assert shell.rows("SELECT * FROM b") == shell.rows("SELECT * FROM a")


PEOPLE = "CREATE TABLE people (id int PRIMARY KEY, full_name text, born date)"
FILE = 'id,full_name,born\n1,"Zoë\nB",2013-02-01\n2,,2014-03-25\n'
ROWS = [
    {"id": 1, "born": "2013-02-01", "full_name": "Zoë\nB"},
    {"id": 2, "born": "2014-03-25", "full_name": None},
]
SAVED: dict[str, Callable[[str], str]] = {
    "plain": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", ", "),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n").replace("ë\r", "ë"),
    "upper case": lambda text: text.replace("id,full_name,born", "ID,Full Name,BORN"),
    "empty rows": lambda text: text.replace("\n2", "\n\n,,\n2") + " \n",
    "title": lambda text: "People, by age\n\n" + text.replace(",", ";"),
    "all quoted": lambda text: text.replace("2,,2014-03-25", '"2","","2014-03-25"'),
    "day first": lambda text: text.replace("2013-02-01", "1/2/2013").replace(
        "2014-03-25", "25/3/2014"
    ),
    "month first": lambda text: text.replace("2013-02-01", "2/1/2013").replace(
        "2014-03-25", "3/25/2014"
    ),
}


@pytest.mark.parametrize("way", [*SAVED, "UTF-16"])
def test_a_file_gives_one_table_however_it_was_saved(shell: Shell, way: str) -> None:
    content = SAVED[way](FILE).encode() if way in SAVED else FILE.encode(way)
    (shell.directory / "a.csv").write_bytes(content)
    shell.run(f"{PEOPLE}; COPY people FROM 'a.csv'")
    assert shell.rows("SELECT * FROM people") == ROWS


def test_each_rejected_row_is_named_and_kept_and_the_rest_are_loaded(shell: Shell) -> None:
    bad = b"3,a,03/04/2015\nx,b,\n,c,\n6,\xe9,\n7,d\n8,e,NA\n"
    (shell.directory / "a.csv").write_bytes(FILE.encode() + bad)
    errors = shell.fails(f"{PEOPLE}; COPY people FROM 'a.csv' WITH ERRFILE = 'bad.csv'")
    expected = [
        'a.csv, line 5, column 3 (born): "03/04/2015": ambiguous: the day or the month',
        'a.csv, line 6, column 1 (id): "x": expected a whole number',
        "a.csv, line 7, column 1 (id): a key cannot be null",
        "a.csv, line 8, column 2 (full_name): it is not UTF-8",
        "a.csv, line 9: expected 3 fields, found 2",
        "a.csv, line 10, column 3 (born): if NA stands for null",
        "error: line 1: rejected 6 rows of a.csv",
    ]
    for line, start in zip(errors.splitlines(), expected, strict=True):
        assert line.startswith(start)
    assert shell.rows("SELECT * FROM people") == ROWS
    assert (shell.directory / "bad.csv").read_bytes() == b"id,full_name,born\n" + bad

    assert "MAXPARSEERRORS" in shell.fails("COPY people FROM 'a.csv' WITH MAXPARSEERRORS = 1")
    shell.fails(
        "COPY people FROM 'bad.csv' WITH DATETIMEFORMAT = '%d/%m/%Y' AND ENCODING = 'latin1'"
    )
    assert shell.rows("SELECT born, full_name FROM people WHERE id IN (3, 6)") == [
        {"born": "2015-04-03", "full_name": "a"},
        {"born": None, "full_name": "é"},
    ]


def test_a_row_that_the_server_refuses_does_not_take_its_batch_with_it(shell: Shell) -> None:
    shell.run("CREATE TABLE t (p int, c text, PRIMARY KEY (p, c))")
    (shell.directory / "a.csv").write_text(f"1,a\n1,{'x' * 70_000}\n1,b\n")
    assert "a.csv, line 2: the server refused it" in shell.fails("COPY t FROM 'a.csv'")
    assert shell.rows("SELECT c FROM t") == [{"c": "a"}, {"c": "b"}]


def test_the_last_row_with_a_key_wins(shell: Shell) -> None:
    rows = "".join(f"{number % 2},[{-number}]\n" for number in range(10_000))
    shell.run("CREATE TABLE t (k int PRIMARY KEY, v list<int>); COPY t FROM STDIN", stdin=rows)
    assert shell.rows("SELECT v FROM t WHERE k IN (0, 1)") == [{"v": [-9998]}, {"v": [-9999]}]


def test_options_choose_rows_and_columns(shell: Shell) -> None:
    shell.run(
        f"{PEOPLE}; COPY people (full_name, junk, id) FROM STDIN WITH HEADER = true "
        "AND SKIPCOLS = 'junk' AND SKIPROWS = 1 AND MAXROWS = 1 AND TTL = 5000",
        stdin="who,what,number\na,?,1\nb,?,2\nc,?,3\n",
    )
    assert shell.run("COPY people (id, full_name) TO STDOUT") == "2,b\n"
    [row] = shell.rows("SELECT ttl(full_name) AS ttl, token(id) AS position FROM people")
    assert 4000 < row["ttl"] <= 5000
    assert shell.run(f"COPY people TO STDOUT WITH BEGINTOKEN = {row['position']}") == ""
    assert shell.run(f"COPY people TO STDOUT WITH ENDTOKEN = {row['position']}") == "2,,b\n"


@pytest.mark.parametrize(
    ("header", "columns", "cause"),
    [
        ("full_name,born", "", "lacks id"),
        ("id,born,BORN", "", "names born twice"),
        ("a,b,c", "", "no line near the top names the key columns (id)"),
        ("name,id", "(id, full_name)", "lacks full_name"),
        ("id,born", "(id, bron)", "did you mean born?"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(
    shell: Shell, header: str, columns: str, cause: str
) -> None:
    (shell.directory / "a.csv").write_text(f"{header}\n")
    assert cause in shell.fails(f"{PEOPLE}; COPY people {columns} FROM 'a.csv' WITH HEADER = true")


def numbered(shell: Shell, count: int) -> None:
    """Creates the table `t`, and `a.csv` with rows for it."""
    shell.run("CREATE TABLE t (p int, c int, PRIMARY KEY (p, c))")
    (shell.directory / "a.csv").write_text("".join(f"{n % 50},{n}\n" for n in range(count)))


def test_a_load_outlasts_a_restart(node: LocalCluster, shell: Shell) -> None:
    numbered(shell, 3000)
    command = shell.command("COPY t FROM 'a.csv' WITH INGESTRATE = 500 AND MAXATTEMPTS = 10")
    with subprocess.Popen(command, cwd=shell.directory) as load:
        wait_until("the load starts", lambda: shell.rows("SELECT c FROM t LIMIT 1"))
        node.restart()
    assert load.returncode == 0
    assert shell.rows("SELECT count(*) FROM t") == [{"count": 3000}]


@pytest.mark.parametrize("mishap", ["Ctrl-C", "the node dies"])
def test_a_failed_export_leaves_the_old_file(node: LocalCluster, shell: Shell, mishap: str) -> None:
    numbered(shell, 20_000)
    shell.run("COPY t FROM 'a.csv'")
    file = shell.directory / "a.csv"
    good = file.read_bytes()
    command = shell.command("COPY t TO 'a.csv' WITH PAGESIZE = 1 AND MAXATTEMPTS = 1")
    with subprocess.Popen(command, cwd=shell.directory) as export:
        wait_until("it writes", lambda: any(it.stat().st_size for it in file.parent.glob(".*")))
        if mishap == "Ctrl-C":
            export.send_signal(signal.SIGINT)
        else:
            node.restart()
    assert export.returncode == 1
    assert list(shell.directory.iterdir()) == [file]
    assert file.read_bytes() == good
