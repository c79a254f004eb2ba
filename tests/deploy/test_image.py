import json
import re
import subprocess
import sys

import pytest

from tests.support.checkout import ROOT
from tests.support.loopback import Loopback, Raw


@pytest.mark.slow
@pytest.mark.parametrize(("status", "is_healthy"), [(200, True), (503, False)])
def test_the_health_check_asks_the_service_and_never_a_proxy(stack, status, is_healthy):
    stack.callback(
        (service := Loopback(lambda asked: Raw(status if asked.path == "/healthz" else 404))).close
    )
    stack.callback((proxy := Loopback(lambda _: Raw(502 if is_healthy else 200))).close)
    command = re.search(r"HEALTHCHECK.*?CMD (\[.*?\])\n", (ROOT / "Dockerfile").read_text(), re.DOTALL)[1]
    _, *arguments = json.loads(command.replace("8000", service.url.rpartition(":")[2]))
    done = subprocess.run([sys.executable, *arguments], env={"HTTP_PROXY": proxy.url}, capture_output=True)
    assert done.returncode == (0 if is_healthy else 1)
