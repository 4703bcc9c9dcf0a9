"""The console, in a real browser, on real nodes."""

import json
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import Browser, Error, expect

from browser import Console, chromium
from http_api import call, cql, create_table
from local_cluster import PATIENCE_SECONDS, LocalCluster, wait_until
from shell import Shell

ASSETS = Path(__file__).parents[1] / "server/console/assets"
MARKUP = "<img src=x onerror=\"document.title='ran'\"></td><i id=made>'; DROP TABLE t; --"
LARGEST = "9223372036854775807"

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def cluster() -> Iterator[LocalCluster]:
    with LocalCluster(3) as cluster:
        create_table(cluster.addresses[0], "t", "(k int, c int, n bigint, PRIMARY KEY (k, c))", 3)
        yield cluster


@pytest.fixture
def host(cluster: LocalCluster) -> str:
    return cluster.addresses[0]


@pytest.fixture
def console(browser: Browser, host: str) -> Iterator[Console]:
    """Whatever the test does, no script fails and no request leaves the node."""
    console = Console(browser, host)
    yield console
    console.page.close()
    assert console.faults == []
    assert console.requests
    assert [url for url in console.requests if not url.startswith(console.origin)] == []


def test_the_binary_has_every_file(host: str) -> None:
    for path in ASSETS.iterdir():
        with call(host, "GET", f"/console/{path.name}") as response:
            assert response.read() == path.read_bytes()
            assert "default-src 'none'" in response.headers["content-security-policy"]


def test_a_query_is_paged_and_exact(console: Console, host: str) -> None:
    for row in range(30):
        cql(host, f"INSERT INTO checks.t (k, c, n) VALUES (1, {row}, {int(LARGEST) - row})")
    page = console.open("query")
    page.get_by_label("Keyspace").select_option("checks")
    page.get_by_label("Page").select_option("25")
    console.run("SELECT n FROM t WHERE k = 1")
    cells = page.get_by_role("cell")
    expect(cells).to_have_text([str(int(LARGEST) - row) for row in range(25)])
    page.get_by_role("button", name="Next").click()
    expect(cells).to_have_count(5)
    page.get_by_role("button", name="Previous").click()
    expect(cells.first).to_have_text(LARGEST)

    page.get_by_label("Consistency").select_option("ANY")
    console.run("SELECT c FROM t WHERE k = 1")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("ANY is only for writes")
    page.get_by_role("button", name="SELECT n").click()
    expect(page.get_by_role("textbox")).to_have_value("SELECT n FROM t WHERE k = 1")
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0
    assert "SELECT" not in page.url


def test_a_link_runs_nothing(console: Console) -> None:
    page = console.open("query?" + urlencode({"q": "DROP TABLE checks.t"}))
    expect(page.get_by_role("textbox")).to_have_value("DROP TABLE checks.t")
    page.get_by_role("link", name="Schema").click()
    expect(page.get_by_role("cell", name="t", exact=True)).to_be_visible()


def test_what_looks_like_markup_stays_text(console: Console, host: str) -> None:
    column = '"' + MARKUP.replace('"', '""') + '"'
    rows = create_table(host, "odd", f"(k text PRIMARY KEY, {column} text)")
    row = f"{rows}/{quote(MARKUP, safe='')}"
    with call(host, "PUT", f"{row}?w=3", json.dumps({MARKUP: MARKUP}).encode()):
        pass
    page = console.page

    def shows_it(times: int) -> None:
        expect(page.locator("main").get_by_text(MARKUP, exact=True)).to_have_count(times)
        assert page.locator("main img, #made").count() == 0
        assert page.title() != "ran"

    console.open("query")
    console.run("SELECT * FROM checks.odd")
    shows_it(3)
    console.run(f"SELECT * FROM checks.odd WHERE k = 1 AND {column} = 2")
    expect(page.locator("main").get_by_role("alert")).to_be_visible()
    shows_it(0)
    console.open("schema?keyspace=checks&table=odd")
    shows_it(1)

    def is_hot() -> bool:
        for _ in range(100):
            with call(host, "GET", row):
                pass
        return page.get_by_role("link", name=MARKUP).count() > 0

    console.open("hotspots")
    wait_until("the key is hot", is_hot)
    page.get_by_role("link", name=MARKUP).first.click()
    expect(page.get_by_text("All 3 replicas agree")).to_be_visible()
    shows_it(4)

    # Nor could a mistake in a script make markup of it.
    with pytest.raises(Error, match="TrustedHTML"):
        page.evaluate("text => { document.body.innerHTML = text }", MARKUP)
    console.faults[:] = [it for it in console.faults if "TrustedHTML" not in it]


@pytest.mark.parametrize(
    ("name", "definition", "change"),
    [
        ("counted", "n counter, PRIMARY KEY ((a, b)))", "n = n + 7"),
        (
            "causal",
            "s int, PRIMARY KEY ((a, b))) WITH conflict_resolution = 'causal'",
            "s = 7",
        ),
        ("families", "f family<int>, l list<int>, PRIMARY KEY ((a, b)))", "f['q'] = 7, l = [7]"),
        ("statics", "c int, s int STATIC, v int, PRIMARY KEY ((a, b), c))", "s = 7"),
    ],
)
def test_any_kind_of_table_is_inspected(
    console: Console, host: str, name: str, definition: str, change: str
) -> None:
    create_table(host, name, f"(a text, b frozen<list<int>>, {definition}")
    cql(host, f"UPDATE checks.{name} SET {change} WHERE a = 'x' AND b = [1, 2]")
    cql(host, f"REPAIR checks.{name}")
    page = console.open(f"key?table=checks.{name}&key=x&key=[1,2]")
    expect(page.get_by_text("All 3 replicas agree")).to_be_visible()
    expect(page.locator("td .value").first).to_contain_text("7")


def test_differences_between_replicas_are_marked(console: Console) -> None:
    """The answer is made up: real replicas would heal before they could be looked at."""

    def row(node: str, c: int, n: int, written: int) -> dict[str, object]:
        replica = {"[node]": node, "[node_id]": node, "[token]": 0, "[found]": True, "[note]": None}
        return {**replica, "v0": 1, "v1": c, "v2": n, "w2": written}

    # Neither the values nor the times differ once they are rounded.
    new, old = int(LARGEST), int(LARGEST) - 1
    rows = [row("a", 1, 5, 5), row("a", 2, new, new), row("a", 3, 5, 5)]
    rows += [row("b", 1, 5, 5), row("b", 2, old, old)]
    console.page.route(
        "**/v1/cql",
        lambda it: (
            it.fulfill(json={"rows": rows})
            if "INSPECT" in (it.request.post_data or "")
            else it.continue_()
        ),
    )
    page = console.open("key?table=checks.t&key=1")
    expect(page.get_by_text("The replicas differ in 2 rows")).to_be_visible()
    expect(page.get_by_role("cell").filter(has_text="older")).to_contain_text(str(old))
    page.get_by_label("Only differences").check()
    expect(page.locator(".caption:visible")).to_have_text(["c = 2", "c = 3missing or deleted"])


def test_a_role_logs_in_and_out(browser: Browser, tmp_path: Path) -> None:
    with LocalCluster(1, secure=True) as cluster:
        assert cluster.secrets
        shell = Shell.in_new_keyspace(cluster.addresses[0], tmp_path, login=cluster.login)
        shell.run("CREATE TABLE t (k int PRIMARY KEY)")
        console = Console(browser, cluster.addresses[0], "https")
        page = console.open("query")
        main, form = page.locator("main"), page.get_by_role("heading", name="Log in")
        console.log_in("admin", "wrong")
        expect(main.get_by_role("alert")).to_contain_text("Not logged in")
        console.log_in("admin", cluster.secrets.password)

        console.run("CRAETE ROLE ann WITH PASWORD = 'hüsh'")
        expect(main.get_by_role("alert")).to_contain_text("syntax")
        console.run("CREATE ROLE ann WITH LOGIN = true AND PASSWORD = 'hüsh'")
        expect(main.get_by_text("Done", exact=True)).to_be_visible()
        expect(page.get_by_role("link", name="Link")).to_be_hidden()
        console.run("LIST ROLES")
        expect(page.locator(".history button")).to_have_text(["LIST ROLES"])
        page.reload()
        expect(page.locator("#account")).to_contain_text("admin")
        assert cluster.secrets.password not in page.evaluate("JSON.stringify(sessionStorage)")

        page.get_by_role("button", name="Log out").click()
        expect(form).to_be_visible()
        assert page.evaluate("localStorage.length + sessionStorage.length") == 0
        console.log_in("ann", "hüsh")
        expect(page.locator("#account")).to_contain_text("ann")
        console.open("hotspots")
        expect(main.get_by_text("Your role sees only a part")).to_be_visible()
        console.open(f"key?table={shell.keyspace}.t&key=1")
        expect(main.get_by_text("Not for your role")).to_be_visible()

        shell.run("ALTER ROLE ann WITH LOGIN = false")
        console.open("query")
        expect(page.get_by_text("Your login has ended")).to_be_visible()
        expect(page.locator("#outage")).to_be_empty()
        page.close()
        assert console.faults == []


def test_a_hidden_tab_asks_for_nothing(console: Console) -> None:
    page = console.open("")
    expect(page.get_by_role("img", name="The ring of checks")).to_be_visible()
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(hide, True)

    def is_quiet() -> bool:
        before = len(console.requests)
        page.wait_for_timeout(3500)
        return len(console.requests) == before

    wait_until("it stops asking", is_quiet)
    with page.expect_request("**/v1/cql"):
        page.evaluate(hide, False)


def test_a_node_that_is_killed_is_seen_to_go_down(console: Console, cluster: LocalCluster) -> None:
    page = console.open("")
    expect(page.get_by_role("heading", name="All nodes are up")).to_be_visible()
    row = page.get_by_role("row").filter(has_text=cluster.addresses[2])
    expect(row.get_by_text("Up", exact=True)).to_be_visible()

    cluster.nodes[2].kill()
    expect(row.get_by_text("Down", exact=True)).to_be_visible()
    expect(page.get_by_role("heading", name="1 node is down")).to_be_visible()
    expect(page.get_by_text(f"quoit admin removenode {cluster.addresses[2]}")).to_be_visible()
    console.open("key?table=checks.t&key=1")
    expect(page.get_by_text("2 of 3 replicas answered")).to_be_visible()

    cluster.nodes[0].kill()
    expect(page.get_by_role("alert")).to_contain_text("No contact with this node")
    cluster.start(cluster.nodes[0], cluster.nodes[2])
    page.keyboard.press("1")
    expect(page.get_by_role("heading", name="All nodes are up")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_empty()
