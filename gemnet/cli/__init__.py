"""The `gemnet` command. Each command imports what it needs when it runs, so help is instant."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Sequence

import typer

from gemnet import __version__
from gemnet.cli import check, doctor, gazetteer, models, review, score, stores, sweeps, tag
from gemnet.cli.arguments import protect_credentials, refuse_repeated_options
from gemnet.cli.output import MessageHandler, say
from gemnet.cli.rerun import rerun
from gemnet.cli.suggest import suggest
from gemnet.core.errors import InputError, ServiceError, lack_of_disk
from gemnet.extensions import offered

__all__ = ["main"]

app = typer.Typer(
    help="Find out whether, and how, a gazetteer improves entity recognition on short text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(sweeps.app, name="sweep")
app.command()(stores.tables)
app.command()(stores.report)
app.command()(stores.ui)
app.command()(rerun)
app.command()(score.score)
app.command()(models.train)
app.command()(models.export)
app.command()(models.package)
app.command()(tag.tag)
app.command()(doctor.doctor)
app.command()(suggest)
app.command()(review.diff)
app.command()(review.advise)
app.add_typer(check.app)
app.add_typer(gazetteer.app, name="gazetteer")
for add_commands in offered("commands", "add_commands"):
    add_commands(app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gemnet {__version__}")
        raise typer.Exit


@app.callback()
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
        root, words = typer.main.get_command(app), [*command, *sys.argv[1:]]
        refuse_repeated_options(root, words)
        protect_credentials()
        root(words, prog_name="gemnet")
    except (InputError, ServiceError, OSError) as error:
        say(f"Error: {lack_of_disk(error) or error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
