"""Failures that are no fault of the input or the code, and pass once their cause is mended."""

from sqlalchemy.exc import DBAPIError, OperationalError

from celltally.errors import is_full_disk

FULL = "The disk is full, so nothing was saved. celltally goes on by itself once there is room."
UNREACHABLE = "The database cannot be reached"


def trouble(error: BaseException) -> str | None:
    """What to tell people, if it is such a failure."""
    if is_full_disk(error):
        return FULL
    if not isinstance(error, DBAPIError):
        return None
    if hasattr(error.orig, "sqlite_errorname"):
        return FULL if error.orig.sqlite_errorname in _SQLITE_FULL else None  # type: ignore[union-attr]
    if (state := getattr(error.orig, "sqlstate", None) or "") == "53100":
        return FULL
    if state.startswith("54"):  # a value or a statement is too large, and would be so again
        return None
    if isinstance(error, OperationalError) or error.connection_invalidated:
        return f"{UNREACHABLE}: {str(error.orig).partition(chr(10))[0].rpartition(':')[2].strip()}."
    return None


def unusable(error: BaseException) -> str | None:
    """The same for a SQLite file that is damaged or may not be written, which will not pass."""
    cause = getattr(error, "orig", error)
    if getattr(cause, "sqlite_errorname", "").startswith(_SQLITE_UNUSABLE):
        return f"The data folder's database cannot be used: {cause}."
    return None


_SQLITE_UNUSABLE = ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_CANTOPEN", "SQLITE_READONLY")
_SQLITE_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
