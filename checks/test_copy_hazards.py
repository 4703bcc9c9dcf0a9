"""Files, options and failures with which COPY could lose or change data and not say so."""

import os
import pty
import socket
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest

from local_cluster import PATIENCE_SECONDS
from shell import Shell

PAIRS = "CREATE TABLE t (k text PRIMARY KEY, v text)"
HEADER = struct.Struct(">BBhBi")
WRITE_TIMEOUT = struct.pack(">iH4sHiiH6s", 0x1100, 4, b"late", 4, 0, 1, 6, b"SIMPLE")


def save(shell: Shell, content: bytes) -> None:
    (shell.directory / "a.csv").write_bytes(content)


def pairs(shell: Shell) -> dict[object, object]:
    return {row["k"]: row["v"] for row in shell.rows("SELECT k, v FROM t")}


@contextmanager
def false_timeouts(host: str, word: bytes, is_mute: bool = False) -> Iterator[int]:
    """The port of a proxy that delivers each request, but says that the first two which hold
    `word` timed out. A mute one never answers those."""
    lies = [WRITE_TIMEOUT] * 2

    class Relay(StreamRequestHandler):
        def handle(self) -> None:
            with socket.create_connection((host, 9042)) as node, suppress(OSError):
                answers = node.makefile("rb")
                while header := self.rfile.read(HEADER.size):
                    request = self.rfile.read(HEADER.unpack(header)[-1])
                    node.sendall(header + request)
                    *start, opcode, length = HEADER.unpack(answers.read(HEADER.size))
                    answer = answers.read(length)
                    if word in request and is_mute:
                        continue
                    if word in request and lies:
                        opcode, answer = 0, lies.pop()
                    self.wfile.write(HEADER.pack(*start, opcode, len(answer)) + answer)

    with ThreadingTCPServer((host, 0), Relay) as proxy:
        Thread(target=proxy.serve_forever).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()


def test_a_retry_repeats_no_element_and_overtakes_no_row(shell: Shell) -> None:
    shell.run("CREATE TABLE t (k int PRIMARY KEY, v list<text>)")
    save(shell, b"1,[unlucky]\n2,[unlucky]\n2,[last]\n")
    with false_timeouts(shell.host, b"unlucky") as port:
        shell.run("COPY t FROM 'a.csv' WITH MAXBATCHSIZE = 1", "--port", str(port))
    assert pairs(shell) == {1: ["unlucky"], 2: ["last"]}


@pytest.mark.parametrize(
    ("copy", "word"),
    [("FROM 'a.csv' WITH REQUESTTIMEOUT", b"unlucky"), ("TO STDOUT WITH PAGETIMEOUT", b"T k, v F")],
)
def test_a_timeout_gives_up_on_a_silent_node(shell: Shell, copy: str, word: bytes) -> None:
    shell.run(PAIRS)
    save(shell, b"a,unlucky\n")
    with false_timeouts(shell.host, word, is_mute=True) as port:
        script = f"COPY t {copy} = 0.1 AND MAXATTEMPTS = 2"
        status, _, errors = shell.attempt(script, "--port", str(port))
    assert status == 1
    assert "attempt 2 of 2 failed: no answer came in time" in errors


@pytest.mark.parametrize(
    "content",
    [b"apple,1\npear,2\nk,NA\nplum,4\n", b"k,NA\napple,1\npear,2\nplum,4\n"],
)
def test_a_bad_row_is_not_taken_for_the_header(shell: Shell, content: bytes) -> None:
    shell.run("CREATE TABLE t (k text PRIMARY KEY, v int)")
    save(shell, content)
    assert "HEADER = false" in shell.fails("COPY t FROM 'a.csv'")
    assert pairs(shell) == {}
    assert "rejected 1 row" in shell.fails("COPY t FROM 'a.csv' WITH HEADER = false")
    assert pairs(shell) == {"apple": 1, "pear": 2, "plum": 4}


@pytest.mark.parametrize("top", [b"k,v\n", b"People, by age\nk;v;age\n"])
def test_a_title_or_header_that_could_be_a_row_needs_the_option(shell: Shell, top: bytes) -> None:
    save(shell, top + (b"a;b;1\n" if b";" in top else b"a,b\n"))
    assert "HEADER = true" in shell.fails(f"{PAIRS}; COPY t FROM 'a.csv'")
    shell.run("COPY t FROM 'a.csv' WITH HEADER = true")
    assert pairs(shell) == {"a": "b"}


@pytest.mark.parametrize("content", [b'"k","v"\n"a","b"\n', b'"k","v"\r\na,b\r\n'])
def test_a_quoted_header_counts_as_a_bare_one(shell: Shell, content: bytes) -> None:
    save(shell, content)
    assert "line 1 could be a header" in shell.fails(f"{PAIRS}; COPY t FROM 'a.csv'")
    shell.run("COPY t FROM 'a.csv' WITH HEADER = true")
    assert pairs(shell) == {"a": "b"}


def test_an_exported_row_that_names_the_columns_is_loaded_with_a_note(shell: Shell) -> None:
    shell.run(f"{PAIRS}; INSERT INTO t (k, v) VALUES ('k', 'v'); COPY t TO 'a.csv'; TRUNCATE t")
    status, _, errors = shell.attempt("COPY t FROM 'a.csv'")
    assert (status, pairs(shell)) == (0, {"k": "v"})
    assert "line 1 names the columns" in errors


def test_a_delimiter_in_doubt_is_asked_for(shell: Shell) -> None:
    save(shell, b"Smith, John\tLondon\n")
    assert "DELIMITER" in shell.fails(f"{PAIRS}; COPY t FROM 'a.csv'")
    shell.run(r"COPY t FROM 'a.csv' WITH DELIMITER = '\t'")
    shell.run("COPY t FROM STDIN", stdin='a,"b;c"\n')
    shell.run("COPY t FROM STDIN", stdin="Doe, Jo\tRome\nPoe\tOslo\nRoe\tBern\n")
    cities = {"Smith, John": "London", "Doe, Jo": "Rome", "Poe": "Oslo", "Roe": "Bern"}
    assert pairs(shell) == cities | {"a": "b;c"}


def test_backslashes_in_doubt_are_asked_about(shell: Shell) -> None:
    save(shell, b"a,x\\\\ny\r\n")
    assert "ESCAPE = 'cqlsh'" in shell.fails(f"{PAIRS}; COPY t FROM 'a.csv'")
    for escape, meaning in [("cqlsh", "x\ny"), ("", r"x\\ny")]:
        shell.run(f"COPY t FROM 'a.csv' WITH ESCAPE = '{escape}'")
        assert pairs(shell) == {"a": meaning}


def test_each_statement_gets_its_own_part_of_standard_input(shell: Shell) -> None:
    shell.run(
        f"{PAIRS}; COPY t FROM STDIN WITH MAXROWS = 1; COPY t FROM STDIN; COPY t FROM STDIN",
        stdin='a,1\nb,2\n\\.\nc,"x\n\\.\ny"\n\\.\r\nd,4\n',
    )
    assert pairs(shell) == {"a": "1", "c": "x\n\\.\ny", "d": "4"}


def test_the_end_mark_ends_a_load_from_a_terminal(shell: Shell) -> None:
    keyboard, terminal = pty.openpty()
    with open(keyboard, "rb"), open(terminal, "rb") as stdin:
        os.write(keyboard, b"a,1\n\\.\n")
        command = shell.command(f"{PAIRS}; COPY t FROM STDIN")
        subprocess.run(command, stdin=stdin, timeout=PATIENCE_SECONDS, check=True)
    assert pairs(shell) == {"a": "1"}


@pytest.mark.parametrize(
    ("kind", "literal", "option"),
    [
        ("tuple<double, int>", "(NaN, 1)", "NULL = 'NaN'"),
        ("date", "'2024-01-02'", "DATETIMEFORMAT = '%Y-%d-%m'"),
        ("list<date>", "['2024-01-02']", "DATETIMEFORMAT = '%Y-%d-%m'"),
    ],
)
def test_an_option_changes_no_value(shell: Shell, kind: str, literal: str, option: str) -> None:
    shell.run(f"CREATE TABLE t (k int PRIMARY KEY, v {kind})")
    shell.run(f"INSERT INTO t (k, v) VALUES (1, {literal})")
    before = pairs(shell)
    shell.run(f"COPY t TO 'a.csv' WITH {option}; TRUNCATE t; COPY t FROM 'a.csv' WITH {option}")
    assert pairs(shell) == before


def test_the_error_file_loads_with_the_same_encoding(shell: Shell) -> None:
    shell.run("CREATE TABLE t (k text PRIMARY KEY, v int)")
    save(shell, "Zoë,NA\n".encode("cp1252"))
    shell.fails("COPY t FROM 'a.csv' WITH ENCODING = 'windows-1252' AND ERRFILE = 'bad.csv'")
    shell.run("COPY t FROM 'bad.csv' WITH ENCODING = 'windows-1252' AND NULL = 'NA'")
    assert pairs(shell) == {"Zoë": None}


def test_bytes_that_the_encoding_lacks_reject_their_row(shell: Shell) -> None:
    save(shell, b"a,a\x81\n" + f"b,{'日本' * 9000}\n".encode("shift_jis") + b"c,\x81")
    errors = shell.fails(f"{PAIRS}; COPY t FROM 'a.csv' WITH ENCODING = 'shift_jis'")
    assert errors.count("it is not Shift_JIS") == 2
    assert pairs(shell) == {"b": "日本" * 9000}


def test_an_export_to_standard_output_by_name_keeps_what_is_there(shell: Shell) -> None:
    shell.run(f"{PAIRS}; INSERT INTO t (k, v) VALUES ('a', 'b')")
    log = shell.directory / "out.log"
    log.write_text("before\n")
    with log.open("a") as output:
        subprocess.run(shell.command("COPY t TO '/dev/stdout'"), stdout=output, check=True)
    assert log.read_text().startswith("before\na,b\n")


def test_a_skipped_column_must_exist(shell: Shell) -> None:
    shell.run("CREATE TABLE t (k int PRIMARY KEY, v text, full_name text)")
    save(shell, b"k,v,Full Name,junk\n1,a,b,c\n")
    assert "SKIPCOLS names" in shell.fails("COPY t FROM 'a.csv' WITH SKIPCOLS = 'ful_name'")
    shell.run("COPY t FROM 'a.csv' WITH SKIPCOLS = 'Full Name, junk'")
    assert shell.rows("SELECT * FROM t") == [{"k": 1, "full_name": None, "v": "a"}]


def test_a_value_that_the_driver_refuses_is_still_shown(shell: Shell) -> None:
    shell.run(
        "CREATE TABLE t (k int PRIMARY KEY, v time, l list<int>);"
        "INSERT INTO t (k, v, l) VALUES (1, blob_as_time(0xffffffffffffffff), [1, 2])"
    )
    assert shell.run("COPY t (k, v) TO STDOUT") == "1,0xffffffffffffffff\n"
    assert "[null, null]" in shell.run("SELECT ttl(l) FROM t")


@pytest.mark.parametrize("number", [b"12,50", b"1.012,50", b"1,234"])
def test_a_decimal_comma_in_the_head_refuses_the_file(shell: Shell, number: bytes) -> None:
    shell.run("CREATE TABLE t (k int PRIMARY KEY, v decimal)")
    save(shell, b"k;v\n1;1.234\n2;" + number + b"\n")
    errors = shell.fails("COPY t FROM 'a.csv' WITH INGESTRATE = 1")
    assert "line 3" in errors
    assert "DECIMALSEP = ','" in errors
    assert pairs(shell) == {}
    shell.run("COPY t FROM 'a.csv' WITH MAXROWS = 1")
    shell.run("COPY t FROM 'a.csv' WITH DECIMALSEP = ',' AND THOUSANDSSEP = '.'")
    assert pairs(shell)[1] == 1234


@pytest.mark.parametrize("source", ["'a.csv'", "STDIN"])
def test_a_decimal_comma_far_down_loads_nothing(shell: Shell, source: str) -> None:
    shell.run("CREATE TABLE t (k int PRIMARY KEY, v double)")
    rows = "k;v;x\n" + f"1;1.234;{'x' * 2000}\n" * 9000 + "2;5;\n"
    save(shell, f"{rows}3;12,50;\n".encode())
    status, _, errors = shell.attempt(f"COPY t FROM {source}", stdin=f"{rows}3;12,50;\n")
    assert (status, pairs(shell)) == (1, {})
    assert "line 9003" in errors
    assert "DECIMALSEP" in errors

    save(shell, rows.encode())
    shell.run(f"COPY t FROM {source}", stdin=rows)
    assert pairs(shell) == {1: 1.234, 2: 5}


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("last", [[], [b""]])
def test_an_open_quote_counts_its_lines(shell: Shell, end: bytes, last: list[bytes]) -> None:
    shell.run(PAIRS)
    save(shell, end.join([b"a,1", b'b,"2', b"c,3", b"d,4", *last]))
    errors = shell.fails("COPY t FROM 'a.csv' WITH DELIMITER = ','")
    assert "runs on to line 4, so 3 lines are not loaded" in errors
    assert errors.endswith("rejected 1 row of a.csv; 3 lines were not loaded\n")
