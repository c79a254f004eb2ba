"""What a replay is asked for with."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ninefold.api.inputs import Body, Name, Names, TenantText, example
from ninefold.prompt.template import check_template


def _as_template(text: str) -> str:
    check_template(text)
    return text


class ReplayRequest(Body):
    model_config = example(mode="verify")
    mode: Literal["verify", "rerun", "rules", "checks"] = "verify"
    agent: Name | None = None
    model: Name | None = None
    instructions: str | None = Field(None, description="Sent as they are")
    instructions_template: Annotated[str, AfterValidator(_as_template)] | None = None
    tenant_instructions: TenantText | None = Field(
        None, description="A draft, in place of the newest version"
    )
    judge: bool = Field(False, description="Have a model compare the replies whose words have changed")
    judge_model: Name | None = Field(None, description="By default the agent's own; it implies `judge`")
    ignore_arguments: Names = Field([], max_length=100, description="Each is `TOOL.NAME`")

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if None not in (self.instructions, self.instructions_template):
            raise ValueError("give instructions or instructions_template, not both")
        return self
