"""Commands, run within the test's process: a new one takes seconds to load."""

import signal

from click.testing import CliRunner

from celltally.cli import main


def invoke(settings, *words):
    given = {"CELLTALLY_DATA": str(settings.data), "CELLTALLY_DATABASE_URL": settings.database_url}
    handler = signal.getsignal(signal.SIGTERM)
    try:
        return CliRunner().invoke(main, list(map(str, words)), env=given, catch_exceptions=False)
    finally:
        signal.signal(signal.SIGTERM, handler)
