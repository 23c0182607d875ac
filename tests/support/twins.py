"""Comparing what an odd file gives with its clean twin, and building WAV files byte by byte."""

import struct
from collections import defaultdict

import numpy as np
from scipy.signal import correlate

from earmark.ml.audio.decode import Audio
from earmark.ml.audio.outline import outlining
from earmark.ml.audio.resampling import resampler
from tests.support.sounds import RATE

HEARD_RATE = 16000


def decode(path):
    audio = Audio(path, HEARD_RATE)
    return np.concatenate(list(audio)), audio.info


def outline(path):
    parts = defaultdict(bytearray)
    list(outlining(Audio(path, HEARD_RATE), HEARD_RATE, lambda part, b: parts[part].extend(b)))
    return parts


def heard(samples, rate=RATE):
    return resampler(rate, HEARD_RATE, 1).resample_chunk(samples, last=True)


def assert_twins(found, clean, *, within_s=0.002, but=(), length_within_s=0.1):
    """Each second outside the (from, to) ranges in `but` is as loud, and at the same time."""
    assert abs(len(found) - len(clean)) <= length_within_s * HEARD_RATE
    reach, compared = HEARD_RATE // 5, 0
    padded = np.pad(found, (reach, reach + HEARD_RATE))
    for second in range(len(clean) // HEARD_RATE):
        if any(start < second + 1 and second < end for start, end in but):
            continue
        expected = clean[second * HEARD_RATE :][:HEARD_RATE]
        near = padded[second * HEARD_RATE :][: HEARD_RATE + 2 * reach]
        compared += 1
        if np.abs(expected).max() < 1e-4:
            assert np.abs(near[2 * reach : -2 * reach]).max() < 1e-3, f"sound at {second} s"
            continue
        gains = correlate(near, expected, "valid") / (expected @ expected)
        late_s = (gains.argmax() - reach) / HEARD_RATE
        assert 0.8 < gains.max() < 1.2, f"gain {gains.max():.2f} at {second} s"
        assert abs(late_s) <= within_s, f"{late_s:.3f} s late at {second} s"
    assert compared


def chunk(name, body, order="<", size=None):
    stated = len(body) if size is None else size
    return name + struct.pack(f"{order}I", stated) + body + bytes(len(body) % 2)


def wav_bytes(samples, rate=RATE, *, width=2, order="<", size=None, before=b"", after=b""):
    """Integer PCM of `width` bytes, whose header gives `size` in place of the true one."""
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    wide = (samples.astype(float).ravel() * 2.0**63).astype("<i8").view(np.uint8).reshape(-1, 8)
    data = wide[:, 8 - width :] ^ (0x80 if width == 1 else 0)
    data = (data if order == "<" else data[:, ::-1]).tobytes()
    frame = channels * width
    layout = struct.pack(f"{order}HHIIHH", 1, channels, rate, rate * frame, frame, 8 * width)
    body = chunk(b"fmt ", layout, order) + before + chunk(b"data", data, order, size) + after
    return chunk(b"RIFF" if order == "<" else b"RIFX", b"WAVE" + body, order)
