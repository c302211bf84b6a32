"""The response schemas for OpenAPI. The library builds the responses, and a test checks that they match."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from cutis.analysis.result import Lesion, Withheld
from cutis.scores.score import NoScore, Score
from cutis.simulation.prepare import Refusal
from cutis.simulation.result import Change

MASKS: Any = Field({}, description="On request: a PNG of the photo's size for each, in base64.")


class Answer(BaseModel):
    model_config = ConfigDict(extra="allow")
    format: int = Field(alias="schema")


class Health(Answer):
    status: Literal["ok"]
    version: str
    max_upload_bytes: int


class Problem(Answer):
    status: Literal["refused", "error"] = Field(description="A photo is refused; anything else is an error.")
    code: str
    reason: str = Field(description="One line that says what to do.")
    field: str | None = Field(None, description="The field that held the refused photo.")


class PhotoAnswer(Answer):
    status: Literal["ok"]
    photo: str = Field(description="The uploaded file's name.")
    width: int = Field(description="Of the upright photo, in whose pixels all coordinates are.")
    height: int


class Analysed(PhotoAnswer):
    mm_per_px: float | None
    scores: dict[str, Score] = Field(description="From 0 to 100 for each concern; higher is better.")
    scores_withheld: dict[str, NoScore]
    regions: dict[str, dict[str, float]] = Field(description="Each region's measures, by name.")
    withheld: list[Withheld]
    lesions: dict[str, list[Lesion]]
    views: list[dict[str, Any]] = Field([], description="For a visit: each photo that was used.")
    left_out: list[dict[str, Any]] = Field([], description="For a visit: each that was not, with the reason.")
    masks: dict[str, str] = MASKS


class Simulated(PhotoAnswer):
    changes: dict[str, Change]
    refused: dict[str, Refusal]
    picture: str = Field(description="The simulated photo: a PNG, in base64.")


class Appraised(PhotoAnswer):
    severity: float = Field(description="Higher is more anomalous.")
    normality: float
    masks: dict[str, str] = MASKS
    before: "Appraised | None" = Field(None, description="With `after`: the earlier photo's own result.")


PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "A field is missing, unknown or wrong.",
        401: "The server has a token, and the request lacks it.",
        403: "The request comes from a site that --allow-origin does not name.",
        413: "The upload is over the limit.",
        422: "The photo is refused.",
        503: "The queue is full. Retry-After says how many seconds to wait.",
    }.items()
}


def describe_token(openapi: dict[str, Any]) -> None:
    openapi["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    openapi["security"] = [{"token": []}]
