"""The command `gemnet sweep ace`."""

from typing import Annotated

from typer import Option, Typer

from gemnet.cli.options import SweepOptions, with_sweep_options
from gemnet.extensions.ace.settings import CHOICES


@with_sweep_options
def ace(
    options: SweepOptions,
    variant: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"{', '.join(CHOICES)}. Repeatable. [default: all]"),
    ] = None,
) -> None:
    """Fine-tune each --encoder, and search for the best concatenation of embeddings (ACE).

    The candidates are those encoders, each --embedding, word vectors and a character CNN.
    Given a gazetteer, the variant joined trains the arm none and each --arm (moe-2stage by
    default) on the selected candidates. The variant brief trains the same arms on all
    candidates, after one epoch of fine-tuning, and needs no search.
    """
    from gemnet.cli.planning import run_sweep
    from gemnet.extensions.ace import study

    run_sweep(study.STUDY, study.ace, options, variants=variant or ())


def add_commands(app: Typer) -> None:
    """Add `ace` to the subcommands of `gemnet sweep`."""
    (sweeps,) = (group.typer_instance for group in app.registered_groups if group.name == "sweep")
    assert sweeps
    sweeps.command()(ace)
