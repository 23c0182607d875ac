"""libsndfile, for the files that FFmpeg refuses, such as Ogg with an odd comment header."""

from collections.abc import Iterator
from typing import BinaryIO

import soundfile

from earmark.ml.audio.source import BLOCK_SAMPLES, Block, Slice, Source, check_layout, clock_time
from earmark.ml.errors import DecodeError


class Sndfile(Source):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        with self._open() as sound:
            check_layout(sound.samplerate, sound.channels)
            self.codec = sound.subtype.lower()
            self.tags = sound.copy_metadata()

    def blocks(self, start_s: float = 0) -> Iterator[Block]:
        with self._open() as sound:
            rate = sound.samplerate
            frame = min(int(start_s * rate), sound.frames)
            try:
                if frame:
                    sound.seek(frame)
                while len(samples := sound.read(BLOCK_SAMPLES, "float32", always_2d=True)):
                    yield Block(frame / rate, samples, rate)
                    frame += len(samples)
                    self.check_pace(frame / rate)
            except soundfile.LibsndfileError:
                self.note(f"The file is damaged, and unreadable after {clock_time(frame / rate)}.")

    def _open(self) -> soundfile.SoundFile:
        try:
            return soundfile.SoundFile(Slice(self.file, 0, self.size_bytes))
        except soundfile.LibsndfileError as error:
            raise DecodeError(error.error_string) from error
