"""The requests and answers, as the OpenAPI schema gives them."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from scoremodels.speech.scoring import SpeechScore

Row = dict[str, bool | int | float | str | None]


@dataclass(frozen=True)
class SpeechAnswer(SpeechScore):
    """What `scoremodels score --json` prints."""

    version: int = 1


class Responses(BaseModel):
    rows: list[Row] = Field(min_length=1, description="A response's features by name; null for an empty one.")


class Predictions(BaseModel):
    rows: list[Row] = Field(description="The columns that `scoremodels predict` writes, for each response.")


class Health(BaseModel):
    status: str
    backend: str | None = Field(description="The speech back end, or null where none can be installed.")
    graders: list[str]


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and what to do about it.")
