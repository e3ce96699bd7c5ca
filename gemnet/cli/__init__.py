"""The `gemnet` command. Each command imports what it needs when it runs, so help is instant."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from gemnet import __version__
from gemnet.cli import gazetteer, sweeps
from gemnet.cli.arguments import protect_credentials, refuse_repeated_options
from gemnet.cli.output import MessageHandler, say
from gemnet.core.errors import InputError, ServiceError, TrainingError, lack_of_disk
from gemnet.extensions import offered

__all__ = ["main"]

_COMMANDS = {
    "check": ["check"],
    "stores": ["tables", "report", "ui"],
    "rerun": ["rerun"],
    "models": ["train", "export", "package"],
    "tag": ["tag"],
    "score": ["score"],
    "suggest": ["suggest"],
    "review": ["diff", "advise"],
    "doctor": ["doctor"],
}
"""The commands in each module of this package. Each is the function of its name."""


def make_app(command: str = "") -> typer.Typer:
    """Build the command line. Given a command's name, skip the modules of the other commands."""
    app = typer.Typer(
        help="Find out whether, and how, a gazetteer improves entity recognition on short text. "
        "To see a demo, run: gemnet sweep ablation",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    is_known = command == "sweep" or any(command in names for names in _COMMANDS.values())
    for module, names in _COMMANDS.items():
        if command in names or not is_known:
            for name in names:
                app.command()(getattr(import_module(f"{__name__}.{module}"), name))
    app.add_typer(sweeps.app, name="sweep")
    app.add_typer(gazetteer.app, name="gazetteer")
    for module in ["commands"] if is_known else ["commands", "command_groups"]:
        for add_commands in offered(module, "add_commands"):
            add_commands(app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gemnet {__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def main(command: Sequence[str] = ()) -> None:
    """Run the command line and exit with its status. `command` goes before the user's arguments."""
    logger = logging.getLogger("gemnet")
    logger.handlers, logger.propagate = [MessageHandler()], False
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    # The libraries make millions of lasting objects, which the collector need not search so often.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        words = [*command, *sys.argv[1:]]
        root = typer.main.get_command(make_app(*words[:1]))
        refuse_repeated_options(root, words)
        protect_credentials()
        root(words, prog_name="gemnet")
    except (InputError, ServiceError, TrainingError, OSError) as error:
        say(f"Error: {lack_of_disk(error) or error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
