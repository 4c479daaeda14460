"""Errors whose message is written for the person who will read it."""

import errno


def is_full_disk(error: BaseException) -> bool:
    """It is never the fault of a file that was being read at the time."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


class CelltallyError(Exception):
    """Something that a person can understand and act on; shown without a traceback."""


class InputError(CelltallyError):
    """A file or a value cannot be used. The message gives the cause."""


class TooLargeError(InputError):
    """Input is past one of the stated limits."""


class NotFoundError(CelltallyError):
    """The thing does not exist, or the caller may not know that it does."""


class ConflictError(CelltallyError):
    """The request does not fit the present state, such as a name that is taken."""


class NotSignedInError(CelltallyError):
    """No valid session, token or link."""


class ForbiddenError(CelltallyError):
    """The caller's role does not allow this."""


class ThrottledError(CelltallyError):
    """Too many attempts in a short time."""


class UnlinkedError(InputError):
    """The file of an image that is read in place is missing, or no longer holds that image."""
