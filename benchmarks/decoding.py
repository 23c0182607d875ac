"""CPU time to decode each codec to 16 kHz mono, and to unpack each kind of archive."""

import argparse
import tarfile
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import py7zr
import soundfile

from earmark.formats.archives import members
from earmark.ml.audio.clips import read_range
from earmark.ml.audio.decode import Audio
from tests.support.sounds import RATE, melody, noise, write, write_video, write_zip

CLIP_S = 5


def write_vorbis(path, samples):
    with soundfile.SoundFile(path, "w", RATE, 2, format="OGG") as file:
        for second in np.array_split(samples, len(samples) // RATE):
            file.write(second)


WRITERS = {
    "WAV, 16 bits": ("wav", write),
    "WAV, 24 bits": ("wav", partial(write, codec="pcm_s24le")),
    "WAV, float": ("wav", partial(write, codec="pcm_f32le")),
    "AIFF": ("aiff", write),
    "FLAC": ("flac", write),
    "MP3, 128 kbit/s": ("mp3", write),
    "MP3, VBR": ("mp3", partial(write, vbr=True)),
    "AAC": ("m4a", write),
    "Vorbis": ("ogg", write_vorbis),
    "Opus": ("opus", write),
    "MP4 video": ("mp4", write_video),
}


def stereo(seconds):
    return np.stack([melody(seconds, seed=n) + noise(seconds, seed=n) / 5 for n in (0, 1)], 1)


def cpu_ms(work, *arguments):
    """The median of three runs."""
    spent = []
    for _ in range(3):
        began = time.process_time()
        work(*arguments)
        spent.append(time.process_time() - began)
    return 1000 * np.median(spent)


def decode(path):
    audio = Audio(path, 16000)
    for _ in audio:
        pass
    return audio.info


def unpack(path):
    for member in members(path):
        for _ in member.chunks:
            pass


def pack(folder, wav):
    yield "zip, stored", write_zip(folder / "stored", {wav.name: wav})
    yield "zip, Deflate", write_zip(folder / "deflated", {wav.name: wav}, zipfile.ZIP_DEFLATED)
    for kind in ("", "gz", "bz2", "xz"):
        with tarfile.open(folder / "tar", f"w:{kind}") as archive:
            archive.add(wav, wav.name)
        yield f"tar {kind}", folder / "tar"
    with py7zr.SevenZipFile(folder / "7z", "w") as archive:
        archive.write(wav, wav.name)
    yield "7z", folder / "7z"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="of 44.1 kHz stereo in each file")
    seconds = parser.parse_args().seconds
    sound = stereo(seconds)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"{'':16} ms/audio s  x real time  5 s file, ms  5 s cut, ms")
        for title, (suffix, writer) in WRITERS.items():
            long, short = folder / f"long.{suffix}", folder / f"short.{suffix}"
            writer(long, sound)
            writer(short, sound[: CLIP_S * RATE])
            table = decode(long).seek_table
            each_ms, clip_ms = cpu_ms(decode, long) / seconds, cpu_ms(decode, short)
            cut_ms = cpu_ms(read_range, long, seconds * 0.6, seconds * 0.6 + CLIP_S, 16000, table)
            print(
                f"{title:16} {each_ms:10.3f} {1000 / each_ms:12,.0f} {clip_ms:13.1f} {cut_ms:12.1f}"
            )
        wav = write(folder / "packed.wav", sound)
        size_kb = wav.stat().st_size / 1000
        print(f"\n{'16-bit WAV in':16} {'ms/audio s':>10} {'MB/s':>12}")
        for title, path in pack(folder, wav):
            spent_ms = cpu_ms(unpack, path)
            print(f"{title:16} {spent_ms / seconds:10.3f} {size_kb / spent_ms:12,.0f}")


if __name__ == "__main__":
    main()
