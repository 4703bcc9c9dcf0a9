"""A cluster of `quoit serve` processes on this machine's loopback addresses.

The binary is $QUOIT, or else target/release/quoit.
"""

import json
import os
import random
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, Self

QUOIT = Path(os.environ.get("QUOIT") or Path(__file__).parents[1] / "target/release/quoit")
CQL_PORT = 9042
HTTP_PORT = 9080
PATIENCE_SECONDS = 60
MOVE_SECONDS = 600


def wait_until(what: str, condition: Callable[[], object], seconds: int = PATIENCE_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.05)


def is_listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Secrets:
    """What `quoit secrets` makes, and how nodes and clients use it."""

    def __init__(self, directory: Path, binary: Path = QUOIT) -> None:
        subprocess.run([binary, "secrets", directory], check=True, stdout=subprocess.DEVNULL)
        self.authority = directory / "ca.crt"
        self.password_file = directory / "admin-password"
        self.password = self.password_file.read_text().removesuffix("\n")
        self.serve_flags = [
            *("--cluster-secret-file", str(directory / "cluster-secret")),
            *("--admin-password-file", str(self.password_file)),
            *("--tls-ca-cert", str(self.authority), "--tls-ca-key", str(directory / "ca.key")),
        ]
        self.client_flags = [
            *("--user", "admin", "--password-file", str(self.password_file)),
            *("--tls-ca", str(self.authority)),
        ]

    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.authority)


class Node:
    """One member, which keeps its address and its data across restarts."""

    def __init__(
        self, address: str, directory: Path, command: Sequence[str], login: Sequence[str] = ()
    ) -> None:
        self.address = address
        self._login = login
        self.data_dir = directory / "data"
        self.log = directory / "log"
        self._command = [*command, "--listen", address, "--data-dir", str(self.data_dir)]
        self._process: subprocess.Popen[bytes] | None = None
        directory.mkdir(parents=True)

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        return self._running().pid

    def require_running(self) -> None:
        """Raises, with the node's log, if it has ended."""
        self._running()

    def sstable_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.data_dir.rglob("*.sst"))

    def spawn(self) -> None:
        """Starts the process, and does not wait for it."""
        if self.is_running:
            raise RuntimeError(f"{self.address} is already running")
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def kill(self) -> None:
        """As `kill -9`. Does nothing to a node that is not running."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def stop(self) -> int:
        """Sends SIGTERM, and returns the exit status."""
        process = self._running()
        process.terminate()
        return process.wait(PATIENCE_SECONDS)

    def exit_status(self) -> int:
        """Waits for it to end by itself."""
        if self._process is None:
            raise RuntimeError(f"{self.address} was never started")
        return self._process.wait(PATIENCE_SECONDS)

    def has_been_ready(self) -> bool:
        self._running()
        return "Ready for CQL clients" in self.log.read_text()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Holds the process under SIGSTOP."""
        process = self._running()
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)

    def sees_up(self) -> set[str]:
        """The members that this node takes to be up: none, while it is starting."""
        self._running()
        command = [str(QUOIT), "admin", "status", "--json", "--host", self.address, *self._login]
        status = subprocess.run(command, capture_output=True, timeout=PATIENCE_SECONDS)
        members = json.loads(status.stdout)["nodes"] if status.returncode == 0 else []
        return {member["address"] for member in members if member["up"]}

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or not self.is_running:
            log = self.log.read_text() if self.log.exists() else ""
            raise RuntimeError(f"{self.address} is not running. Its log:\n{log}")
        return self._process


class LocalCluster:
    """Use it in `with`, which starts the nodes, and at the end kills them and deletes their data.

    `flags` go to every `quoit serve`, and `founder_flags` to all but those that are added.
    `prefix` is a command that execs its arguments, such as
    `taskset -c 0`. The data goes in a new directory under `parent`, or the system's temporary one.
    `hosts` replaces `size` and loopback: it gives each node's address, and a prefix of its own.
    `secure` gives it TLS, accounts and a cluster secret; `login` then has a client's flags.
    """

    def __init__(
        self,
        size: int = 3,
        *,
        flags: Sequence[str] = (),
        founder_flags: Sequence[str] = (),
        prefix: Sequence[str] = (),
        parent: Path | None = None,
        hosts: Mapping[str, Sequence[str]] | None = None,
        binary: Path = QUOIT,
        secure: bool = False,
    ) -> None:
        if not binary.is_file():
            raise FileNotFoundError(f"{binary} is missing: `cargo build --release`, or set QUOIT")
        self._cleanup = ExitStack()
        directory = tempfile.TemporaryDirectory(prefix="quoit-", dir=parent)
        self.directory = Path(self._cleanup.enter_context(directory))
        if hosts is None:
            claim = self._cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            subnet = _claim_subnet(claim)
            hosts = {f"{subnet}.{number}": () for number in range(1, size + 1)}
        self.addresses = list(hosts)
        self.secrets = Secrets(self.directory / "secrets", binary) if secure else None
        self.login = self.secrets.client_flags if self.secrets else []
        flags = [*flags, *(self.secrets.serve_flags if self.secrets else [])]
        self._serve = [*prefix, str(binary), "serve", *flags]
        seeds = ["--seeds", ",".join(self.addresses)] if len(self.addresses) > 1 else []
        command = [*self._serve, *seeds, *founder_flags]
        self.nodes = [
            Node(it, self.directory / it, [*hosts[it], *command], self.login) for it in hosts
        ]
        self._cleanup.callback(self.kill)

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.push(self._cleanup)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def pids(self) -> list[int]:
        return [node.pid for node in self.nodes if node.is_running]

    def start(self, *nodes: Node) -> None:
        """Starts these nodes, or all, and waits until the running ones all see one another."""
        for node in nodes or self.nodes:
            node.spawn()
        running = [node for node in self.nodes if node.is_running or node in (nodes or self.nodes)]
        addresses = {node.address for node in running}
        wait_until("the nodes meet", lambda: all(it.sees_up() >= addresses for it in running))

    def add(self, *flags: str, address: str | None = None) -> Node:
        """Starts an empty node, by default at the next address, and does not wait for it."""
        seeds = ",".join([node.address for node in self.nodes if node.is_running][:3])
        if address is None:
            address = str(max(map(IPv4Address, self.addresses)) + 1)
            self.addresses.append(address)
        directory = self.directory / f"{address}-{len(self.nodes)}"
        node = Node(address, directory, [*self._serve, "--seeds", seeds, *flags], self.login)
        self.nodes.append(node)
        node.spawn()
        return node

    def replace(self, node: Node) -> Node:
        """Kills and wipes a node, and starts an empty one with its address, and so its name."""
        node.kill()
        shutil.rmtree(node.data_dir)
        return self.add(address=node.address)

    def admin(self, *words: str) -> Any:
        """What `quoit admin --json` prints. Raises if it fails."""
        hosts = ",".join(node.address for node in self.nodes if node.is_running)
        command = [str(QUOIT), "admin", "--json", "--host", hosts, *self.login, *words]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=MOVE_SECONDS)
        return json.loads(done.stdout)

    def settle(self, *joiners: Node) -> None:
        """Waits until these nodes serve, and no move is left."""
        wait_until("they join", lambda: all(map(Node.has_been_ready, joiners)), MOVE_SECONDS)
        self.admin("wait")

    def kill(self) -> None:
        for node in self.nodes:
            node.kill()

    def restart(self) -> None:
        """Kills every node, and starts them all again."""
        self.kill()
        self.start()


def _claim_subnet(claim: socket.socket) -> str:
    """Finds a /24 that no other LocalCluster has. It is held until `claim` is closed."""
    for _ in range(100):
        subnet = f"127.{random.randrange(200, 250)}.{random.randrange(256)}"
        try:
            claim.bind((f"{subnet}.254", CQL_PORT))
        except OSError:
            continue
        return subnet
    raise OSError("cannot bind a loopback address beyond 127.0.0.1: this needs Linux")
