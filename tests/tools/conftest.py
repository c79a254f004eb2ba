import pytest

from tests.support.loopback import Loopback, Raw


@pytest.fixture
def upstream(stack):
    def answer(request):
        server.seen.append((request.command, request.path, request.headers, request.body.decode()))
        return server.script.pop(0) if server.script else Raw(200, {"status": "fine"})

    server = Loopback(answer)
    server.seen, server.script = [], []
    stack.callback(server.close)
    return server
