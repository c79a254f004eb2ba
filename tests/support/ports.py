"""Ports for servers that are told where to listen, and for addresses where nobody does.

A port that the system chose could go to another process before the server binds it. So these lie below the
range that the system chooses from, and each process has a block of its own.
"""

import itertools
import socket
from contextlib import suppress

_BLOCK = 200


def _ports():
    for first in range(20_000, 32_000, _BLOCK):
        # Listening on the first port claims the block for as long as this process lives.
        with suppress(OSError), socket.create_server(("127.0.0.1", first)):
            for port in itertools.cycle(range(first + 1, first + _BLOCK)):
                with suppress(OSError):
                    socket.create_server(("127.0.0.1", port)).close()
                    yield port


_own = _ports()


def free_port():
    return next(_own)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
