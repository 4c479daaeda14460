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
    if getattr(error.orig, "sqlstate", None) == "53100":
        return FULL
    if isinstance(error, OperationalError) or error.connection_invalidated:
        return f"{UNREACHABLE}: {str(error.orig).partition(chr(10))[0].rpartition(':')[2].strip()}."
    return None


_SQLITE_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
