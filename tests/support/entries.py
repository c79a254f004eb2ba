"""Short ways to write entries, for tests that need no service. `log` gives each its seq and its time."""

import json
from dataclasses import replace

from ninefold.domain import entries
from ninefold.domain.actor import Actor
from ninefold.domain.state import fold
from tests.support.model import call, calls, says, user

REQUEST = entries.StepRequest(
    entries.Recipient("mistral", "mistral"), "small", "snapshot", None, "auto", 0, (), 2, "hash", {}, 0
)


def log(*made):
    """One second passes between each entry and the next."""
    return [replace(each, seq=seq, at=float(seq)) for seq, each in enumerate(made)]


def state_of(*made):
    return fold(log(*made))


def started(**fields):
    return entries.RunStarted(0, 0, run_id="run", **fields)


def said(text="Hello"):
    return entries.UserMessage(0, 0, json.dumps(user(text)))


def step(call_count=0, *, fault=None, tokens=0, **request):
    message = calls(*[call("refund") for _ in range(call_count)]) if call_count else says("Done.")
    usage, request = entries.Tokens(tokens), REQUEST._replace(**request)
    return entries.Step(0, 0, json.dumps(message), request=request, usage=usage, seconds=1, fault=fault)


def call_started(position=0):
    return entries.CallStarted(0, 0, position=position, tool="refund", effect="write")


def result(position=0, outcome="ok", **fields):
    return entries.CallResult(0, 0, "{}", position=position, tool="refund", outcome=outcome, **fields)


def asked(position=0):
    return entries.ApprovalRequested(
        0, 0, position=position, tool="refund", arguments={}, fingerprint="f", approver="staff", expires_at=9
    )


def decided(request_seq, approve=True):
    return entries.ApprovalDecided(0, 0, request_seq=request_seq, approve=approve)


def recovered(crashed=True):
    return entries.RunRecovered(0, 0, crashed=crashed)


def ended(status="completed", **fields):
    return entries.RunEnded(0, 0, status=status, steps=1, **fields)


def handed_off(**fields):
    return entries.HandoffStarted(0, 0, cause="staff", **fields)


def staff_said():
    return entries.StaffMessage(0, 0, json.dumps(says("Hello")), message_id="m", actor=Actor("k"))


def released():
    return entries.HandoffEnded(0, 0, actor=Actor("k"))


TURN = (started(), said())
