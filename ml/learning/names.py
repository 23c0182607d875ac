"""What a class may be called, and when two names are the same."""

import unicodedata

from earmark.ml.errors import EarmarkError

MAX_NAME_LENGTH = 100


class ClassNameError(EarmarkError):
    """Text that cannot be a class's name."""


def fold(name: str) -> str:
    """The form in which names are compared: `Church Bells` is `church_bells`."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > MAX_NAME_LENGTH:
        raise ClassNameError(f"A class's name has at most {MAX_NAME_LENGTH} characters.")
    if not fold(name).strip(".*") or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ClassNameError(f"{name!r} cannot be a class's name. Use a word or a few.")
    return name
