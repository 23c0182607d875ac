"""Feeding a card: calls from several recordings' threads become one batch."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

Network = Callable[..., NDArray[np.float32]]
Inputs = Sequence[NDArray[Any]]


class Batcher:
    """Whatever arrives while the network is busy goes into its next call, so nothing waits idle.

    The network takes rows along its inputs' first axis, and gives them along its output's last
    axis but one. Running out of memory halves this batch and all later ones."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._max_rows = 1024
        self._waiting: deque[tuple[Inputs, Future[NDArray[np.float32]]]] = deque()
        self._turn = Lock()

    def __call__(self, *inputs: NDArray[Any]) -> NDArray[np.float32]:
        answer: Future[NDArray[np.float32]] = Future()
        self._waiting.append((inputs, answer))
        with self._turn:
            if not answer.done():
                self._serve()
        return answer.result()

    def _serve(self) -> None:
        calls, answers = zip(
            *[self._waiting.popleft() for _ in range(len(self._waiting))], strict=True
        )
        try:
            found = self._run([np.concatenate(each) for each in zip(*calls, strict=True)])
        except Exception as error:
            for answer in answers:
                answer.set_exception(error)
        else:
            edges = np.cumsum([len(inputs[0]) for inputs in calls[:-1]], dtype=int)
            for answer, rows in zip(answers, np.split(found, edges, axis=-2), strict=True):
                answer.set_result(rows)

    def _run(self, inputs: Inputs) -> NDArray[np.float32]:
        if (rows := len(inputs[0])) <= self._max_rows:
            try:
                return self._network(*inputs)
            except MemoryError:
                if rows < 2:
                    raise
                self._max_rows = (rows + 1) // 2
        halves = zip(*(np.array_split(each, 2) for each in inputs), strict=True)
        return np.concatenate([self._run(half) for half in halves], axis=-2)
