"""The EARMARK_* variables, read once. Importing this loads nothing heavy."""

import os
import secrets
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from earmark.ml.errors import EarmarkError

DEFAULT_DATA = Path("~/.local/share/earmark")


@dataclass(frozen=True)
class Settings:
    """Each field is the variable of its name: `database_url` is EARMARK_DATABASE_URL."""

    data: Path
    database_url: str = field(default="", repr=False)
    broker_url: str = field(default="", repr=False)
    storage_url: str = field(default="", repr=False)  # empty: `files` in the data folder
    token: str = field(default="", repr=False)  # empty: `token` in the data folder
    device: str = "auto"
    roots: tuple[str, ...] = ()  # the folders and bucket prefixes that may be indexed in place

    @classmethod
    def from_env(cls, environ: Mapping[str, str] = os.environ) -> Self:
        return cls(
            data=Path(environ.get("EARMARK_DATA") or DEFAULT_DATA).expanduser().absolute(),
            database_url=environ.get("EARMARK_DATABASE_URL", ""),
            broker_url=environ.get("EARMARK_BROKER_URL", ""),
            storage_url=environ.get("EARMARK_STORAGE_URL", ""),
            token=environ.get("EARMARK_TOKEN", "").strip(),
            device=environ.get("EARMARK_DEVICE") or "auto",
            roots=tuple(filter(None, map(str.strip, environ.get("EARMARK_ROOTS", "").split(",")))),
        )

    @property
    def files_folder(self) -> Path:
        """The file store, if that is a folder."""
        url = urlsplit(self.storage_url)
        path = unquote(url.path) if url.scheme == "file" else self.storage_url
        return Path(path).expanduser().absolute() if path else self.data / "files"

    @property
    def scratch_folder(self) -> Path:
        """For this machine's copies of what lies in buckets."""
        return self.data / "scratch"

    @property
    def token_file(self) -> Path:
        return self.data / "token"

    def ensure_token(self) -> str:
        """EARMARK_TOKEN, or else the data folder's token, which the first call generates."""
        if self.token:
            return self.token
        if not self.token_file.exists():
            self.data.mkdir(parents=True, exist_ok=True)
            # A link appears whole or not at all, so processes that start together agree.
            with tempfile.NamedTemporaryFile("w", dir=self.data) as draft:
                print(secrets.token_urlsafe(32), file=draft, flush=True)
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    os.link(draft.name, self.token_file)
        if token := self.token_file.read_text().strip():
            return token
        raise EarmarkError(f"{self.token_file} is empty. Delete it, and a new token is generated.")
