"""What the benchmark gives Earmark: synthesised recordings, and label files about them."""

import io
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import soundfile

from tests.support import sounds
from tests.support.pages import mp3_frames

RATE = 16_000
MP3_RATE = 22_050
KINDS = {"my_ovation": sounds.claps, "my_tune": sounds.melody, "my_hiss": sounds.noise}
SOURCE_S = 60
FILES_A_FOLDER = 100


@dataclass(frozen=True)
class Inputs:
    """One recording, and a folder of clips. Each label file has a row for each clip."""

    recording: Path
    duration_s: float
    folder: Path
    kinds: dict[str, str]  # what each clip holds, by its name

    @property
    def clip(self) -> Path:
        return self.folder / next(iter(self.kinds))

    def label_files(self) -> dict[str, bytes]:
        """Audacity's and Raven's are about the recording, and the others about the clips."""
        step_s = self.duration_s / len(self.kinds)
        spans = [(n * step_s, (n + 0.5) * step_s, "my_cue") for n in range(len(self.kinds))]
        raven = ("Selection", "Begin Time (s)", "End Time (s)", "Annotation")
        rows = [(name, 0, 1, kind) for name, kind in self.kinds.items()]
        sheet = [("file", "start", "end", "class"), *rows]
        book, excel = openpyxl.Workbook(), io.BytesIO()
        for row in sheet:
            book.active.append(row)
        book.save(excel)
        return {
            "Audacity": _table(spans, "\t"),
            "Raven": _table([raven, *((n, *span) for n, span in enumerate(spans, 1))], "\t"),
            "DCASE": _table([("filename", "onset", "offset", "event_label"), *rows], "\t"),
            "Excel": excel.getvalue(),
            "CSV": _table(sheet, ","),
        }

    def manifest(self, clips: int) -> Path:
        rows = [(f"{self.folder.name}/{name}", kind) for name, kind in self.kinds.items()]
        path = self.folder.with_name("manifest.csv")
        path.write_bytes(_table([("path", "labels"), *rows[:clips]], ","))
        return path


def minute(folder: Path, seed: int) -> bytes:
    """A minute of VBR MP3 with one piece of music, which can be joined into hours."""
    music, claps = sounds.melody(15, MP3_RATE, seed), sounds.claps(30, MP3_RATE, seed)
    samples = np.concatenate([music, claps, sounds.silence(15, MP3_RATE)])
    return mp3_frames(folder / "minute.mp3", samples, MP3_RATE)


def small(folder: Path) -> Inputs:
    kinds = _clips(folder / "clips", 1, 3)
    recording = sounds.write(folder / "20250101_060000.mp3", sounds.claps(3, MP3_RATE), MP3_RATE)
    return Inputs(recording, 3, folder / "clips", kinds)


def large(folder: Path, hours: float, files: int) -> Inputs:
    kinds = _clips(folder / "clips", files, 1)
    recording = folder / "20250101_180000.mp3"
    recording.write_bytes(minute(folder, seed=0) * round(hours * 60))
    return Inputs(recording, hours * 3600, folder / "clips", kinds)


def _clips(folder: Path, count: int, seconds: int) -> dict[str, str]:
    """Each is cut from another place, and named as a field recorder would, ten minutes apart."""
    sources = [(kind, make(SOURCE_S, RATE)) for kind, make in KINDS.items()]
    kinds, step = {}, (SOURCE_S - seconds) * RATE // count
    for number in range(count):
        kind, source = sources[number % len(sources)]
        began = datetime(2025, 2, 1) + timedelta(minutes=10 * number)
        name = f"card {number // FILES_A_FOLDER}/{began:%Y%m%d_%H%M%S}.wav"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # Given a path, libsndfile syncs each file to the disk.
        with (folder / name).open("wb") as file:
            soundfile.write(file, source[number * step :][: seconds * RATE], RATE, format="WAV")
        kinds[name] = kind
    return kinds


def _table(rows: list, separator: str) -> bytes:
    return "".join(separator.join(map(str, row)) + "\n" for row in rows).encode()
