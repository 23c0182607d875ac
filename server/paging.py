"""Lists: `limit` and `cursor` in, `{"items": [...], "next": cursor or null}` out."""

import base64
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter
from pydantic_core import to_json
from werkzeug.exceptions import BadRequest

from earmark.server.api import Schema

Item = TypeVar("Item")
Row = TypeVar("Row")
Key = TypeVar("Key")


class Page(Schema, Generic[Item]):
    items: list[Item]
    next: str | None
    """Pass it as `cursor` for the following page. Null on the last."""


class PageQuery(Schema):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = None
    """The `next` of the page before."""

    def after(self, kind: type[Key]) -> Key | None:
        """The key of the last row of the page before; None for the first page."""
        if self.cursor is None:
            return None
        try:
            return _adapter(kind).validate_json(base64.urlsafe_b64decode(self.cursor + "=="))  # type: ignore[arg-type]
        except ValueError:
            raise BadRequest("This cursor is not the `next` of a page of this list.") from None

    def page(
        self, rows: Sequence[Row], show: Callable[[Row], Item], key: Callable[[Row], Any]
    ) -> Page[Item]:
        """Fetch `limit + 1` rows for this: the extra one tells that there is a next page."""
        shown = rows[: self.limit]
        cursor = encode_cursor(key(shown[-1])) if len(rows) > self.limit else None
        return Page(items=[show(row) for row in shown], next=cursor)


def encode_cursor(key: Any) -> str:
    return base64.urlsafe_b64encode(to_json(key)).decode().rstrip("=")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))
