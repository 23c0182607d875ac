"""`backup`, `restore` and `check`. They run on the server's machine, or with its settings."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import click
from rich.progress import MofNCompleteColumn
from sqlalchemy.exc import OperationalError

from earmark.cli import options
from earmark.cli.embedded.servers import socket_folder, start_postgres
from earmark.cli.embedded.supervisor import Supervisor
from earmark.cli.output import counted, printable
from earmark.cli.parts import server_settings
from earmark.cli.progress import bars
from earmark.cli.running import sole_use
from earmark.migrations.upgrade import migrate_within, upgrade
from earmark.ml.errors import EarmarkError
from earmark.store.database import Store
from earmark.store.operations import backup as backups
from earmark.store.operations import checking

TOKEN = "token"


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@options.storage
def backup(folder: Path) -> None:
    """Back up the database and the file store into FOLDER, while the server runs or not.

    Given an earlier backup, it copies only what is new, and keeps what has been deleted since.
    Watched folders are not copied."""
    with _opened() as store, _progress("Copying") as advance:
        if folder.resolve().is_relative_to(store.settings.files_folder.resolve()):
            raise EarmarkError(f"{folder} is inside the file store. Name a folder elsewhere.")
        outcome = backups.back_up(store, folder, advance)
        if store.settings.token_file.exists():
            shutil.copy(store.settings.token_file, folder / TOKEN)
    click.echo(f"Backed up to {folder}.")
    if outcome.kept:
        click.echo(f"What has been deleted or relabelled since the last one is in {outcome.kept}.")
    if lost := outcome.lost:
        raise EarmarkError(f"The backup lacks {counted(len(lost), 'file')}. Run `earmark check`.")


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@options.storage
def restore(path: Path) -> None:
    """Restore a backup into a new data folder, or an empty database.

    PATH is the backup's folder or, for an earlier state, one of the database-TIME.zip in it."""
    database = path if path.is_file() else path / backups.DATABASE
    manifest, folder = backups.read_manifest(database), database.parent
    with _opened(may_create=True) as store, _progress("Copying") as advance:
        # One transaction, so that an interrupted restore leaves nothing and can be repeated.
        with store.transaction() as session:
            if not backups.is_empty(session):
                raise EarmarkError(
                    "There is an installation here already, and a restore never overwrites one. "
                    "Give a new folder as --data, or an empty database."
                )
            migrate_within(session, manifest.revision)
            backups.restore_rows(session, database, manifest)
            backups.restore_files(store.files, folder, manifest, advance)
        upgrade(store.settings)
        if (folder / TOKEN).exists():
            store.settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            store.settings.token_file.touch(mode=0o600)
            shutil.copyfile(folder / TOKEN, store.settings.token_file)
    click.echo(f"Restored {path}. Start the server with `earmark up`.")


@click.command()
@click.option("--quick", is_flag=True, help="Compare sizes only, and do not read the originals.")
@click.option("--remove-orphans", is_flag=True, help="Delete the files that nothing refers to.")
@options.storage
def check(quick: bool, remove_orphans: bool) -> None:
    """Find missing, changed and orphaned files. Ends with 1 if there are any."""
    with _opened() as store:
        with _progress("Checking") as advance:
            findings = checking.check(store, hashing=not quick, advance=advance)
        left = 0
        for finding in findings:
            trouble: str = finding.trouble
            if remove_orphans and trouble == "orphaned":
                store.files.delete(finding.path)
                trouble = "removed"
            left += trouble != "removed"
            name = f" ({finding.recording})" if finding.recording else ""
            click.echo(printable(f"{trouble}: {finding.path}{name}"))
    if left:
        raise EarmarkError(f"Found {counted(left, 'problem')}.")
    click.echo("Every file is in order.")


@contextmanager
def _opened(*, may_create: bool = False) -> Iterator[Store]:
    """Starts the data folder's own PostgreSQL for the while, if no server is running."""
    settings = server_settings()
    data = settings.data
    with ExitStack() as stack:
        if not settings.database_url:
            if not (may_create or (data / "postgres").exists()):
                raise EarmarkError(f"There is no installation in {data}. Name one with --data.")
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            held = stack.enter_context(sole_use(data))
            sockets = stack.enter_context(socket_folder(data))
            supervisor = stack.enter_context(Supervisor(data / "logs", hold=[held]))
            settings = replace(settings, database_url=start_postgres(supervisor, data, sockets))
        store = Store(replace(settings, broker_url=""))
        stack.callback(store.engine.dispose)
        try:
            with store.transaction() as session:
                if backups.is_empty(session) and not may_create:
                    raise EarmarkError("The database is empty. Check EARMARK_DATABASE_URL.")
            yield store
        except OperationalError as error:
            raise EarmarkError(f"The database failed: {str(error.orig).splitlines()[0]}") from error


@contextmanager
def _progress(description: str) -> Iterator[Callable[[int, int], None]]:
    with bars(MofNCompleteColumn()) as display:
        task = display.add_task(description, total=None)
        yield lambda done, total: display.update(task, completed=done, total=total)
