"""Synthesised sounds, and files of any codec that hold them."""

import io
import zipfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import soundfile
from scipy.signal import oaconvolve

RATE = 44100
CODECS = {
    ".wav": "pcm_s16le",
    ".aiff": "pcm_s16be",
    ".flac": "flac",
    ".mp3": "mp3",
    ".ogg": "libopus",
    ".opus": "libopus",
    ".webm": "libopus",
    ".mkv": "flac",
    ".wma": "wmav2",
    ".ac3": "ac3",
    ".mp2": "mp2",
    ".mpg": "mp2",
    ".avi": "mp2",
    ".wv": "wavpack",
}


def silence(seconds, rate=RATE):
    return np.zeros(round(seconds * rate), np.float32)


def tone(seconds, hz=440, rate=RATE):
    time = np.arange(round(seconds * rate)) / rate
    return (0.5 * np.sin(2 * np.pi * hz * time)).astype(np.float32)


def noise(seconds, rate=RATE, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, round(seconds * rate)).astype(np.float32)


def melody(seconds, rate=RATE, seed=0):
    """Plucked notes, four a second, that never repeat: any stretch has one place in the whole."""
    time = np.arange(round(seconds * rate)) / rate
    steps = np.random.default_rng(seed).integers(0, 24, int(seconds * 4) + 2)
    hz = 220 * 2 ** (steps[(time * 4).astype(int)] / 12)
    age = time % 0.25
    note = sum(np.sin(2 * np.pi * k * hz * age) / k for k in (1, 2, 3))
    return (0.3 * note * np.exp(-12 * age)).astype(np.float32)


def chirps(seconds, rate=16000, seed=0):
    rng, time = np.random.default_rng(seed), np.arange(seconds * rate) / rate
    age = time % rng.uniform(0.28, 0.32)
    sweep = np.sin(2 * np.pi * (rng.uniform(1900, 2100) * age + 9000 * age**2)) * (age < 0.12)
    return (0.3 * sweep + rng.normal(0, 0.01, len(time))).astype(np.float32)


def claps(seconds, rate=RATE, seed=0):
    """An audience in a room: each pair of hands has its own pace, pitch and distance."""
    rng = np.random.default_rng(seed)
    sound = silence(seconds + 0.03, rate)
    age = np.arange(int(0.02 * rate)) / rate
    hertz = np.maximum(np.fft.rfftfreq(len(age), 1 / rate), 1)
    for _ in range(24):
        pauses = rng.uniform(0.2, 0.32) * rng.normal(1, 0.08, int(seconds * 6) + 2)
        times = np.cumsum(pauses) - rng.uniform(0, pauses[0])
        times = times[times < seconds]
        pitch = np.exp(rng.uniform(np.log(700), np.log(1800)))
        hands = rng.uniform(0.2, 1) ** 2 / np.hypot(1, 3 * (hertz / pitch - pitch / hertz))
        bursts = rng.normal(size=(len(times), len(age))) * np.exp(-age / 0.003)
        bursts = np.fft.irfft(np.fft.rfft(bursts) * hands, len(age))
        for start, burst in zip((times * rate).astype(int), bursts, strict=True):
            sound[start : start + len(age)] += burst
    room = rng.normal(size=rate // 2) * np.exp(-np.arange(rate // 2) / (0.12 * rate))
    room[0] = 0.8 * np.linalg.norm(room)
    sound = oaconvolve(sound, room.astype(np.float32))[: round(seconds * rate)]
    return sound * np.float32(0.7 / np.abs(sound).max(initial=1e-6))


def write(path, samples, rate=RATE, *, codec=None, format=None, options=None, tags=None, vbr=False):
    """Writes samples of shape [n] or [n, channels]. The suffix picks the codec unless given."""
    codec = codec or codec_for(path)
    if codec == "mp3":
        return write_mp3(path, samples, rate, options=options, tags=tags, vbr=vbr)
    with av.open(str(path), "w", format=format, options=options) as container:
        container.metadata.update(tags or {})
        stream = add_sound(container, samples, rate, codec)
        mux(container, stream, samples, rate)
        container.mux(stream.encode(None))
    return path


def write_mp3(path, samples, rate, *, options, tags, vbr):
    """About 128 kbit/s. libsndfile encodes, as the encoder in PyAV 19 fails on its last frames."""
    mode, level = ("VARIABLE", 0.5) if vbr else ("CONSTANT", 0.66)
    encoded = io.BytesIO()
    soundfile.write(
        encoded, samples, rate, format="MP3", bitrate_mode=mode, compression_level=level
    )
    if not (options or tags):
        Path(path).write_bytes(encoded.getvalue())
        return path
    encoded.seek(0)
    with av.open(encoded) as source, av.open(str(path), "w", "mp3", options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                container.mux(packet)
    return path


def write_video(path, samples, rate=RATE, *, start_s=0, gap=None, codec=None, more_tracks=()):
    """A tiny film whose sound starts at `start_s`, lacks the `gap` (from, to), or is None."""
    tracks = [] if samples is None else [samples, *more_tracks]
    seconds = 2 if samples is None else start_s + len(samples) / rate
    with av.open(str(path), "w") as container:
        suffix = Path(path).suffix
        video = container.add_stream({".webm": "libvpx", ".mpg": "mpeg2video"}.get(suffix, "mpeg4"))
        video.codec_context.width = video.codec_context.height = 32
        streams = [add_sound(container, t, rate, codec or codec_for(path)) for t in tracks]
        packets = []
        for index in range(int(seconds * 2)):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), index % 256, np.uint8))
            frame.pts, frame.time_base = index, Fraction(1, 2)
            packets += video.encode(frame)
        packets += video.encode(None)
        for stream, track in zip(streams, tracks, strict=True):
            for packet in [*encode(stream, track, rate, start_s), *stream.encode(None)]:
                if not (gap and gap[0] <= packet.pts * packet.time_base < gap[1]):
                    packets.append(packet)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def write_zip(path, files, compression=zipfile.ZIP_STORED):
    """`files` maps each member's name to its bytes, or to a file that holds them."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content.read_bytes() if isinstance(content, Path) else content)
    return path


def codec_for(path):
    return CODECS.get(Path(path).suffix.lower(), "aac")


def layout(samples):
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    return {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[channels]


def add_sound(container, samples, rate, codec):
    rate = 48000 if codec == "libopus" else rate
    stream = container.add_stream(codec, rate=rate, layout=layout(samples))
    stream.codec_context.bit_rate = 128_000 if rate >= 32000 else 32_000
    return stream


def encode(stream, samples, rate, start_s=0):
    for first in range(0, len(samples), 1 << 16):
        piece = np.ascontiguousarray(samples[first : first + (1 << 16)], np.float32)
        frame = av.AudioFrame.from_ndarray(piece.reshape(1, -1), "flt", layout(samples))
        frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
        frame.pts = first + round(start_s * rate)
        yield from stream.encode(frame)


def mux(container, stream, samples, rate):
    for packet in encode(stream, samples, rate):
        container.mux(packet)
