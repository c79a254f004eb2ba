"""`python -m benchmarks.profile` prints where the server's time goes. It needs py-spy on the PATH."""

import signal
import subprocess
from collections import Counter

from benchmarks.comparison import BURST
from benchmarks.load import drive, turns
from benchmarks.report import table
from benchmarks.stage import Stage

BURSTS = 10
# A sample belongs to its innermost frame that is in one of these. Other libraries count for their caller.
PARTS = {
    "Logs and metrics": ("/ninefold/telemetry/", "/structlog/", "/prometheus_client/", "/opentelemetry/"),
    "JSON": ("/json/",),
    "Ninefold": ("/app/ninefold/",),
    "SQLAlchemy and asyncpg": ("/sqlalchemy/", "/asyncpg/"),
    "aiohttp, calling the model": ("/aiohttp/", "/yarl/", "/multidict/"),
    "FastAPI, Starlette, Pydantic and uvicorn": ("/fastapi/", "/starlette/", "/pydantic", "/uvicorn/"),
    "The event loop": ("/asyncio/",),
}


def part_of(stack: str) -> str:
    for frame in reversed(stack.split(";")):
        for part, paths in PARTS.items():
            if any(path in frame for path in paths):
                return part
    return "The rest"


def record() -> list[str]:
    """Each line is a stack, and how often it was seen."""
    with Stage() as stage:
        server, samples = stage.ninefold(), stage.folder / "samples.txt"
        drive(server, turns(), 100, 32)
        options = ["--gil", "--nonblocking", "--full-filenames", "--format=raw", f"--output={samples}"]
        command = ["py-spy", "record", *options, f"--pid={server.process.pid}"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as spy:
            try:
                for _ in range(BURSTS):
                    drive(server, turns(BURST.model_seconds), BURST.count, BURST.clients)
            finally:
                spy.send_signal(signal.SIGINT)
        return samples.read_text().splitlines()


def main() -> None:
    parts: Counter[str] = Counter()
    for line in record():
        stack, _, count = line.rpartition(" ")
        parts[part_of(stack)] += int(count)
    print(
        table(
            ["Code", "Share"], [[part, f"{count / parts.total():.0%}"] for part, count in parts.most_common()]
        )
    )


if __name__ == "__main__":
    main()
