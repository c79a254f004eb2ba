"""One bash that runs a page's commands block by block, so that its variables and jobs last between them."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.docs.pages import printed
from tests.support.processes import clean_environment

_DONE = "The block has ended."


class Terminal:
    def __init__(self, folder, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self._errors = folder / "terminal.log"
        with self._errors.open("w") as errors:
            self._bash = subprocess.Popen(
                ["bash", "-eo", "pipefail"],
                cwd=folder,
                env=clean_environment(PATH=path, **variables),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                start_new_session=True,
            )

    def run(self, commands):
        """Gives their output. They must succeed, and print what their comments show, if they have any."""
        print(f"{{\n{commands}\n}} </dev/null\necho '{_DONE}'", file=self._bash.stdin, flush=True)
        lines = []
        while (line := self._bash.stdout.readline()) != f"{_DONE}\n":
            assert line, f"{commands}\n{''.join(lines)}{self._errors.read_text()}"
            lines.append(line)
        if shown := printed(commands):
            assert "".join(lines).splitlines() == shown
        return "".join(lines)

    def __enter__(self):
        self.run("trap 'kill $(jobs -p)' EXIT")  # After a failure, they would keep its output open.
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._bash.pid, signal.SIGKILL)
        self._bash.communicate()
