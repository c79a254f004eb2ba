"""The commands. Each imports the server's code only when it runs, so that the clients start quickly."""

import io
import sys

import typer

from ninefold.cli import articles, chat, check, doctor, evaluate, export, replay, service, tenant
from ninefold.cli.connection import ServiceError
from ninefold.errors import RequestError, SetupError

app = typer.Typer(
    help="Tool-calling agents for many tenants.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, and so secrets
)
app.add_typer(articles.app, name="articles")
app.add_typer(tenant.app, name="tenant")
for command in (
    service.serve,
    service.demo,
    service.migrate,
    service.rebuild_reports,
    check.check,
    doctor.doctor,
    chat.chat,
    replay.replay,
    export.export,
):
    app.command()(command)
app.command("eval")(evaluate.evaluate)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale's encoding may lack a customer's letters.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        app()
    except (SetupError, RequestError, ServiceError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
