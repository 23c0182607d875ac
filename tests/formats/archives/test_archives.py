import gzip
import io
import lzma
import random
import stat
import struct
import tarfile
import tracemalloc
import zipfile
import zlib

import py7zr
import pytest

from earmark.formats.archives import ArchiveError, is_archive, member, members

FILES = {
    "a.wav": random.Random(0).randbytes(30_000) * 3,
    "pond/Überfahrt 🐦.mp3": random.Random(1).randbytes(40_000),
    "pond/z.wav": random.Random(2).randbytes(512 * 70),
}
ZIP_METHODS = {"stored": 0, "deflate": 8, "bzip2": 12, "lzma": 14}
KINDS = [*ZIP_METHODS, "tar", "tar.gz", "tar.bz2", "tar.xz", "7z"]


def pack(kind, files=FILES, **options):
    packed = io.BytesIO()
    if kind in ZIP_METHODS:
        with zipfile.ZipFile(packed, "w", ZIP_METHODS[kind]) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    elif kind == "7z":
        with py7zr.SevenZipFile(packed, "w", **options) as archive:
            for name, data in files.items():
                archive.writestr(data, name)
    else:
        with tarfile.open(fileobj=packed, mode=f"w:{kind[4:]}", **options) as archive:
            for name, data in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def raw_zip(name, data, *, packed=None, method=0, flags=0, extra=b"", size=None, system=0):
    """A zip of one member, with fields that zipfile will not write."""
    packed = data if packed is None else packed
    sizes = (len(packed), size or len(data), len(name), len(extra))
    fields = struct.pack("<HHHIIIIHH", 20, flags, method, 0, zlib.crc32(data), *sizes)
    local = b"PK\3\4" + fields + name + extra + packed
    central = b"PK\1\2\0" + bytes([system]) + fields + bytes(14) + name + extra
    end = struct.pack("<4s4xHHII2x", b"PK\5\6", 1, 1, len(central), len(local))
    return local + central + end


@pytest.fixture
def unpack(tmp_path):
    """Gives each member's name with its bytes or its message, and then the archive's message."""

    def unpack(data):
        (tmp_path / "upload").write_bytes(data)
        assert is_archive(tmp_path / "upload")
        found = []
        try:
            for each in members(tmp_path / "upload", "take.wav.gz", tmp_path):
                try:
                    found.append((each.name, each.skipped or b"".join(each.chunks)))
                except ArchiveError as error:
                    found.append((each.name, str(error)))
        except ArchiveError as error:
            found.append((None, str(error)))
        assert [path.name for path in tmp_path.iterdir()] == ["upload"]
        return found

    return unpack


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_its_files(unpack, kind):
    assert unpack(pack(kind)) == list(FILES.items())


@pytest.mark.parametrize("kind", KINDS)
def test_members_can_be_passed_over(tmp_path, kind):
    (tmp_path / "a").write_bytes(pack(kind, {"big": bytes(3 << 20), **FILES}))
    found = [b"".join(each.chunks) for each in members(tmp_path / "a") if each.name == "pond/z.wav"]
    assert found == [FILES["pond/z.wav"]]


def test_a_single_compressed_file_is_named_after_the_upload(unpack):
    assert unpack(gzip.compress(FILES["a.wav"])) == [("take.wav", FILES["a.wav"])]


def test_recordings_and_documents_are_not_archives(tmp_path):
    for data in [b"", bytes(2000), FILES["a.wav"], pack("deflate", {"[Content_Types].xml": b""})]:
        (tmp_path / "a.zip").write_bytes(data)
        assert not is_archive(tmp_path / "a.zip")


def test_what_finder_adds_is_left_out(unpack):
    litter = ["__MACOSX/", "__MACOSX/pond/._z.wav", "pond/", "pond/.DS_Store", "._a.wav"]
    assert unpack(pack("deflate", dict.fromkeys(litter, b"") | FILES)) == list(FILES.items())


def test_deflate64(unpack):
    # One block of fixed codes: "a", then a copy of 60,003 bytes, far longer than Deflate allows.
    bits = "110" + "10010001" + "11000101" + f"{60_000:016b}"[::-1] + "00000" + "0000000"
    packed, data = int(bits[::-1], 2).to_bytes(6, "little"), b"a" * 60_004
    assert unpack(raw_zip(b"a.wav", data, packed=packed, method=9)) == [("a.wav", data)]


def test_lzma_without_an_end_mark_as_7_zip_writes_it(unpack):
    data = FILES["a.wav"]
    packed = lzma.compress(data + b"more", lzma.FORMAT_ALONE)
    packed = b"\x10\2\5\0" + packed[:5] + packed[13:]
    assert unpack(raw_zip(b"a.wav", data, packed=packed, method=14)) == [("a.wav", data)]


def test_one_part_of_a_split_zip_says_so(unpack):
    assert "split" in unpack(b"PK\7\x08" + pack("stored")[:9000])[0][1]


def test_zip64(unpack, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    data = pack("deflate")
    assert b"PK\6\6" in data
    assert unpack(data) == list(FILES.items())


@pytest.mark.parametrize(
    ("raw", "fields", "name"),
    [
        ("cafe\u0301.wav".encode(), {"system": 3}, "café.wav"),
        ("Tür\\café.wav".encode("cp437"), {}, "Tür/café.wav"),
        (b"?.wav", {"extra": b"up\x0c\0\1crc." + "鳥.wav".encode()}, "鳥.wav"),
        (b"caf\x82.wav", {"flags": 0x800}, "caf\ufffd.wav"),
        (b"../../etc/a.wav", {}, "etc/a.wav"),
        (b"C:\\takes\\a.wav", {}, "takes/a.wav"),
        (b"/a\0\n.wav", {}, "a\ufffd\ufffd.wav"),
        (b"x" * 9000 + b".wav", {}, "…" + "x" * 595 + ".wav"),
    ],
    ids=range(8),
)
def test_names_become_relative_printable_text(unpack, raw, fields, name):
    assert unpack(raw_zip(raw, b"sound", **fields)) == [(name, b"sound")]


def test_a_tar_name_that_is_not_utf_8(unpack):
    data = pack("tar", {"café.wav": b"sound"}, format=tarfile.GNU_FORMAT, encoding="latin-1")
    assert unpack(data) == [("caf\ufffd.wav", b"sound")]


def test_the_same_name_twice_gives_both(unpack):
    data = pack("stored", {"1.wav": b"first", "2.wav": b"second"}).replace(b"2.wav", b"1.wav")
    assert unpack(data) == [("1.wav", b"first"), ("1.wav", b"second")]


def test_links_are_not_followed(unpack, tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE):
            entry = tarfile.TarInfo("a.wav")
            entry.type, entry.linkname = kind, str(tmp_path / "upload")
            archive.addfile(entry)
    assert unpack(packed.getvalue()) == [("a.wav", member.LINK)] * 3
    link = zipfile.ZipInfo("a.wav")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert unpack(pack("stored", {link: b"upload"})) == [("a.wav", member.LINK)]


def test_nested_archives_are_flattened(unpack):
    inner = pack(
        "tar.gz", {"in.7z": pack("7z", {"a.wav": b"deep"}), "b.wav.gz": gzip.compress(b"b")}
    )
    assert unpack(pack("stored", {"x/1.tgz": inner, "bad.zip": b"PK\3\4 ", "c.wav": b"c"})) == [
        ("x/1.tgz/in.7z/a.wav", b"deep"),
        ("x/1.tgz/b.wav", b"b"),
        ("bad.zip", member.CUT_OFF),
        ("c.wav", b"c"),
    ]


def test_nesting_has_a_limit(unpack):
    data = b"sound"
    for _ in range(5):
        data = pack("stored", {"n": data})
    assert unpack(data) == [("n/n/n/n/n", b"sound")]
    assert "nested over 5 deep" in unpack(pack("stored", {"n": data}))[0][1]


def test_encryption_is_named(unpack):
    assert unpack(raw_zip(b"a.wav", b"secret", flags=1)) == [("a.wav", member.ENCRYPTED)]
    for hide_names in (False, True):
        data = pack("7z", password="secret", header_encryption=hide_names)
        assert unpack(data) == [(None, member.ENCRYPTED)]


def test_empty_and_unread_archives_say_so(unpack):
    assert unpack(pack("stored", {})) == [(None, "The archive holds no files.")]
    assert "does not unpack RAR" in unpack(b"Rar!\x1a\x07\1\0")[0][1]


@pytest.mark.parametrize("kind", ["stored", "deflate", "tar", "tar.gz", "tar.xz"])
def test_a_cut_off_archive_gives_the_files_before_the_cut(unpack, kind):
    found = unpack(pack(kind)[:-20_000])
    assert found[:2] == list(FILES.items())[:2]
    assert "cut off" in found[2][1]
    assert found[-1] == (None, member.CUT_OFF)


def test_a_tar_cut_between_two_files_is_noticed(unpack):
    data = pack("tar", {"a.wav": bytes(range(256)) * 2, "b.wav": b"b"})
    assert unpack(data[:1024])[1:] == [(None, member.CUT_OFF)]


def test_a_zip_cut_off_after_a_zip_inside_it(unpack):
    data = pack("stored", {"a.wav": b"a", "in.zip": pack("stored", {"b.wav": b"b"})})
    found = unpack(data[: data.index(b"PK\5\6") + 22])
    assert found == [("a.wav", b"a"), ("in.zip/b.wav", b"b"), (None, member.CUT_OFF)]


@pytest.mark.parametrize("kind", ZIP_METHODS)
def test_a_damaged_member_fails_alone(unpack, kind):
    data = pack(kind)
    found = unpack(data[:9000] + bytes(100) + data[9100:])
    assert found == [("a.wav", member.DAMAGED), *list(FILES.items())[1:]]


@pytest.mark.parametrize("kind", KINDS)
def test_random_damage_gives_files_or_messages(unpack, kind):
    files = {name: data[:300] for name, data in FILES.items()}
    whole, rng = pack(kind, files), random.Random(kind)
    for _ in range(150):
        data = bytearray(whole)
        data[rng.randrange(512 if kind == "tar" else 10, len(data))] = rng.randrange(256)
        found = unpack(data)
        assert found
        if not kind.startswith("tar"):  # which has no checksum for each file
            assert all(isinstance(got, str) or got in files.values() for _, got in found)


def test_100_000_members(unpack):
    files = {f"{number}.wav": b"%d" % number for number in range(100_000)}
    assert unpack(pack("stored", files)) == list(files.items())


@pytest.mark.parametrize("kind", ["stored", "tar", "7z"])
def test_too_many_members_are_refused(unpack, monkeypatch, kind):
    monkeypatch.setattr(member, "MAX_MEMBERS", 2)
    assert "over 2 files" in unpack(pack(kind))[-1][1]


def test_a_declared_bomb_is_refused_before_any_of_it_is_unpacked(unpack):
    bomb = raw_zip(b"a.wav", b"x", size=3 << 30)
    for data in (bomb, pack("deflate", {"in.zip": bomb, "later.wav": b""})):
        [(name, message)] = unpack(data)
        assert name is None
        assert "over 200 times its size" in message


def test_a_bomb_of_unknown_size_is_stopped(unpack, monkeypatch):
    monkeypatch.setattr(member, "FREE_BYTES", 1 << 20)
    assert "over 200 times" in unpack(gzip.compress(bytes(20 << 20)))[-1][1]


def test_a_member_that_hides_its_size_takes_little_memory(unpack):
    packer = zlib.compressobj(1, wbits=-15)
    packed = packer.compress(bytes(64 << 20)) + packer.flush()
    tracemalloc.start()
    found = unpack(raw_zip(b"a.wav", b"x", packed=packed, method=8))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [("a.wav", member.DAMAGED)]
    assert peak_bytes < 8 << 20


def test_a_huge_tar_header_is_not_loaded(unpack):
    header = tarfile.TarInfo("pax")
    header.type, header.size = tarfile.XHDTYPE, 1 << 30
    assert unpack(header.tobuf() + bytes(5000)) == [(None, member.CUT_OFF)]
