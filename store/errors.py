"""What the store refuses, in words for the user."""

from earmark.ml.errors import EarmarkError


class NotFoundError(EarmarkError):
    """There is no such recording, upload, collection or model."""


class ConflictError(EarmarkError):
    """A request that is sound, but not in the present state."""


class LabelsAtStakeError(ConflictError):
    def __init__(self, what: str, count: int) -> None:
        super().__init__(
            f"{what} carries {count:,} label{'s' * (count != 1)} that would be deleted with it. "
            "Export them first, or repeat this with force=true."
        )
        self.details = {"labels": count}


class UnavailableError(EarmarkError):
    """The file store or a watched folder is out of reach. Trying later may succeed."""


class UnknownClassError(EarmarkError):
    """A name that no class of the active model has; `suggestions` are the nearest that do."""

    def __init__(self, name: str, suggestions: list[str]) -> None:
        hint = " or ".join(f'"{suggestion}"' for suggestion in suggestions)
        advice = f"Did you mean {hint}?" if hint else "See the list of classes."
        super().__init__(f'There is no class "{name}". {advice}')
        self.details = {"suggestions": suggestions}
