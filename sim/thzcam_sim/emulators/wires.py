"""Puts an emulator on a loopback socket or a pseudo-terminal."""

import os
import select
import socket
import socketserver
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from thzcam_sim.emulators.instrument import Instrument

LOOPBACK = "127.0.0.1"
HAS_TERMINALS = sys.platform != "win32"
_POLL_S, _CHUNK_BYTES = 0.02, 65536


@contextmanager
def on_socket(instrument: Instrument) -> Iterator[int]:
    """Listen on a free port of the loopback interface, which is given."""
    connections: set[socket.socket] = set()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            connections.add(connection := self.request)
            with suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                connection.sendall(instrument.greeting())
                rest = b""
                while received := connection.recv(_CHUNK_BYTES):
                    rest = instrument.receive(rest + received, connection.sendall)
            connections.discard(connection)

    with socketserver.ThreadingTCPServer((LOOPBACK, 0), Handler) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, args=[_POLL_S], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
            for connection in connections.copy():
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def on_terminal(instrument: Instrument) -> Iterator[str]:
    """Answer on a pseudo-terminal, whose path is given."""
    assert sys.platform != "win32"
    import tty

    ours, theirs = os.openpty()  # Theirs stays open too, or a client's leaving would close it.
    tty.setraw(theirs)
    closing = Event()

    def listen() -> None:
        rest = b""
        while not closing.is_set():
            if select.select([ours], [], [], _POLL_S)[0]:
                received, rest = rest + os.read(ours, _CHUNK_BYTES), b""
                with suppress(OSError):  # A serial line cannot be dropped: the reply is just lost.
                    rest = instrument.receive(received, lambda reply: os.write(ours, reply))

    os.set_blocking(ours, False)  # Replies that nobody reads are lost.
    (listener := Thread(target=listen, daemon=True)).start()
    try:
        yield os.ttyname(theirs)
    finally:
        closing.set()
        listener.join()
        os.close(ours)
        os.close(theirs)
