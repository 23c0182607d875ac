"""The peer: Google's TFLite build of YAMNet, run every 0.48 s and averaged over each segment."""

import csv

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from earmark.ml.segments import segment_bounds
from tests.support.programmes import SHARED

RATE = 16_000
FRAME = 15_600
HOP = 7_680
EMBEDDING_TENSOR = "tower0/network/layer28/reduce_mean"
THEIR_NAMES = {
    "applause": ["Applause", "Clapping"],
    "crowd": ["Crowd", "Cheering", "Chatter", "Hubbub, speech noise, speech babble"],
    "traffic": [
        "Traffic noise, roadway noise",
        "Motor vehicle (road)",
        "Car passing by",
        "Car",
        "Vehicle",
    ],
    "music": ["Music"],
    "speech": ["Speech"],
    "laughter": ["Laughter"],
}


class Yamnet:
    """With `embeds`, it gives its 1,024-value embedding instead of its 521 scores, more slowly."""

    def __init__(self, *, embeds=False):
        self.interpreter = Interpreter(
            str(SHARED / "peers/yamnet.tflite"),
            num_threads=1,
            experimental_preserve_all_tensors=embeds,
        )
        self.interpreter.allocate_tensors()
        self.input = self.interpreter.get_input_details()[0]["index"]
        tensors = {tensor["name"]: tensor for tensor in self.interpreter.get_tensor_details()}
        self.output = (
            tensors[EMBEDDING_TENSOR] if embeds else self.interpreter.get_output_details()[0]
        )
        with (SHARED / "peers/yamnet_class_map.csv").open() as file:
            self.columns = {row["display_name"]: int(row["index"]) for row in csv.DictReader(file)}

    def _frame(self, samples):
        self.interpreter.set_tensor(self.input, samples)
        self.interpreter.invoke()
        return self.interpreter.get_tensor(self.output["index"]).ravel()

    def segments(self, chunks):
        """(segments, values) for a recording's 16 kHz samples."""
        frames, pending, count = [], np.empty(0, np.float32), 0
        for chunk in chunks:
            pending, count = np.concatenate([pending, chunk]), count + len(chunk)
            while len(pending) >= FRAME:
                frames.append(self._frame(pending[:FRAME]))
                pending = pending[HOP:]
        frames = np.array(frames or [self._frame(np.pad(pending, (0, FRAME - len(pending))))], "f4")
        starts, ends = (seconds * RATE for seconds in segment_bounds(count / RATE))
        firsts = np.minimum(np.ceil(starts / HOP).astype(int), len(frames) - 1)
        lasts = np.maximum(firsts, ((ends - FRAME) // HOP).astype(int))
        return np.stack([frames[a : b + 1].mean(0) for a, b in zip(firsts, lasts, strict=True)])

    def scores(self, chunks):
        """A track for each of our headline classes."""
        tracks = self.segments(chunks)
        return {
            ours: tracks[:, [self.columns[name] for name in theirs]].max(1)
            for ours, theirs in THEIR_NAMES.items()
        }
