"""The log, on standard error."""

import logging
import re

# Sessions, tokens, links and their digests have 64 digits; a file's key, which helps, has 32.
SECRETS = re.compile(r"[0-9a-f]{33,}|\$argon2[\w$=,+/]+")


class WithoutSecrets(logging.Formatter):
    """A path may hold a one-time link, and a database error quotes the row that it was saving."""

    def format(self, record: logging.LogRecord) -> str:
        return SECRETS.sub("[hidden]", super().format(record))


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(WithoutSecrets("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
