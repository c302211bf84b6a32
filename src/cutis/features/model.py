"""The model folder: `model.json` beside the ONNX networks that it describes."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from cutis.errors import UsageError
from cutis.features.encoding import Encoding
from cutis.features.kinds import CLASS_NAME, Feature
from cutis.files import write_json
from cutis.formats import read_versioned

FORMAT = 1
MANIFEST = "model.json"
SHIPPED = Path(__file__).parent / "weights"

# A feature's name is the map of its area. Lesions may also have a map that peaks at their centres.
Output = str
Probability = Annotated[float, Field(gt=0, lt=1)]


class NetworkSpec(BaseModel):
    """One network. It maps (1, 3, height, width) to logits of (1, len(outputs), height, width)."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    file: str = Field(pattern=r"^\w[\w.-]*\.onnx$")  # A bare name, so it stays inside the folder.
    outputs: tuple[Output, ...] = Field(min_length=1)
    # For each feature to report. It applies to the map of centres where there is one.
    thresholds: dict[Annotated[Feature, Field(pattern=f"^{CLASS_NAME.pattern}$")], Probability] = Field(
        min_length=1
    )
    mm_per_px: float = Field(ge=0.02, le=2)
    encoding: Encoding = "local_log"
    stride_px: int = Field(default=32, ge=1, le=256)  # The input's sides are multiples of this.
    margin_px: int = Field(default=96, ge=0, le=512)  # How far an output pixel sees.
    tile_px: int = Field(default=768, ge=32, le=4096)  # The most that one run yields, along a side.

    @model_validator(mode="after")
    def _has_an_output_for_each_threshold(self) -> Self:
        if missing := sorted(set(self.thresholds) - set(self.outputs)):
            raise ValueError(f"there is a threshold but no output for {', '.join(missing)}")
        return self


class ModelSpec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    name: str = Field(min_length=1)
    networks: tuple[NetworkSpec, ...] = Field(min_length=1)
    credits: tuple[str, ...] = ()  # The data that the networks were trained on.
    training: dict[str, str | int | float | bool | None] = {}  # How: preset, seed, steps.

    @model_validator(mode="after")
    def _has_one_network_for_each_feature(self) -> Self:
        features = [feature for network in self.networks for feature in network.thresholds]
        if len(features) != len(set(features)):
            raise ValueError("two networks report the same feature")
        return self


def read_model(folder: Path) -> ModelSpec:
    path = folder / MANIFEST
    if not path.is_file():
        raise UsageError(f"{folder} is not a model folder: it has no {MANIFEST}")
    model = read_versioned(path, ModelSpec, FORMAT, "a model's description", "correct it, or train again")
    for network in model.networks:
        if not (folder / network.file).is_file():
            raise UsageError(f"{path} names {network.file}, which is not in the folder")
    return model


def write_model(folder: Path, model: ModelSpec) -> None:
    """Writes `model.json`. Put the networks' files in `folder` first."""
    write_json(folder / MANIFEST, model.model_dump(mode="json"))
