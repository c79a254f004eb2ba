"""What is posted to the desk."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ninefold.api.inputs import Body, example, not_blank


class HandoffRequest(Body):
    model_config = example(reason="The customer has phoned us.")
    reason: str | None = Field(None, max_length=2000)


class StaffMessage(Body):
    model_config = example(content="Hello, I have taken over. How can I help?")
    content: Annotated[str, Field(min_length=1, max_length=20_000), AfterValidator(not_blank)]
