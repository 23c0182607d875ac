"""zip, 7z and tar archives, read as streams. No member's name is ever used as a path."""

from earmark.formats.archives.member import ArchiveError, Member
from earmark.formats.archives.walk import is_archive, members

__all__ = ["ArchiveError", "Member", "is_archive", "members"]
