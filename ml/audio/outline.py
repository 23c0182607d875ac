"""What pages draw a whole recording from: its waveform's peaks and its coarse spectrogram."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import numpy as np

from earmark.ml.audio import spectrum
from earmark.ml.audio.source import Samples
from earmark.ml.segments import PEAKS_PER_S

STEP_S = 20

Part = Literal["peaks", "overview"]
Keep = Callable[[Part, bytes], None]


def outlining(chunks: Iterable[Samples], rate: int, keep: Keep) -> Iterator[Samples]:
    """Passes the chunks on, and hands `keep` the two parts piece by piece.

    Peaks are little-endian float16. The overview is [columns, OVERVIEW_BANDS] levels, and only a
    recording that is longer than DETAIL_S has one."""
    waiting: list[Samples] = []
    count = done = 0
    held = b""
    for chunk in chunks:
        waiting.append(chunk)
        count += len(chunk)
        if whole := (count - done) // (STEP_S * rate) * STEP_S * rate:
            sound, rest = np.split(np.concatenate(waiting), [whole])
            keep("peaks", _peaks(sound, rate))
            waiting, done, held = [rest], done + whole, held + _overview(sound, rate)
            if count > spectrum.DETAIL_S * rate:
                keep("overview", held)
                held = b""
        yield chunk
    sound = np.concatenate([np.empty(0, np.float32), *waiting])
    keep("peaks", _peaks(sound, rate))
    if count > spectrum.DETAIL_S * rate:
        padded = np.pad(sound, (0, int(spectrum.OVERVIEW_COLUMN_S * rate)))
        keep("overview", held + _overview(padded, rate))


def _peaks(sound: Samples, rate: int) -> bytes:
    found = np.maximum.reduceat(np.abs(sound), np.arange(0, len(sound), rate // PEAKS_PER_S))
    return np.minimum(found, 1).astype("<f2").tobytes()


def _overview(sound: Samples, rate: int) -> bytes:
    step, frames = spectrum.OVERVIEW_COLUMN_S * rate, spectrum.OVERVIEW_FRAMES
    centres = (np.arange(int(len(sound) / step) * frames) + 0.5) * step / frames
    found = spectrum.levels(sound, rate, centres.reshape(-1, frames), spectrum.OVERVIEW_BANDS)
    return found.tobytes()
