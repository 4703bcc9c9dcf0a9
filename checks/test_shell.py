"""`quoit shell`, in scripts and on a terminal."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pexpect
import pyte
import pytest

from local_cluster import QUOIT, LocalCluster, wait_until
from shell import Shell

ORDERS = "CREATE TABLE orders (customer text, number int, PRIMARY KEY (customer, number))"
UP, CTRL_C, CTRL_D, END, BACKSPACE = "\x1b[A", "\x03", "\x04", "\x05", "\x7f"


class Terminal:
    """The shell on a pseudo-terminal, and what a person would see there."""

    def __init__(self, shell: Shell, password: str | None = None) -> None:
        self.prompt = f"quoit:{shell.keyspace}>"
        self._screen = pyte.Screen(120, 24)
        self._stream = pyte.ByteStream(self._screen)
        environment = {"PATH": os.environ["PATH"], "HOME": str(shell.directory), "TERM": "linux"}
        self.process: pexpect.spawn[bytes] = pexpect.spawn(
            str(QUOIT),
            ["shell", "--host", shell.host, *shell.login],
            cwd=str(shell.directory),
            env=environment,
            dimensions=(24, 120),
        )
        if password is not None:
            self.type_password(password)
        self.shows("quoit>")
        self.type(f"USE {shell.keyspace};\r")
        self.is_idle()

    def type(self, keys: str) -> None:
        self.process.send(keys)

    def type_password(self, password: str) -> None:
        wait_until("it asks", lambda: re.search(r"Password for \w+:$", self.text()))
        wait_until("it hides what is typed", lambda: not self.process.getecho())
        self.type(f"{password}\r")

    def text(self) -> str:
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            self._stream.feed(self.process.read_nonblocking(1 << 16, timeout=0))
        return "\n".join(line.rstrip() for line in self._screen.display).rstrip()

    def shows(self, words: str) -> None:
        try:
            wait_until(f"the screen shows {words!r}", lambda: words in self.text())
        except TimeoutError as error:
            error.add_note(self.text())
            raise

    def is_idle(self) -> None:
        wait_until("the prompt is back", lambda: self.text().endswith(self.prompt))


@pytest.fixture
def terminal(shell: Shell) -> Iterator[Terminal]:
    shell.run(ORDERS)
    terminal = Terminal(shell)
    yield terminal
    terminal.process.close(force=True)


def test_tab_completes_keywords_tables_and_columns(shell: Shell, terminal: Terminal) -> None:
    shell.run("CREATE TABLE parcels (weight int PRIMARY KEY)")
    terminal.type("sel\t* fr\tpar\twh\twe\t = 1;\r")
    terminal.shows("select * from parcels where weight = 1;")
    terminal.shows("(0 rows)")


def test_an_earlier_line_of_a_statement_can_be_edited(terminal: Terminal) -> None:
    terminal.type("SELECT numbex\rFROM orders")
    terminal.shows("numbex\nFROM orders")
    terminal.type(f";{UP}{END}{BACKSPACE}r AS edited\r")
    terminal.shows(" edited\n--------\n(0 rows)")
    terminal.is_idle()
    terminal.type(UP)
    wait_until("it is recalled whole", lambda: terminal.text().count("edited\nFROM orders;") == 2)


def test_a_password_is_asked_for_and_never_kept(tmp_path: Path) -> None:
    with LocalCluster(1, secure=True) as cluster:
        assert cluster.secrets
        shell = Shell.in_new_keyspace(cluster.addresses[0], tmp_path, login=cluster.login)
        shell.login = ["--user", "admin", "--tls-ca", str(cluster.secrets.authority)]
        terminal = Terminal(shell, cluster.secrets.password)
        assert cluster.secrets.password not in terminal.text()

        terminal.type("CRAETE ROLE ann WITH PASWORD = 'hush';\r")
        terminal.shows("SyntaxError")
        terminal.type("PAGING OFF; CREATE ROLE ann\rWITH LOGIN = true AND PASSWORD =\r'hush';\r")
        terminal.type("LOGIN ann 'hush, but wrong'\r")
        terminal.shows("login was refused")
        terminal.type("SELECT rack FROM system.local;\r")
        terminal.shows(f"(1 row)\n\nadmin@{terminal.prompt}")
        terminal.type("LOGIN ann\r")
        terminal.type_password("hush")
        terminal.shows(f"ann@{terminal.prompt}")
        terminal.type(CTRL_D)
        assert terminal.process.wait() == 0

    history = (tmp_path / ".local/state/quoit/history").read_text()
    assert "SELECT rack" in history
    assert "hush" not in history


def test_what_is_typed_ahead_runs(terminal: Terminal) -> None:
    terminal.type(
        "EXPAND ON\rINSERT INTO orders (customer, number) VALUES ('ann', 7);\r"
        "SELECT * FROM orders;\r"
    )
    terminal.shows("@ Row 1\n customer | ann\n number   | 7")


def test_a_long_result_goes_to_the_pager(shell: Shell, terminal: Terminal) -> None:
    shell.run("COPY orders FROM STDIN", stdin="".join(f"ann,{n}\n" for n in range(10_000)))
    terminal.type("SELECT * FROM orders;\r")
    terminal.shows("|     20\n:")
    terminal.type(" ")
    terminal.shows("|     40\n")
    terminal.type("q")
    terminal.is_idle()
    assert "error" not in terminal.text()
    terminal.type("PAGING OFF\rSELECT * FROM orders LIMIT 100;\r")
    terminal.shows("(100 rows)")


def test_ctrl_c_cancels_the_query_and_not_the_shell(node: LocalCluster, terminal: Terminal) -> None:
    terminal.type(f"SELECT 'abandoned\r{CTRL_C}")
    terminal.shows(f"abandoned\n\n{terminal.prompt}")
    os.kill(node.pids[0], signal.SIGSTOP)
    try:
        terminal.type("SELECT * FROM orders;\r")
        terminal.shows("FROM orders;")
        # Until the editor has handed the statement over, Ctrl-C would be the editor's.
        wait_until("the editor is left", terminal.process.getecho)
        wait_until(
            "it cancels", lambda: terminal.process.send(CTRL_C) and "cancelled" in terminal.text()
        )
    finally:
        os.kill(node.pids[0], signal.SIGCONT)
    terminal.is_idle()
    terminal.type("SELECT * FROM orders;\r")
    terminal.shows("(0 rows)")
    terminal.is_idle()
    terminal.type(CTRL_D)
    assert terminal.process.wait() == 0


def test_copy_shows_progress_and_can_be_cancelled(shell: Shell, terminal: Terminal) -> None:
    (shell.directory / "a.csv").write_text("".join(f"ann,{n}\n" for n in range(10_000)))
    terminal.type("COPY orders FROM 'a.csv' WITH INGESTRATE = 10;\r")
    terminal.shows("0 rows, ")
    assert "100%" not in terminal.text()
    terminal.type(CTRL_C)
    terminal.shows("cancelled")
    terminal.is_idle()
    assert re.search(r"Loaded [1-9]\d*0 rows", terminal.text())


def test_a_flag_chooses_the_keyspace(shell: Shell) -> None:
    shell.run(ORDERS)
    command = [str(QUOIT), "shell", "--host", shell.host, "-e", "SELECT * FROM orders"]
    for name, status in [(shell.keyspace.upper(), 0), (f'"{shell.keyspace}"', 0), ("absent", 1)]:
        done = subprocess.run([*command, "-k", name], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
    assert "--keyspace" in done.stderr
    assert "absent" in done.stderr


def test_stored_text_cannot_command_the_terminal(shell: Shell, terminal: Terminal) -> None:
    shell.run("INSERT INTO orders (customer, number) VALUES ('\x1b[2J', 1)")
    terminal.type("FORMAT CSV\rSELECT * FROM orders;\r")
    terminal.shows("customer,number\n\\u{1b}[2J,1")


def test_a_failing_script_names_its_line_and_points_at_the_place(shell: Shell) -> None:
    errors = shell.fails(f"{ORDERS};\n\nSELECT *\n  FORM orders;\nDROP TABLE orders")
    assert errors.startswith("error: line 4: SyntaxError")
    assert errors.count("line ") == 1
    assert errors.endswith("\n    FORM orders\n    ^\n")
    errors = shell.fails("SELECT number, custmer FROM orders")
    assert "did you mean customer?" in errors
    assert errors.endswith("\n  SELECT number, custmer FROM orders\n                 ^\n")


def test_a_batch_is_one_statement(shell: Shell) -> None:
    insert = "INSERT INTO orders (customer, number) VALUES"
    shell.run(f"{ORDERS}; BEGIN BATCH\n{insert} ('a;', 1);\n{insert} ('a;', 2);\nAPPLY BATCH;")
    assert shell.run("FORMAT csv\nSELECT number FROM orders") == "number\n1\n2\n"


def test_siblings_and_their_context_are_shown(shell: Shell) -> None:
    shell.run(
        "CREATE TABLE t (k int PRIMARY KEY, v text) WITH conflict_resolution = 'causal';"
        "INSERT INTO t (k, v) VALUES (1, 'milk'); INSERT INTO t (k, v) VALUES (1, 'eggs')"
    )
    assert " 1 | 1 of 2: eggs\n   | 2 of 2: milk\n(1 row)" in shell.run(
        "SELECT k, siblings(v) FROM t"
    )
    assert re.match("warning: .*siblings", shell.attempt("SELECT v FROM t")[2])
    context = shell.rows("SELECT context() AS seen FROM t")[0]["seen"]
    clocks = shell.run(f"SHOW CONTEXT {context}")
    assert re.findall(r"(the row|column 3) +\| \{[0-9a-f]{16}: \d+\}", clocks) == [
        "the row",
        "column 3",
    ]
    assert "damaged" in shell.fails(f"SHOW CONTEXT {context[:-2]}")
    shell.run(f"UPDATE t USING CONTEXT {context} SET v = 'both' WHERE k = 1")
    assert "\n both\n(1 row)" in shell.run("SELECT siblings(v) FROM t")


def test_a_conditional_write_says_whether_it_applied(shell: Shell) -> None:
    insert = "INSERT INTO orders (customer, number) VALUES ('ann', 1) IF NOT EXISTS"
    assert shell.rows(f"{ORDERS}; {insert}") == [{"[applied]": True}]
    output = shell.run(f"SERIAL CONSISTENCY local_serial\nCONSISTENCY ONE\n{insert}")
    assert "Serial consistency is LOCAL_SERIAL." in output
    assert " false     | ann      |      1" in output
    assert "SERIAL or LOCAL_SERIAL" in shell.fails("SERIAL CONSISTENCY QUORUM")
    assert " ann " in shell.run("CONSISTENCY SERIAL\nSELECT * FROM orders WHERE customer = 'ann'")
