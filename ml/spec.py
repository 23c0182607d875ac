"""What a model is made of, as plain values. A model folder holds this as `model.json`, and one
`KEY.safetensors` file for each encoder and each run. A key is never reused for other weights."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from earmark.ml.errors import ModelError

STARTER = Path(__file__).with_name("starter")
SPEC_FILE = "model.json"
KEY_PATTERN = r"^[a-z0-9-]{1,64}$"


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True)


class Quality(Spec):
    """One class's figures on held-out recordings; precision and recall are at a score of 0.5."""

    eer: float
    average_precision: float
    precision: float
    recall: float
    positive_groups: int


class EncoderSpec(Spec):
    """The key identifies stored features: `size` float16 values for each segment."""

    key: str = Field(pattern=KEY_PATTERN)
    name: str
    size: int


class RunSpec(Spec):
    """One training run: the DNN, SVM and fusion that its detectors share."""

    key: str = Field(pattern=KEY_PATTERN)
    encoder: str


class DetectorSpec(Spec):
    """One class's score: output number `output` of a run."""

    run: str
    output: int
    description: str = ""
    aliases: tuple[str, ...] = ()
    quality: Quality | None = None


class ModelSpec(Spec):
    format: Literal[1] = 1
    encoders: tuple[EncoderSpec, ...]
    runs: tuple[RunSpec, ...]
    classes: dict[str, DetectorSpec]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        missing = {d.run for d in self.classes.values()} - {run.key for run in self.runs}
        missing |= {run.encoder for run in self.runs} - {e.key for e in self.encoders}
        if missing:
            raise ValueError(f"it uses {', '.join(sorted(missing))} without describing them")
        return self

    @property
    def weight_files(self) -> list[str]:
        keys = [encoder.key for encoder in self.encoders] + [run.key for run in self.runs]
        return [weight_file(key) for key in keys]


def weight_file(key: str) -> str:
    return f"{key}.safetensors"


def read_spec(folder: Path) -> ModelSpec:
    path = folder / SPEC_FILE
    try:
        return ModelSpec.model_validate_json(path.read_bytes())
    except OSError as error:
        raise ModelError(f"{folder} is not a model folder: {path}: {error.strerror}.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "its content"
        raise ModelError(
            f"{path} is not a model that this Earmark can read ({where}: {problem['msg']})."
        ) from error
