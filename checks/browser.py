"""The `chromium` on PATH, or $CHROMIUM, with a page that notes all that it should not do."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, ConsoleMessage, Page, sync_playwright

from local_cluster import HTTP_PORT, PATIENCE_SECONDS

# Otherwise the browser calls its maker.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium() -> Iterator[Browser]:
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not path:
        raise FileNotFoundError("chromium is not on PATH: install it, or set CHROMIUM")
    with sync_playwright() as playwright:
        flags = [*QUIET, "--disable-gpu", "--disable-quic", "--no-first-run"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


class Console:
    """One node's console, in a tab of its own."""

    def __init__(self, browser: Browser, host: str, scheme: str = "http") -> None:
        self.origin = f"{scheme}://{host}:{HTTP_PORT}/"
        self.requests: list[str] = []
        self.faults: list[str] = []
        # A browser cannot be given an authority for one run. The drivers' checks verify the node.
        self.page: Page = browser.new_page(ignore_https_errors=True)
        self.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.faults.append(error.message))
        self.page.on("console", self._note)

    def open(self, address: str) -> Page:
        self.page.goto(f"{self.origin}#/{address}")
        return self.page

    def log_in(self, role: str, password: str) -> None:
        self.page.get_by_label("Role").fill(role)
        self.page.get_by_label("Password").fill(password)
        self.page.keyboard.press("Enter")

    def run(self, statement: str) -> None:
        """Types it in the editor, which must be open."""
        self.page.get_by_label("Statement", exact=True).fill(statement)
        self.page.locator("button.primary:not([aria-disabled])").wait_for()
        self.page.keyboard.press("Control+Enter")

    def _note(self, message: ConsoleMessage) -> None:
        """A breach of the page's policy is such an error. So is any status but 200."""
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)
