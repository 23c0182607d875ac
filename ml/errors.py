"""Errors whose messages are written for the user."""


class EarmarkError(Exception):
    """Says what happened, to which file, and what to do next."""


class DecodeError(EarmarkError):
    """A recording whose sound cannot be recovered."""


class NotAudioError(DecodeError):
    """A file that holds no sound at all, such as a PDF or a silent film."""


class ModelError(EarmarkError):
    """A model that cannot be loaded, run or trained."""
