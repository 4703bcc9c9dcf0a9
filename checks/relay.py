"""A mapped port, as a container runtime makes one."""

import selectors
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread


@contextmanager
def relay(to: tuple[str, int], host: str = "127.0.0.1") -> Iterator[int]:
    """Gives a port of `host` that leads there."""

    class Handler(BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError), socket.create_connection(to) as far:
                _pass_on(self.request, far)

    with ThreadingTCPServer((host, 0), Handler) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _pass_on(near: socket.socket, far: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        for source, sink in [(near, far), (far, near)]:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            selector.register(source, selectors.EVENT_READ, (source, sink))
        while True:
            for key, _ in selector.select():
                source, sink = key.data
                if not (data := source.recv(1 << 16)):
                    return
                sink.sendall(data)
