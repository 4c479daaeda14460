"""Where a system's defaults for a process would get in the way."""

import io
import sys
from contextlib import suppress

OPEN_FILES = 4_096


def prepare_process() -> None:
    _print_any_name()
    _allow_many_files()


def _print_any_name() -> None:
    """Redirected output on Windows has a code page, which lacks most letters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _allow_many_files() -> None:
    """macOS starts with 256, and each request that reads SQLite holds three."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            with suppress(ValueError, OSError):
                wanted = min(OPEN_FILES, hard) if hard >= 0 else OPEN_FILES
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
