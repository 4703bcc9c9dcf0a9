"""COPY with counters, families and causal tables."""

from shell import Shell

CARTS = "CREATE TABLE t (k int PRIMARY KEY, a text, b int) WITH conflict_resolution = 'causal'"


def test_counters_are_added_to(shell: Shell) -> None:
    shell.run("CREATE TABLE t (k int, c int, a counter, b counter, PRIMARY KEY (k, c))")
    rows = "a,k,c,b\n5,1,1,\n-2,1,1,\n7,1,2,1\n"
    status, _, errors = shell.attempt("COPY t FROM STDIN", stdin=rows)
    assert status == 0
    assert "added to its counter" in errors
    assert shell.run("COPY t TO STDOUT") == "1,1,3,\n1,2,7,1\n"
    assert "TTL" in shell.attempt("COPY t FROM STDIN WITH TTL = 5", stdin=rows)[2]


def test_a_static_counter_is_not_added_once_for_each_row(shell: Shell) -> None:
    shell.run("CREATE TABLE t (k int, c int, s counter STATIC, n counter, PRIMARY KEY (k, c))")
    rows = "1,1,9,1\n1,2,9,2\n"
    status, _, errors = shell.attempt("COPY t FROM STDIN", stdin=rows)
    assert status == 1
    assert "SKIPCOLS" in errors
    shell.run("COPY t FROM STDIN WITH SKIPCOLS = 's'", stdin=rows)
    assert shell.run("COPY t TO STDOUT") == "1,1,,1\n1,2,,2\n"


def test_a_load_replaces_no_sibling_and_the_export_says_what_it_leaves_out(shell: Shell) -> None:
    shell.run(CARTS)
    shell.run("COPY t FROM STDIN", stdin="1,first,4\n")
    assert shell.attempt("COPY t TO STDOUT") == (0, "1,first,4\n", "")
    assert "sibling" in shell.attempt("COPY t FROM STDIN", stdin="1,second,\n")[2]
    assert shell.rows("SELECT siblings(a) AS a, b FROM t") == [{"a": ["second", "first"], "b": 4}]
    status, output, errors = shell.attempt("COPY t TO STDOUT")
    assert (status, output) == (0, "1,second,4\n")
    assert errors.startswith("warning: siblings were left out of 1 row")
    assert shell.attempt("COPY t (k, b) TO STDOUT") == (0, "1,4\n", "")


def test_a_family_is_copied_as_its_newest_versions(shell: Shell) -> None:
    shell.run("CREATE TABLE t (k int PRIMARY KEY, f family<int>, m map<text, int>)")
    first = "1,\"{'a': 1, 'b': 2}\",{'m': 0}\n"
    shell.run("COPY t FROM STDIN", stdin=first)
    assert shell.attempt("COPY t TO STDOUT") == (0, first, "")
    shell.run("COPY t (k, f) FROM STDIN", stdin="1,{'a': 3}\n")
    status, output, errors = shell.attempt("COPY t (f) TO STDOUT")
    assert (status, output) == (0, "\"{'a': 3, 'b': 2}\"\n")
    assert errors.startswith("warning: versions were left out of 1 row")


def test_an_empty_field_leaves_a_family_as_it_is(shell: Shell) -> None:
    shell.run("CREATE TABLE t (k int PRIMARY KEY, f family<int>, m map<text, int>)")
    shell.run("COPY t FROM STDIN", stdin="1,{'a': 1},{'m': 0}\n")
    shell.run("COPY t FROM STDIN", stdin="1,,\n")
    assert shell.run("COPY t TO STDOUT") == "1,{'a': 1},\n"
