"""Stops a start whose configuration has renamed a cap or a write without `was`, and would forget its guards.

It looks like a rename if a name has left the configuration while something is still stored under it, and
either a name has come that no replica has started with, or a `was` for it has gone. A guard that was only
removed stops nothing.
"""

from collections.abc import Collection

from ninefold.agents.agent import Agent, all_caps
from ninefold.agents.caps import Cap
from ninefold.agents.renames import may_be_renamed, parameters_in_common, undeclared_rename
from ninefold.store.db.database import Database
from ninefold.store.runs.guard_names import GuardNames
from ninefold.tools.definition import Options, Tool


async def require_guards_kept(database: Database, agents: Collection[Agent]) -> None:
    store, tools = GuardNames(database), [tool for agent in agents for tool in agent.tools.values()]
    writes = {f"tools.{tool.name}": tool for tool in tools if not tool.is_read}
    caps = all_caps(agents)
    guards: dict[str, Cap | Options] = {f"caps.{name}": cap for name, cap in caps.items()}
    guards |= {key: tool.options for key, tool in writes.items()}
    renames = {f"{key} was {old_name}" for key, guard in guards.items() for old_name in guard.was}
    seen = await store.seen() if guards else set()
    unseen = {*guards, *renames} - seen
    if not (unseen or any(" was " in each for each in seen - renames)):
        return
    live = await store.live()
    known = {*guards, *(f"tools.{name}" for tool in tools for name in tool.names)}
    known |= {f"caps.{name}" for cap in caps.values() for name in cap.was}
    for kind, _, old_name in (each.partition(".") for each in sorted(live - known)):
        for key, guard in guards.items():
            if not key.startswith(kind) or old_name in guard.was_not:
                continue
            tool, is_new = writes.get(key), key in unseen - live
            if f"{key} was {old_name}" in seen or (
                is_new and (not tool or await _is_like(store, old_name, tool))
            ):
                raise undeclared_rename(
                    tool.table if tool else key,
                    old_name,
                    "under which a count, a tenant's own maximum or an unknown outcome is still stored",
                )
    if unseen:
        await store.add_seen(unseen)


async def _is_like(store: GuardNames, old_name: str, tool: Tool) -> bool:
    then, new = await store.snapshots_with(old_name), tool.definition["function"]
    if any(each.definition_of(tool.name) for each in then):
        return False  # The two were once offered side by side.
    olds = filter(None, (each.definition_of(old_name) for each in then))
    return tool.source_name == old_name or any(
        may_be_renamed(old, new) or parameters_in_common(old, new) for old in olds
    )
