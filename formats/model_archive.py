"""A model folder as one zip file."""

import posixpath
import shutil
import zlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from earmark.ml.errors import ModelError
from earmark.ml.networks.weights import read_weights
from earmark.ml.spec import SPEC_FILE, ModelSpec, read_spec
from earmark.ml.training.rehearsal import rehearsal_file

MAX_BYTES = 8 << 30
MAX_SPEC_BYTES = 16 << 20


def rehearsal_files(spec: ModelSpec) -> list[str]:
    """A model scores without them, but does not learn."""
    return [rehearsal_file(encoder.key) for encoder in spec.encoders]


def write_archive(
    file: IO[bytes], spec: ModelSpec, weights: Mapping[str, AbstractContextManager[Path]]
) -> None:
    with ZipFile(file, "w") as archive:
        archive.writestr(SPEC_FILE, spec.model_dump_json(indent=2))
        for name, opening in weights.items():
            with opening as path:
                archive.write(path, name)


def read_archive(path: Path, folder: Path, require_room: Callable[[int], None]) -> ModelSpec:
    """Unpack into `folder` the description and the files that it names, and nothing else."""
    try:
        with ZipFile(path) as archive:
            specs = [name for name in archive.namelist() if posixpath.basename(name) == SPEC_FILE]
            if len(specs) != 1:
                raise ModelError(f"The zip file must hold one model folder, with its {SPEC_FILE}.")
            members = {
                posixpath.basename(member.filename): member
                for member in archive.infolist()
                if posixpath.dirname(member.filename) == posixpath.dirname(specs[0])
            }
            size_bytes = sum(member.file_size for member in members.values())
            if size_bytes > MAX_BYTES or members[SPEC_FILE].file_size > MAX_SPEC_BYTES:
                raise ModelError(f"A model can have at most {MAX_BYTES >> 30} GB.")
            require_room(size_bytes)

            def unpack(name: str) -> None:
                with archive.open(members[name]) as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)

            unpack(SPEC_FILE)
            spec = read_spec(folder)
            if missing := set(spec.weight_files) - set(members):
                raise ModelError(f"The model folder lacks {', '.join(sorted(missing))}.")
            for name in members.keys() & {*spec.weight_files, *rehearsal_files(spec)}:
                unpack(name)
                read_weights(folder / name)
            return spec
    except (BadZipFile, RuntimeError, EOFError, zlib.error) as error:
        raise ModelError(f"Send the model folder as a plain zip file ({error}).") from error
    except ModelError as error:
        raise ModelError(str(error).replace(f"{folder}/", "")) from error
