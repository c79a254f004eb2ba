"""Stops a start whose configuration has renamed a cap or a write without `was`, and would forget its guards.

It looks like a rename if a name has left the configuration while something is still stored under it, and a
name has come that no replica has started with. A guard that was only removed stops nothing.
"""

from collections.abc import Collection, Mapping

from ninefold.agents.agent import Agent, all_caps
from ninefold.agents.caps import Cap
from ninefold.agents.renames import may_be_renamed, undeclared_rename
from ninefold.errors import SetupError
from ninefold.store.db.database import Database
from ninefold.store.runs.guard_names import GuardNames
from ninefold.tools.definition import Tool


async def require_guards_kept(database: Database, agents: Collection[Agent]) -> None:
    store = GuardNames(database)
    tools = [tool for agent in agents for tool in agent.tools.values()]
    caps = all_caps(agents)
    cap_names = {each for name, cap in caps.items() for each in cap.names(name)}
    if caps:
        _require_maxima_kept(await store.own_maxima(), caps, cap_names)
    writes = {f"tools.{tool.name}": tool for tool in tools if not tool.is_read}
    if not (unseen := {*writes, *(f"caps.{name}" for name in caps)} - await store.seen()):
        return
    live = await store.live()
    known = {f"caps.{name}" for name in cap_names} | {
        f"tools.{name}" for tool in tools for name in tool.names
    }
    new = unseen - live
    for kind, _, old_name in (each.partition(".") for each in sorted(live - known)):
        if kind == "tools":
            await _require_no_new_name(store, old_name, [tool for key, tool in writes.items() if key in new])
        elif names := [name for name, cap in caps.items() if f"caps.{name}" in new and cap.was is None]:
            raise _undeclared(names, old_name, "under which writes are still counted")
    await store.add_seen(unseen)


def _require_maxima_kept(
    maxima: Mapping[str, Collection[str]], caps: Mapping[str, Cap], known: Collection[str]
) -> None:
    for tenant, own in maxima.items():
        names = [name for name, cap in caps.items() if cap.was is None and name not in own]
        for old_name in (each for each in own if names and each not in known):
            raise _undeclared(names, old_name, f"for which the tenant {tenant} has a maximum of its own")


async def _require_no_new_name(store: GuardNames, old_name: str, new_tools: list[Tool]) -> None:
    then = await store.snapshots_with(old_name)
    for tool in (each for each in new_tools if each.options.was is None):
        # It is another tool if the two were once offered side by side.
        if any(each.definition_of(tool.name) for each in then):
            continue
        olds = filter(None, (each.definition_of(old_name) for each in then))
        if tool.source_name == old_name or any(
            may_be_renamed(old, tool.definition["function"]) for old in olds
        ):
            raise undeclared_rename(tool, old_name, "which still has a repeat window or an unknown outcome")


def _undeclared(names: list[str], old_name: str, which: str) -> SetupError:
    tables = " or ".join(f"caps.{name}" for name in names)
    return SetupError(
        f"{tables}: may be a new name for the cap {old_name}, {which}. "
        f'If so, write was = ["{old_name}"] in its table. If it is another cap, write was = [].'
    )
