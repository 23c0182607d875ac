from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from earmark.ml import pipeline
from earmark.ml.errors import DecodeError
from earmark.ml.networks.accelerated import TorchNetwork
from earmark.ml.networks.batching import Batcher
from earmark.ml.networks.weights import read_weights
from earmark.ml.pipeline import analyse, encode_together
from earmark.ml.spec import STARTER, weight_file
from tests.support import sounds
from tests.support.stack import wait_for


def together(network, calls):
    """The first call keeps the network busy until the others wait. Returns answers and sizes."""
    sizes, go = [], Event()

    def slow(*inputs):
        sizes.append(len(inputs[0]))
        go.wait()
        return network(*inputs)

    batcher = Batcher(slow)
    with ThreadPoolExecutor(len(calls)) as pool:
        answers = [pool.submit(batcher, *calls[0])]
        wait_for(lambda: sizes)
        answers += [pool.submit(batcher, *call) for call in calls[1:]]
        wait_for(lambda: len(batcher._waiting) == len(calls) - 1)
        go.set()
    return answers, sizes


def test_calls_that_wait_become_one_and_each_gets_its_own_rows(starter):
    heads = TorchNetwork(read_weights(STARTER / weight_file(starter.spec.runs[0].key)), "cpu")
    rng, size = np.random.default_rng(0), starter.spec.encoders[0].size
    calls = [[rng.standard_normal((rows, size), np.float32)] for rows in (2, 1, 7, 3)]
    answers, sizes = together(heads, calls)
    assert sizes == [2, 11]
    for call, answer in zip(calls, answers, strict=True):
        np.testing.assert_allclose(answer.result(), heads(*call), atol=1e-3)


def test_running_out_of_memory_halves_the_batch_for_good():
    sizes = []

    def cramped(a, b):
        sizes.append(len(a))
        if len(a) > 3:
            raise MemoryError
        return a + b

    batcher, rows = Batcher(cramped), np.arange(20.0).reshape(10, 2)
    for _ in range(2):
        assert np.array_equal(batcher(rows, 2 * rows), 3 * rows)
    assert sizes == [10, 5, *[3, 2] * 4]


def test_an_error_reaches_every_caller():
    def full(_):
        raise MemoryError

    answers, _ = together(full, [[np.zeros((2, 2))]] * 3)
    assert [type(answer.exception()) for answer in answers] == [MemoryError] * 3


def test_encoders_share_one_pass_and_keep_in_step():
    class Every:
        def __init__(self, count):
            self.count, self.heard = count, 0

        def encode(self, chunks):
            for self.heard, chunk in enumerate(chunks, 1):
                if not self.heard % self.count:
                    yield np.tile(chunk, (self.count, 1))

    encoders, rows = {"a": Every(2), "b": Every(10)}, {"a": 0, "b": 0}
    for key, batch in encode_together(iter(np.zeros((100, 1))), encoders):
        rows[key] += len(batch)
        assert abs(encoders["a"].heard - encoders["b"].heard) <= 10
    assert rows == {"a": 100, "b": 100}


def test_decoding_in_a_thread_of_its_own_changes_nothing(starter, tmp_path, monkeypatch):
    path = sounds.write(tmp_path / "a.flac", sounds.melody(30))
    expected = analyse(path, starter)
    monkeypatch.setattr(starter, "threads", 2)
    monkeypatch.setattr(pipeline, "CHUNKS_AHEAD", 2)
    found = analyse(path, starter)
    assert found.info == expected.info
    assert np.array_equal(found.scores["music"], expected.scores["music"])
    path.write_bytes(b"fLaC and no more")
    with pytest.raises(DecodeError, match="FLAC"):
        analyse(path, starter)
