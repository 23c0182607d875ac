import errno
import fcntl
import os
from pathlib import Path

import numpy as np
import pytest

from earmark.store.storage import streaming


@pytest.fixture(autouse=True)
def own_blocks(monkeypatch):
    monkeypatch.setattr(streaming, "_spare_blocks", [])


@pytest.mark.parametrize("is_direct", [True, False])
def test_any_chunks_are_written_exactly(tmp_path, monkeypatch, is_direct):
    control, rng = fcntl.fcntl, np.random.default_rng(0)

    def refusing(descriptor, command, flags=0):
        if flags & getattr(os, "O_DIRECT", 0):
            raise OSError(errno.EINVAL, "Invalid argument")
        return control(descriptor, command, flags)

    monkeypatch.setattr(fcntl, "fcntl", control if is_direct else refusing)
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 8192)
    for _ in range(30):
        sizes = rng.choice([0, 1, 4095, 8191, 8192, 30_000], rng.integers(8))
        chunks = [rng.bytes(size) for size in sizes]
        assert streaming.write_through(tmp_path / "file", chunks, int) == sum(sizes)
        assert (tmp_path / "file").read_bytes() == b"".join(chunks)


@pytest.mark.parametrize("blocks", [0.5, 1, 3])
def test_a_write_that_fails_is_never_lost(blocks):
    if not (full := Path("/dev/full")).exists():
        pytest.skip("needs /dev/full")
    with pytest.raises(OSError, match="No space"):
        streaming.write_through(full, [bytes(int(blocks * streaming.BLOCK_BYTES))], int)


def test_what_has_come_is_written_when_the_source_fails(monkeypatch):
    def breaking():
        yield b"0123456"
        raise ConnectionError

    monkeypatch.setattr(streaming, "BLOCK_BYTES", 4)
    written = []
    with pytest.raises(ConnectionError):
        streaming.write_in_blocks(breaking(), 2, lambda b, at: written.append((at, bytes(b))))
    assert written == [(2, b"01"), (4, b"2345"), (8, b"6")]


@pytest.mark.parametrize("size", [100, 8192 * 9, 8192 * 9 + 5])
def test_an_uncached_file_reads_like_any_other(tmp_path, monkeypatch, size):
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 8192)
    monkeypatch.setattr(streaming, "CACHED_BYTES", 1000)
    rng = np.random.default_rng(size)
    (tmp_path / "file").write_bytes(content := rng.bytes(size))
    with streaming.Uncached(tmp_path / "file").open("rb") as file:
        assert (file.read(), file.seek(-7, os.SEEK_END), file.read()) == (
            content,
            size - 7,
            content[-7:],
        )
        for at, count in rng.integers(0, [size + 20_000, 30_000], (100, 2)).tolist():
            assert (file.seek(at), file.read(count)) == (at, content[at : at + count])


@pytest.mark.parametrize("size", [10, streaming.LINGERING_BYTES])
def test_an_unlinked_file_is_gone_at_once(tmp_path, size):
    (tmp_path / "file").touch()
    os.truncate(tmp_path / "file", size)
    for _ in range(2):
        streaming.unlink(tmp_path / "file")
        assert not any(tmp_path.iterdir())
