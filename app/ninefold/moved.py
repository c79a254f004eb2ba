"""Keeps the first release's import paths working, for the modules that have moved since.

A module that has only moved is the same object under both paths. One that was split, or has a new name for
something, is made when it is first imported, and holds the names of the modules that took its place.
"""

import importlib
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each old module, and the new ones, separated by spaces.
_MODULES = {
    "api.admin": "api.routes.admin",
    "api.agui": "api.protocols.agui",
    "api.agui.route": "api.protocols.agui.route",
    "api.agui.stream": "api.protocols.agui.stream",
    "api.agui.thread": "api.protocols.agui.thread",
    "api.conversations": "api.routes.conversations api.routes.replay",
    "api.inbox": "api.routes.inbox",
    "api.operations": "api.routes.operations",
    "api.outputs": "service.answers service.tenant_answers",
    "api.runs": "api.routes.runs",
    "api.sse": "api.protocols.sse",
    "api.static": "api.web.console_files",
    "api.tenant": "api.routes.tenant",
    "api.wire": "api.json_body",
    "cli.client": "cli.connection cli.terminal",
    "provider": "providers",
    "provider.client": "providers.client providers.protocol",
    "provider.faults": "providers.faults",
    "provider.reply": "providers.reply",
    "provider.sdk": "providers.sdk",
    "provider.stream": "providers.stream",
    "runs": "engine",
    "runs.asking": "engine.model_call prompt.builder",
    "runs.calls": "engine.tool_calls",
    "runs.driver": "engine.driver",
    "runs.events": "service.events",
    "runs.feed": "engine.feed",
    "runs.following": "service.subscription",
    "runs.guards": "engine.guards engine.preparation",
    "runs.owned": "engine.leased_run",
    "runs.posting": "service.new_runs",
    "runs.replica": "engine.worker",
    "runs.reports": "engine.instrumentation engine.zero_series",
    "runs.resources": "engine.resources",
    "runs.service": "service.commands",
    "runs.spans": "engine.spans",
    "runs.stats": "service.stats",
    "runs.views": "service.views service.run_details",
    "store.batches": "store.db.batches",
    "store.database": "store.db.database",
    "store.effects": "store.conversations.unknown_outcomes",
    "store.journal": "store.runs.journal",
    "store.leases": "store.runs.leases",
    "store.openings": "store.runs.run_starts",
    "store.quotas": "store.tenants.quotas",
    "store.retention": "store.conversations.retention",
    "store.rows": "store.conversations.rows store.runs.leases",
    "store.schema": "store.db.schema",
    "store.snapshots": "store.conversations.snapshots",
    "store.standing": "store.runs.write_permissions",
    "store.usage": "store.tenants.tallies store.tenants.usage",
    "tools.remote.sessions": "tools.remote.mcp_sessions tools.remote.mcp_transports",
    "transcript": "domain",
    "transcript.entries": "domain.entries",
    "transcript.history": "domain.history",
    "transcript.jsontext": "domain.jsontext",
    "transcript.messages": "domain.messages",
    "transcript.outgoing": "prompt.outgoing domain.entries",
    "transcript.request": "prompt.snapshot domain.tool_choice",
}
# Each old name, and the new one. A class or function that has also changed is not listed.
_NAMES = {
    "Effects": "UnknownOutcomes",
    "MAX_CALLS": "MAX_CALLS_IN_A_MESSAGE",
    "Openings": "RunStarts",
    "Outrun": "WriteConflict",
    "Provider": "HttpProvider",
    "RECEIPT_SECONDS": "IDEMPOTENCY_SECONDS",
    "Receipt": "IdempotencyRecord",
    "Replica": "Worker",
    "Standing": "WritePermissions",
    "Standings": "WritePermissionReader",
}


class _Importer(Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "ninefold" or old not in _MODULES:
            return None
        return ModuleSpec(name, self, is_package=any(each.startswith(f"{old}.") for each in _MODULES))

    def exec_module(self, module: ModuleType) -> None:
        paths = _MODULES[module.__name__.partition(".")[2]].split()
        successors = [importlib.import_module(f"ninefold.{path}") for path in paths]
        names = {name: each for successor in successors for name, each in vars(successor).items()}
        renamed = {old: names[new] for old, new in _NAMES.items() if new in names}
        if len(successors) == 1 and not renamed and not hasattr(module, "__path__"):
            sys.modules[module.__name__] = successors[0]
        else:
            vars(module).update({name: each for name, each in names.items() if not name.startswith("__")})
            vars(module).update(renamed)


def install() -> None:
    sys.meta_path.append(_Importer())
