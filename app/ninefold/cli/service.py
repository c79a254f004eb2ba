"""The commands that run the service or migrate its database."""

import asyncio
import ipaddress
import os
import secrets
import sys
import threading
from collections.abc import Coroutine
from typing import Annotated, Any

import typer
from uvicorn.loops.auto import auto_loop_factory

from ninefold.cli.options import ConfigOption
from ninefold.settings import read_settings

Port = Annotated[int, typer.Option(min=0, max=65535)]


def serve(
    config: ConfigOption = None,
    host: str = "127.0.0.1",
    port: Port = 8000,
    migrate: Annotated[bool, typer.Option(help="Migrate the database first.")] = True,
    root_path: Annotated[
        str | None, typer.Option(help="The prefix that a proxy takes off. By default NINEFOLD_ROOT_PATH.")
    ] = None,
) -> None:
    """Serve the agents of a configuration. One process is one replica."""
    from ninefold import assembly, main
    from ninefold.agents.config import read_config

    settings = read_settings() if root_path is None else read_settings(root_path=root_path)
    path = config or settings.config
    loaded, listener = read_config(path), main.listen(host, port)

    async def run() -> None:
        opening = assembly.open_service(
            settings, loaded, path.parent, os.environ, sys.stderr, may_migrate=migrate
        )
        async with opening as service:
            await main.serve(service, settings, listener)

    _run_server(run())


def demo(host: str = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the sample shop, and print its keys and a first request."""
    from ninefold import assembly, main
    from ninefold.demo import page, setup

    settings, listener = read_settings(), main.listen(host, port)
    settings.token_secret = settings.token_secret or secrets.token_urlsafe(32)
    shown_host = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{shown_host}:{listener.getsockname()[1]}"
    is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback

    async def run() -> None:
        async with (
            setup.demo_config(os.environ) as config,
            assembly.open_service(settings, config, setup.FOLDER, os.environ, sys.stderr) as service,
        ):
            keys = await setup.add_tenants(service.gate.tenants)
            if "ninefold.features.knowledge" in sys.modules:  # The demo also runs without that feature.
                from ninefold.demo.help_centre import add_articles

                await add_articles(service.resources)
            has_site = is_local or "scripted" in config.providers
            print(setup.welcome(config, url, keys, has_site=has_site), flush=True)
            await main.serve(
                service, settings, listener, page.shop_site(service.gate, keys["acme"]) if has_site else None
            )

    _run_server(run())


def migrate() -> None:
    """Bring the database up to date."""
    from ninefold.store import migrate
    from ninefold.store.db.urls import parse_url

    asyncio.run(migrate.migrate(parse_url(read_settings().database_url)))
    print("The database is up to date.")


def rebuild_reports() -> None:
    """Empty the tables behind reports, outcomes and search. Replicas fill them again from the logs."""
    from ninefold.store import migrate
    from ninefold.store.db.urls import parse_url
    from ninefold.store.reports.reader import empty_tables

    url = parse_url(read_settings().database_url)
    asyncio.run(migrate.require_current(url))
    asyncio.run(migrate.on_connection(url, empty_tables))
    print("The tables are empty. A running replica fills them in the background.")


def _run_server(server: Coroutine[Any, Any, None]) -> None:
    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        runner.run(server)
    exit_if_a_tool_is_stuck(0)


def exit_if_a_tool_is_stuck(status: int) -> None:
    """Python would wait for ever for the thread of a tool that timed out long ago."""
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join(1)
            if thread.is_alive():
                os._exit(status)
