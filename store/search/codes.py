"""Sign codes: 96 bytes for each segment, whose Hamming distance follows the angle between features.

Features are centred already. A fixed random rotation spreads each of them over all the bits."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from earmark.store.storage.features import HALF
from earmark.store.storage.files import Files, features_key

BITS = 768
WORDS = BITS // 64
WORD = np.dtype("<u8")
ROWS_AT_ONCE = 4096
SCAN_SEGMENTS = 1 << 15  # so that the scan's temporaries stay in a core's cache

Codes = NDArray[np.uint64]


def codes_key(encoder_key: str, sha256: str) -> str:
    return f"codes/v1/{encoder_key}/{sha256[:2]}/{sha256}.bits"


def sign_codes(features: NDArray[np.floating]) -> Codes:
    """From [segments, size] to [segments, WORDS]."""
    return np.packbits(rotate(features) > 0, axis=1).view(WORD)


def rotate(features: NDArray[np.floating]) -> NDArray[np.float32]:
    return features.astype(np.float32) @ _rotation(features.shape[-1])


def write_codes(files: Files, encoder_key: str, size: int, sha256: str) -> None:
    """Derive a content's codes from its stored features."""
    with files.local(features_key(encoder_key, sha256)) as path, files.draft() as draft:
        with path.open("rb") as source, draft.open("wb") as target:
            while block := source.read(ROWS_AT_ONCE * size * HALF.itemsize):
                target.write(sign_codes(np.frombuffer(block, HALF).reshape(-1, size)).data)
        files.put(codes_key(encoder_key, sha256), draft)


def read_codes(files: Files, encoder_key: str, size: int, sha256: str) -> Codes:
    """They are derived again if they are missing, as they are after a change of encoder."""
    if not files.exists(codes_key(encoder_key, sha256)):
        write_codes(files, encoder_key, size, sha256)
    with files.local(codes_key(encoder_key, sha256)) as path:
        return np.fromfile(path, WORD).reshape(-1, WORDS)


def hamming(columns: Codes, code: Codes) -> NDArray[np.uint16]:
    """The distance from one code to each of [WORDS, segments]."""
    distances = np.zeros(columns.shape[1], np.uint16)
    for start in range(0, len(distances), SCAN_SEGMENTS):
        part = slice(start, start + SCAN_SEGMENTS)
        for first in range(0, WORDS, 3):  # three counts of at most 64 fit in a byte
            a, b, c = (
                np.bitwise_count(columns[w, part] ^ code[w]) for w in range(first, first + 3)
            )
            distances[part] += a + b + c
    return distances


@cache
def _rotation(size: int) -> NDArray[np.float32]:
    # Stored codes depend on this matrix. RandomState's stream is frozen, unlike Generator's, and
    # a positive diagonal makes the decomposition unique.
    normal = np.random.RandomState(0).standard_normal((max(size, BITS), min(size, BITS)))
    q, r = np.linalg.qr(normal)
    q *= np.sign(np.diag(r))
    return np.ascontiguousarray(q if size > BITS else q.T, np.float32)
