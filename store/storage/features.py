"""What the one pass over a content's sound leaves in the file store: features and peaks."""

import numpy as np
from numpy.typing import NDArray

from earmark.ml.spec import EncoderSpec
from earmark.store.storage.files import Files, features_key, peaks_key

HALF = np.dtype("<f2")


def read_features(files: Files, encoder: EncoderSpec, sha256: str) -> NDArray[np.float16]:
    """Shape [segments, encoder.size], mapped and not loaded. May raise FileNotFoundError."""
    with files.local(features_key(encoder.key, sha256)) as path:
        return np.asarray(np.memmap(path, HALF, "r")).reshape(-1, encoder.size)


def write_features(
    files: Files, encoder_key: str, sha256: str, features: NDArray[np.floating]
) -> None:
    with files.draft() as draft:
        draft.write_bytes(np.ascontiguousarray(features, HALF).data)
        files.put(features_key(encoder_key, sha256), draft)


def read_peaks(files: Files, sha256: str) -> NDArray[np.float16]:
    with files.local(peaks_key(sha256)) as path:
        return np.fromfile(path, HALF)
