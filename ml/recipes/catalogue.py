"""Recipes by name: `kons-dnn`, or with options, `kons-dnn,width=100,scale_factors=false`."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from earmark.ml.encoders.contexts import Mfcc, Sif
from earmark.ml.encoders.kons import Kons
from earmark.ml.encoders.sai import Sai
from earmark.ml.errors import ModelError
from earmark.ml.options import Options
from earmark.ml.recipes import kons, mcloughlin
from earmark.ml.recipes.bigger import Bigger, Depth
from earmark.ml.recipes.default import Default, Scenes
from earmark.ml.recipes.papers import Paper
from earmark.ml.recipes.recipe import Recipe

# What makes each recipe, and from which parts
RECIPES: dict[str, tuple[Callable[..., Recipe], tuple[Options, ...]]] = {
    "default": (Default, (Scenes(),)),
    "kons": (Paper, (Kons(), kons.Fused())),
    "kons-dnn": (Paper, (Kons(), kons.Dnn())),
    "kons-svm": (Paper, (Kons(), kons.Svm())),
    "kons-gmm": (Paper, (Kons(), kons.Gmm())),
    "sif-dnn": (Paper, (Sif(), mcloughlin.Dnn(width=210))),
    "sif-svm": (Paper, (Sif(), mcloughlin.Svm())),
    "sai-dnn": (Paper, (Sai(), mcloughlin.Dnn(decision="vote"))),
    "sai-svm": (Paper, (Sai(), mcloughlin.Svm(decision="vote"))),
    "mfcc-dnn": (Paper, (Mfcc(), mcloughlin.Dnn(decision="vote"))),
    "mfcc-svm": (Paper, (Mfcc(), mcloughlin.Svm(decision="vote"))),
}
_OPTION = re.compile(r",\s*([\w-]+)\s*=\s*([^,/]*)")


def find_recipe(text: str) -> Recipe:
    name = _OPTION.sub("", text).strip()
    given = {key.lower().replace("-", "_"): value.strip() for key, value in _OPTION.findall(text)}
    make, parts = _named(name)
    known = [option for part in parts for option in type(part).model_fields]
    if not name.lower().startswith("sai") and "codebook" in known:
        known.remove("codebook")
    if unknown := given.keys() - set(known):
        others = f"It has {', '.join(known)}." if known else "It has none."
        raise ModelError(f"The recipe {name} has no option {min(unknown)!r}. {others}")
    return make(*(_changed(part, given) for part in parts))


def _named(name: str) -> tuple[Callable[..., Recipe], tuple[Options, ...]]:
    if (key := name.lower().replace("_", "-")) in RECIPES:
        return RECIPES[key]
    source = name[3:].strip() if key.startswith("hf:") else name
    if source and (source != name or Path(source).is_dir()):
        return partial(Bigger, source=source), (Depth(),)
    raise ModelError(
        f"There is no recipe {name!r}. Choose one of {', '.join(RECIPES)}, "
        "or name an encoder as hf:ID or hf:FOLDER."
    )


def _changed(part: Options, given: dict[str, Any]) -> Options:
    values = {key: given.get(key, value) for key, value in part.model_dump().items()}
    try:
        return part.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ModelError(f"{problem['loc'][0]}={problem['input']}: {problem['msg']}.") from error
