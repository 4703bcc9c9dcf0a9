"""What the nodes say of their own healing. The checks report it, and do not rely on it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cassandra import DriverException
from cassandra.cluster import NoHostAvailable, Session

from storage import note

POLL_SECONDS = 1


def watch_healing(session: Session, since: float, seconds: float) -> None:
    """Returns `seconds` after `since`, noting when every node first claimed to have caught up."""
    claimed = None
    while (elapsed := time.monotonic() - since) < seconds - POLL_SECONDS:
        if claimed is None and _have_caught_up(nodes := _nodes(session), elapsed):
            claimed = time.monotonic() - since
            repaired = sum(node["rows_repaired"] for node in nodes)
            note(f"the nodes say that they agree after {claimed:.0f} s; {repaired:,} rows repaired")
        time.sleep(POLL_SECONDS)
    time.sleep(max(0, since + seconds - time.monotonic()))
    if claimed is None:
        note(f"the nodes did not say that they agree within {seconds:g} s")


def _nodes(session: Session) -> list[dict[str, Any]]:
    with suppress(DriverException, NoHostAvailable):
        rows = session.execute("SELECT * FROM system_views.nodes", timeout=POLL_SECONDS)
        return [row._asdict() for row in rows]
    return []


def _have_caught_up(nodes: Sequence[dict[str, Any]], elapsed: float) -> bool:
    def has_caught_up(node: dict[str, Any]) -> bool:
        behind = node.get("behind_seconds")
        return behind is not None and behind + 1 <= elapsed and node["hint_bytes"] == 0

    return bool(nodes) and all(map(has_caught_up, nodes))
