"""Progress bars. They go to standard error, so that results can be piped."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

T = TypeVar("T")

console = Console(stderr=True)


def bars(*columns: ProgressColumn) -> Progress:
    """A display that shows `columns` between each bar and its time left. A log gets no bars."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        *columns,
        TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=Console().is_terminal,
        refresh_per_second=4,
    )


def bar(steps: Sequence[T], description: str, /) -> Iterable[T]:
    """The terminal's `ml.progress.Progress`."""
    with bars(MofNCompleteColumn()) as display:
        yield from display.track(steps, description=description)
