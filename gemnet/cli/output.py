"""Results go to standard output. Progress and messages go to standard error."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console

results = Console(markup=False, emoji=False, highlight=False)
messages = Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(text: str) -> None:
    """Print a message, without wrapping it."""
    messages.print(text, soft_wrap=True)


def show(*lines: str) -> None:
    """Print lines of the result without wrapping them, so that paths and commands can be copied."""
    for line in lines:
        results.print(line, soft_wrap=True)


@contextmanager
def resumable() -> Iterator[None]:
    """End a training command on Ctrl-C or SIGTERM, and tell the user how to resume it."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Run the same command again to resume from the last checkpoint.")
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, before)


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(f"{prefix}{record.getMessage()}")
