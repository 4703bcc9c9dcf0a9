"""A network of this process's own, which ends with it. Needs root and iproute2."""

import ctypes
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

CLONE_NEWNS = 0x0002_0000
CLONE_NEWNET = 0x4000_0000


def leave_the_host_network() -> None:
    """Leaves this process and its children only a new loopback. Call it before any thread."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | CLONE_NEWNS) != 0:
        cause = os.strerror(ctypes.get_errno())
        sys.exit(f"cannot make a network namespace, which needs root: {cause}")
    # `ip netns` keeps its names under /run.
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "--no-mtab", "-t", "tmpfs", "tmpfs", "/run"], check=True)
    _ip(["link set lo up"])


class Network:
    """Hosts, each in a namespace. This process's namespace routes between them, and reaches all."""

    def __init__(self, size: int) -> None:
        leave_the_host_network()
        settings = Path("/proc/sys/net/ipv4")
        (settings / "ip_forward").write_text("1")
        # Checking the way back would turn a one-way cut into a two-way one.
        for devices in ["all", "default"]:
            (settings / "conf" / devices / "rp_filter").write_text("0")
        # For each address, a prefix that runs a command there, and kills it if this process dies.
        self.hosts: dict[str, list[str]] = {}
        for number in range(1, size + 1):
            name, router, address = f"host{number}", f"10.0.{number}.1", f"10.0.{number}.2"
            outside = [
                f"netns add {name}",
                f"link add name {name} up type veth peer name eth0 netns {name}",
                f"address add {router}/24 dev {name}",
            ]
            inside = [
                "link set lo up",
                "link set eth0 up",
                f"address add {address}/24 dev eth0",
                f"route add default via {router}",
            ]
            _ip(outside)
            _ip(inside, "-netns", name)
            self.hosts[address] = ["ip", "netns", "exec", name, "setpriv", "--pdeathsig", "KILL"]

    @contextmanager
    def cut(self, links: Iterable[tuple[str, str]]) -> Iterator[None]:
        """Silently drops what the first address of each pair sends to the second."""
        rules = [f"from {sender} to {receiver} blackhole" for sender, receiver in links]
        _ip(f"rule add {rule}" for rule in rules)
        try:
            yield
        finally:
            _ip(f"rule delete {rule}" for rule in rules)


@contextmanager
def members_flags() -> Iterator[list[str]]:
    """What small nodes need in order to serve on a `Network`, which is not loopback."""
    with tempfile.NamedTemporaryFile("w") as secret:
        print(secrets.token_hex(32), file=secret, flush=True)
        yield ["--insecure", "--cluster-secret-file", secret.name, "--memory", "128MiB"]


def _ip(commands: Iterable[str], *flags: str) -> None:
    script = "".join(f"{command}\n" for command in commands)
    subprocess.run(["ip", *flags, "-batch", "-"], input=script, text=True, check=True)
