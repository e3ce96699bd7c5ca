"""Results go to standard output. Progress and messages go to standard error."""

import logging

from rich.console import Console

results = Console(markup=False, emoji=False, highlight=False)
messages = Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(text: str) -> None:
    messages.print(text, soft_wrap=True)


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(f"{prefix}{record.getMessage()}")
