"""The settings of a part of a recipe."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Its fields are the options that a user may write after a recipe's name."""

    model_config = ConfigDict(frozen=True, extra="forbid")
