"""What a file's name promises. Decoding itself goes by the content alone."""

from pathlib import PurePosixPath

from earmark.ml.errors import DecodeError, NotAudioError

_SUFFIXES = """
    3g2 3gp aac ac3 aif aifc aiff amr ape asf au avi bwf caf dff dsf dss dts dv eac3 flac flv m2ts
    m4a m4b m4v mka mkv mov mp2 mp3 mp4 mpc mpeg mpg mts mxf oga ogg ogv opus ra rf64 rm shn snd sph
    spx tak ts tta vob voc w64 wav wave webm wma wmv wv
"""
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())


class UnknownFormatError(NotAudioError):
    """Content in no format that we read: a document, or a recording damaged past recognition."""


def has_media_suffix(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in MEDIA_SUFFIXES


def is_fault(error: DecodeError, name: str) -> bool:
    """Whether a file should have had sound, and so has failed rather than been skipped."""
    if isinstance(error, UnknownFormatError):
        return has_media_suffix(name)
    return not isinstance(error, NotAudioError)
