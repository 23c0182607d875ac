"""`earmark add`: send files, wait until they are indexed, and tell what became of each."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click
from rich.progress import DownloadColumn, TextColumn, TransferSpeedColumn

from earmark.cli import options
from earmark.cli.cache import cache_folder
from earmark.cli.client import Client, connect
from earmark.cli.output import clock, counted, printable
from earmark.cli.parcels import Parcel, find_sources, pack, text_name
from earmark.cli.progress import bars
from earmark.cli.tus import Transfer
from earmark.formats.labels.reading import is_label_file
from earmark.ml.errors import EarmarkError

OUTCOMES = ["indexed", "duplicate", "skipped", "failed"]


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(True))
@click.option("--collection", "-c", default="", help="Created if there is none of this name.")
@click.option("--folder-labels", is_flag=True, help="Label each recording with its folder's name.")
@click.option("--no-wait", is_flag=True, help="Stop once the server has the files.")
@options.client
def add(paths: tuple[str, ...], collection: str, folder_labels: bool, no_wait: bool) -> None:
    """Upload files, folders and archives, and wait until they are indexed.

    If it is interrupted, the same command carries on where it stopped."""
    client = connect()
    client.get("/session")
    adding = Adding(client, {"collection": collection, "folder_labels": str(folder_labels)})
    sources = find_sources(
        list(dict.fromkeys(map(Path, paths))), adding.note_unreadable, keep_folders=folder_labels
    )
    if not sources and not adding.counts:
        raise EarmarkError(f"There are no files in {', '.join(paths)}.")
    title = text_name(Path(paths[0]).resolve().name) if len(paths) == 1 else "files"
    label_files = [source for source in sources if is_label_file(source.name)]
    others = [source for source in sources if not is_label_file(source.name)]

    upload_ids = adding.send(pack(others, title))
    if label_files:  # they find their recordings by name, so those must be there first
        adding.wait(upload_ids)
        upload_ids = adding.send(pack(label_files, f"{title} labels"))
    if no_wait:
        click.echo(f"Sent {counted(len(sources), 'file')}. The server goes on indexing.")
    else:
        adding.wait(upload_ids)
        click.echo(adding.summary())
    adding.forget()
    if adding.counts["failed"] or not (no_wait or adding.has_added):
        raise SystemExit(1)


@dataclass
class Adding:
    client: Client
    metadata: dict[str, str]
    counts: Counter[str] = field(default_factory=Counter)
    indexed_s: float = 0
    bookmarks: list[Path] = field(default_factory=list)

    @property
    def has_added(self) -> bool:
        return bool(self.counts["indexed"] or self.counts["duplicate"])

    def send(self, parcels: Sequence[Parcel]) -> list[int]:
        upload_ids, sent_bytes = [], 0
        with bars(DownloadColumn(), TransferSpeedColumn()) as display:
            task = display.add_task("Sending ", total=sum(each.size_bytes for each in parcels))
            for parcel in parcels:

                def show(
                    share: float, start: int = sent_bytes, size: int = parcel.size_bytes
                ) -> None:
                    display.update(task, completed=start + share * size)

                try:
                    upload_ids.append(self._send(parcel, show))
                except OSError as error:
                    self._note("failed", parcel.name, str(error), count=len(parcel.sources))
                show(1)
                sent_bytes += parcel.size_bytes
        return upload_ids

    def wait(self, upload_ids: Sequence[int]) -> None:
        with bars(TextColumn("{task.fields[done]}")) as display:
            task = display.add_task("Indexing", total=len(upload_ids), done="")
            for number, upload_id in enumerate(upload_ids):
                for upload in self.client.poll(f"/uploads/{upload_id}", files=False):
                    settled = sum(upload["counts"][state] for state in OUTCOMES)
                    files = counted(self.counts.total() + settled, "file")
                    audio = clock(self.indexed_s + upload["indexed_seconds"])
                    done = f"{files}, {audio} of audio" + ", paused" * upload["paused"]
                    share = settled / (sum(upload["counts"].values()) or 1)
                    display.update(task, completed=number + share, done=done)
                    if upload["state"] in ("done", "failed"):
                        break
                self.indexed_s += upload["indexed_seconds"]
                if upload["error"]:
                    self._note("failed", upload["name"], upload["error"])
                for file in self.client.items(f"/uploads/{upload_id}/files"):
                    self._note(file["state"], file["name"], file["message"])

    def forget(self) -> None:
        """The work is done, so the same command next time means sending everything again."""
        for bookmark in self.bookmarks:
            bookmark.unlink(missing_ok=True)

    def summary(self) -> str:
        outcomes = [f"{self.counts[state]:,} {state}" for state in OUTCOMES if self.counts[state]]
        audio = f"{clock(self.indexed_s)} of audio"
        return f"{counted(self.counts.total(), 'file')}, {audio}: {', '.join(outcomes)}."

    def note_unreadable(self, error: OSError) -> None:
        self._note("failed", text_name(str(error.filename)), f"{error.strerror}.")

    def _send(self, parcel: Parcel, on_progress: Callable[[float], None]) -> int:
        metadata = self.metadata | {"filename": parcel.name}
        bookmark = cache_folder() / "uploads" / parcel.fingerprint(f"{self.client.url} {metadata}")
        bookmark.parent.mkdir(parents=True, exist_ok=True)
        self.bookmarks.append(bookmark)
        is_resumed = bookmark.exists()
        with parcel.open(self.note_unreadable) as file:
            upload_id = Transfer(self.client, file, metadata, bookmark, on_progress).send()
        if is_resumed and self._was_undone(upload_id):
            bookmark.unlink()
            return self._send(parcel, on_progress)
        return upload_id

    def _was_undone(self, upload_id: int) -> bool:
        """Whether someone has cancelled an earlier run's upload, or deleted a recording of it."""
        return self.client.get(f"/uploads/{upload_id}", files=False)["cancelled"] or any(
            file["state"] in ("indexed", "duplicate") and not file["recording_id"]
            for file in self.client.items(f"/uploads/{upload_id}/files")
        )

    def _note(self, state: str, name: str, message: str | None, count: int = 1) -> None:
        self.counts[state] += count
        if message and state != "duplicate":
            print(printable(f"{state}: {name}: {message}"), file=sys.stderr)
