"""The real service on a real socket, in a thread, where tests can see its tools."""

import asyncio
import io
import json
import socket
import threading
from concurrent.futures import Future

from ninefold import main
from ninefold.agents.config import Config
from ninefold.assembly import open_service
from ninefold.settings import Settings
from tests.support.checkout import ROOT
from tests.support.client import ADMIN_KEY, TOKEN_SECRET

PROVIDER_KEY = "the-provider-key-of-the-tests"


class InThread:
    def __init__(self, config, database_url, settings=None, environment=None, folder=ROOT):
        given = {"admin_key": ADMIN_KEY, "token_secret": TOKEN_SECRET} | (settings or {})
        self.settings = Settings(database_url=database_url, **given)
        self._log, started = io.StringIO(), Future()
        listener = main.listen("127.0.0.1", 0)
        # uvloop sets this in a real server. Without it, each answer on a kept connection waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        environment = {"PROVIDER_KEY": PROVIDER_KEY} | (environment or {})

        async def run():
            try:
                loaded = Config.model_validate(config)
                async with open_service(self.settings, loaded, folder, environment, self._log) as service:
                    self.service = service
                    self.uvicorn = main.Server(service, self.settings.cors_origins)
                    started.set_result(None)
                    await self.uvicorn.serve([listener])
            except Exception as error:
                listener.close()
                started.set_exception(error)

        self._thread = threading.Thread(target=asyncio.run, args=[run()], daemon=True)
        self._thread.start()
        started.result(60)

    def logs(self, event=None):
        lines = map(json.loads, self._log.getvalue().splitlines())
        return [line for line in lines if event in (None, line["event"])]

    def stop(self):
        self.uvicorn.should_exit = True
        self._thread.join(60)
        assert not self._thread.is_alive(), "the service did not stop"
