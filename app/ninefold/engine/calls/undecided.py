"""The entries that end the wait for an approval which nobody has decided."""

from ninefold import clock
from ninefold.domain.entries import ApprovalDecided, ApprovalRequested, ApprovalSetAside
from ninefold.texts import words


def setting_aside(request: ApprovalRequested, seq: int) -> ApprovalSetAside:
    return ApprovalSetAside(
        seq, clock.now(), request_seq=request.seq, approver=request.approver, expires_at=request.expires_at
    )


def expiry_of(request: ApprovalRequested, seq: int) -> ApprovalDecided:
    reason = words(request.locale)["nobody_answered"]
    return ApprovalDecided(
        seq, clock.now(), request_seq=request.seq, approve=False, reason=reason, expired=True
    )


def refusal_by_message(request: ApprovalRequested, seq: int) -> ApprovalDecided:
    return ApprovalDecided(seq, clock.now(), request_seq=request.seq, approve=False, by_message=True)
