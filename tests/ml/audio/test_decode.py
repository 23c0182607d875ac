import io
import random
import socket

import av
import numpy as np
import pytest
import soundfile
from PIL import Image

from earmark.ml.audio import ffmpeg, source
from earmark.ml.audio.clips import read_range
from earmark.ml.audio.suffixes import is_fault
from earmark.ml.errors import DecodeError, NotAudioError
from tests.support.sounds import RATE, melody, noise, silence, write, write_video
from tests.support.twins import assert_twins, decode, heard

SOUND = melody(12)
CLEAN = heard(SOUND)
# These formats do not record their encoder's delay, so a player starts that much late too.
DELAY_S = 0.06


def id3(*frames):
    body = b"".join(name + len(data).to_bytes(4) + b"\0\0" + data for name, data in frames)
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 0x7F for shift in (21, 14, 7, 0)) + body


def cover():
    jpeg = io.BytesIO()
    Image.frombytes("RGB", (160, 160), random.Random(0).randbytes(76800)).save(jpeg, "JPEG")
    return b"APIC", b"\0image/jpeg\0\3\0" + jpeg.getvalue()


def assert_cuts_agree(path, found, info):
    """A cut anywhere holds what indexing heard there."""
    for start_s in np.arange(0.3, info.duration_s - 2, 3.7):
        cut = read_range(path, start_s, start_s + 2, 16000, info.seek_table)
        assert_twins(cut, found[round(start_s * 16000) :][:32000], within_s=0.045)


@pytest.mark.parametrize(
    ("suffix", "within_s"),
    [
        *(
            (suffix, 0.002)
            for suffix in ["flac", "mp3", "m4a", "opus", "webm", "mkv", "wv", "aiff"]
        ),
        *((suffix, DELAY_S) for suffix in ["aac", "ac3", "mp2", "wma"]),
    ],
)
def test_common_formats(tmp_path, suffix, within_s):
    path = write(tmp_path / f"sound.{suffix}", np.stack([SOUND, SOUND], 1))
    found, info = decode(path)
    assert_twins(found, CLEAN, within_s=within_s)
    assert (info.channels, info.notes) == (2, ())
    assert_cuts_agree(path, found, info)


@pytest.mark.parametrize("name", ["SOUND.MP3", "sound.wav", "sound.txt", "sound", "a:b 🐦.m3u8"])
def test_the_name_does_not_matter(tmp_path, name):
    path = write(tmp_path / "first.mp3", SOUND[: 2 * RATE]).rename(tmp_path / name)
    assert_twins(decode(path)[0], CLEAN[:32000])


def test_vbr_mp3_without_a_header(tmp_path):
    sound = np.concatenate([silence(20), SOUND + noise(12) / 4])
    path = write(tmp_path / "a.mp3", sound, vbr=True, options={"write_xing": "0"})
    assert b"Xing" not in path.read_bytes()[:500]
    found, info = decode(path)
    assert_twins(found, heard(sound), within_s=DELAY_S, but=[(19, 20)])
    assert info.notes == ()
    assert_cuts_agree(path, found, info)


def test_cover_art_and_tags_in_other_encodings(tmp_path):
    path = write(tmp_path / "a.mp3", SOUND)
    tags = id3(
        (b"TIT2", b"\0" + "Привет".encode("cp1251")),
        (b"TPE1", b"\1" + "鳥".encode("utf-16")),
        (b"TALB", b"\3" + "café".encode("latin-1")),
        cover(),
    )
    path.write_bytes(tags + path.read_bytes() + b"TAG" + "é".encode("latin-1") * 125)
    found, info = decode(path)
    assert_twins(found, CLEAN)
    assert info.notes == ()


def test_a_latin_1_tag_where_utf_8_belongs(tmp_path):
    path = write(tmp_path / "a.flac", SOUND, tags={"title": "cafe"})
    path.write_bytes(path.read_bytes().replace(b"=cafe", b"=caf\xe9"))
    assert_twins(decode(path)[0], CLEAN)


@pytest.mark.parametrize("kind", ["mp3", "tagged mp3", "flac", "opus", "vorbis", "aac", "ts"])
def test_files_joined_end_to_end_with_a_change_of_rate(tmp_path, kind):
    parts, clean = [], []
    for seed, rate in enumerate([44100, 32000, 48000]):
        sound = melody(5, rate, seed)
        clean.append(heard(sound, rate))
        sound = np.stack([sound, sound], 1) if seed == 1 else sound
        path = tmp_path / f"part.{kind.split()[-1]}"
        if kind == "vorbis":
            soundfile.write(path, sound, rate, format="OGG")
        else:
            write(path, sound, rate)
        parts.append((id3(cover()) if kind == "tagged mp3" else b"") + path.read_bytes())
    path.write_bytes(b"".join(parts))
    found, info = decode(path)
    # Each join of a bare stream adds its encoder's padding, in a player too.
    within_s = 0.002 if kind in ("flac", "opus", "vorbis") else 0.15
    assert_twins(found, np.concatenate(clean), within_s=within_s, length_within_s=0.2)
    assert not any("missing" in note for note in info.notes)
    assert_cuts_agree(path, found, info)


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "webm", "ts", "mpg"])
def test_video_whose_sound_starts_late_stays_on_the_clock(tmp_path, suffix):
    path = write_video(tmp_path / f"film.{suffix}", SOUND, start_s=4)
    found, info = decode(path)
    assert_twins(found, heard(np.concatenate([silence(4), SOUND])), within_s=DELAY_S, but=[(3, 4)])
    assert info.notes == ()
    assert_cuts_agree(path, found, info)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "ts"])
def test_a_gap_in_the_sound_of_video_counts(tmp_path, suffix):
    path = write_video(tmp_path / f"film.{suffix}", SOUND, gap=(3, 6))
    found, info = decode(path)
    assert_twins(found, CLEAN, within_s=DELAY_S, but=[(3, 6.5)])
    assert not found[56000:88000].any()
    assert "0:03." in info.notes[0]
    assert_cuts_agree(path, found, info)


def test_one_damaged_timestamp_moves_nothing(tmp_path):
    path = write(tmp_path / "sound.ts", SOUND)
    clean, data = decode(path)[0], bytearray(path.read_bytes())
    data[data.index(b"\0\0\1\xc0", len(data) // 3) + 10] ^= 0x08  # adds six minutes
    path.write_bytes(data)
    found, info = decode(path)
    assert_twins(found, clean)
    assert info.notes == ()


def test_of_several_tracks_the_first_with_sound_is_indexed(tmp_path):
    other = melody(12, seed=1)
    for number, tracks in [(1, [SOUND, other]), (2, [silence(12), SOUND, other])]:
        path = write_video(tmp_path / "film.mkv", tracks[0], more_tracks=tracks[1:])
        found, info = decode(path)
        assert_twins(found, CLEAN)
        assert info.notes == (f"Of the {len(tracks)} sound tracks, number {number} was indexed.",)
        assert_cuts_agree(path, found, info)


def test_video_without_sound_is_skipped(tmp_path):
    with pytest.raises(NotAudioError, match="no sound track") as caught:
        decode(write_video(tmp_path / "film.mp4", None))
    assert not is_fault(caught.value, "film.mp4")


@pytest.mark.parametrize("junk", ["zeros", "noise"])
@pytest.mark.parametrize("suffix", ["mp3", "flac", "opus", "m4a", "mkv", "ac3", "aac"])
def test_sound_after_damage_keeps_its_time(tmp_path, suffix, junk):
    sound = SOUND + noise(12) / 10
    path = write(tmp_path / f"sound.{suffix}", sound)
    data = bytearray(path.read_bytes())
    at, size = len(data) * 5 // 24, len(data) // 12
    data[at : at + size] = bytes(size) if junk == "zeros" else random.Random(1).randbytes(size)
    path.write_bytes(data)
    found, info = decode(path)
    # Matroska resumes at its next cluster, and Ogg at its next page.
    assert_twins(found, heard(sound), within_s=0.1, but=[(1, 6)])
    assert "damaged or missing" in info.notes[0]
    assert_cuts_agree(path, found, info)


def test_long_damage_early_in_a_constant_rate_mp3_is_measured_exactly(tmp_path):
    data = bytearray(write(tmp_path / "sound.mp3", SOUND).read_bytes())
    data[20_000:140_000] = bytes(120_000)
    (tmp_path / "sound.mp3").write_bytes(data)
    assert_twins(decode(tmp_path / "sound.mp3")[0], CLEAN, within_s=0.01, but=[(1, 9)])


@pytest.mark.parametrize("junk", [bytes, random.Random(1).randbytes])
def test_damage_in_a_variable_rate_mp3_is_timed_by_its_header(tmp_path, junk):
    sound = np.concatenate([silence(20), SOUND + noise(12) / 4])
    path = write(tmp_path / "sound.mp3", sound, vbr=True)
    data = bytearray(path.read_bytes())
    data[-70_000:-40_000] = junk(30_000)
    path.write_bytes(data + b"TAG" + bytes(125))
    found, info = decode(path)
    assert_twins(found, heard(sound), within_s=0.06, but=[(19, 29)])
    assert_cuts_agree(path, found, info)


@pytest.mark.parametrize("seed", range(4))
def test_runs_of_mp3_frames_decode_as_single_frames_do(tmp_path, monkeypatch, seed):
    path, rng = write(tmp_path / "sound.mp3", SOUND, vbr=seed % 2), random.Random(seed)
    data = bytearray(path.read_bytes())
    for _ in range(seed):  # the side information, behind a header that is whole
        at = data.index(b"\xff\xfb", rng.randrange(len(data) // 2, len(data) - 2000)) + 4
        data[at : at + 17] = b"\xfe" * 17
    path.write_bytes(data)
    monkeypatch.setattr(ffmpeg, "BLOCK_SAMPLES", 1 << 16)
    found, info = decode(path)
    monkeypatch.setattr(ffmpeg, "BLOCK_SAMPLES", 1 << 30)
    alone, expected = decode(path)
    np.testing.assert_allclose(found, alone, atol=1e-4)
    assert info.notes == expected.notes


def test_zeroed_sectors_in_an_mp3_move_nothing(tmp_path):
    data = bytearray(write(tmp_path / "sound.mp3", SOUND).read_bytes())
    for at in range(20_480, 100_000, 8192):
        data[at : at + 2048] = bytes(2048)
    (tmp_path / "sound.mp3").write_bytes(data)
    assert_twins(decode(tmp_path / "sound.mp3")[0], CLEAN, within_s=0.03, but=[(1, 7)])


@pytest.mark.parametrize("suffix", ["mp3", "flac", "mkv", "aiff", "m4a", "opus"])
def test_a_truncated_file_keeps_its_start_and_says_so(tmp_path, suffix):
    options = {"movflags": "faststart"} if suffix == "m4a" else None
    path = write(tmp_path / f"sound.{suffix}", SOUND, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    found, info = decode(path)
    assert_twins(found[:64000], CLEAN[:64000])
    assert "cut short" in info.notes[-1]


def test_aiff_whose_sizes_were_never_written(tmp_path):
    path = write(tmp_path / "sound.aiff", SOUND)
    data = bytearray(path.read_bytes())
    for at in (4, data.index(b"COMM") + 10, data.index(b"SSND") + 4):
        data[at : at + 4] = bytes(4)
    path.write_bytes(data)
    assert_twins(decode(path)[0], CLEAN)


def test_a_header_that_promises_too_much_does_not_lengthen_the_sound(tmp_path):
    path = write(tmp_path / "sound.flac", SOUND)
    data = path.read_bytes()
    path.write_bytes(data[:22] + (2 * len(SOUND)).to_bytes(4) + data[26:])
    assert_twins(decode(path)[0], CLEAN)


def test_mp4_that_lost_its_index_names_the_cause(tmp_path):
    path = write(tmp_path / "sound.m4a", SOUND)
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(DecodeError, match="index is damaged or missing") as caught:
        decode(path)
    assert is_fault(caught.value, "sound")


@pytest.mark.parametrize(
    "content",
    [b"", b"%PDF-1.7\n" + random.Random(0).randbytes(99_000), b"notes\n" * 999, cover()[1][14:]]
    + [random.Random(seed).randbytes(size) for seed, size in enumerate([9, 4000, 2_000_000])],
    ids=len,
)
def test_other_content_fails_only_under_the_name_of_a_recording(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(NotAudioError) as caught:
        decode(tmp_path / "file")
    assert is_fault(caught.value, "take 1.MP3")
    assert not is_fault(caught.value, "notes.pdf")


def test_playlists_open_neither_files_nor_connections(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    neighbour = write(tmp_path / "neighbour.mp3", SOUND[:RATE])
    path = tmp_path / "list.mp3"
    concat = "ffconcat version 1.0\nfile neighbour.mp3\n"
    path.write_text(concat)
    with av.open(str(path)) as unguarded:
        assert next(unguarded.decode(audio=0)).samples
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        for playlist in [concat, hls.format(neighbour), hls.format(url)]:
            path.write_text(playlist)
            with pytest.raises(NotAudioError, match="playlist"):
                decode(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_header_past_the_duration_limit_is_refused(tmp_path):
    path = write(tmp_path / "sound.flac", SOUND[:RATE])
    data = path.read_bytes()
    path.write_bytes(data[:21] + bytes([data[21] | 0x0F]) + data[22:])
    with pytest.raises(DecodeError, match="limit of 240 hours"):
        decode(path)


def test_decoding_that_takes_too_long_is_stopped(tmp_path, monkeypatch):
    path = write(tmp_path / "sound.flac", SOUND[:RATE])
    monkeypatch.setattr(source, "GRACE_CPU_S", 0)
    with pytest.raises(DecodeError, match="slower than playing"):
        decode(path)


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "m4a", "opus", "mkv", "wma", "ts"])
def test_random_damage_gives_sound_or_a_message(tmp_path, suffix):
    path = write(tmp_path / f"sound.{suffix}", SOUND[:RATE])
    whole, rng, decoded = path.read_bytes(), random.Random(suffix), 0
    for _ in range(40):
        data = bytearray(whole[: rng.choice([len(whole), rng.randrange(1, len(whole))])])
        for _ in range(rng.randrange(1, 6)):
            data[rng.randrange(min(len(data), rng.choice([64, 1000, 1 << 30])))] = rng.randrange(
                256
            )
        path.write_bytes(data)
        try:
            found, info = decode(path)
        except DecodeError:
            continue
        decoded += 1
        assert np.isfinite(found).all()
        assert info.duration_s < 100
    assert decoded


def test_public_test_files_give_sound_or_a_message(shared):
    durations = {}
    for path in (shared / "formats").rglob("*.*"):
        try:
            found, info = decode(path)
        except DecodeError as error:
            assert "no sound" in str(error), path
            durations[path.name] = None
        else:
            assert np.isfinite(found).all(), path
            durations[path.name] = info.duration_s
    assert {name for name, duration_s in durations.items() if not duration_s} == {
        "2822400-1ch-0s-silence.dsf",
        "flac_application.flac",
        "mac-390-hdr.ape",
        "nero-chapters.m4b",
        "with-id3.dsf",
        "without-id3.dsf",
    }
    assert durations["hr-savino-ocean.ogg"] == pytest.approx(60.5, abs=0.05)
