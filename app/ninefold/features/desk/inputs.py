"""What is posted to the desk."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ninefold.api.inputs import Body, Name, PageQuery, example, not_blank
from ninefold.features.desk.store.waiting import Whose

_After = Annotated[Name | None, Field(description="The id of the last message that the sender saw")]


class DeskQuery(PageQuery):
    assignee: Whose | None = None


class HandoffRequest(Body):
    model_config = example(reason="The customer has phoned us.")
    reason: str | None = Field(None, max_length=2000)


class StaffMessage(Body):
    model_config = example(content="Hello, I have taken over. How can I help?")
    content: Annotated[str, Field(min_length=1, max_length=20_000), AfterValidator(not_blank)]
    # Under the name `by` it would count even when it is absent, and hide a duplicate from before an upgrade.
    sender: Name | None = Field(None, alias="by")
    after: _After = None


class Assign(Body):
    model_config = example(to="me")
    to: Name | None = Field(description="`me`, a colleague's id, or null for nobody")


class Note(Body):
    model_config = example(content="She has phoned twice. The warehouse is looking for the parcel.")
    content: Annotated[str, Field(min_length=1, max_length=5000), AfterValidator(not_blank)]
    by: Name | None = None


class Release(Body):
    model_config = example()
    after: _After = None


class Close(Release):
    model_config = example(outcome="handed_off", topic="delivery")
    outcome: Literal["confirmed", "assumed", "handed_off", "unresolved"] | None = None
    topic: Annotated[str, Field(min_length=1, max_length=100), AfterValidator(not_blank)] | None = None
