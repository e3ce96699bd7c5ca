"""`gemnet train`, `gemnet export` and `gemnet package`: the commands that write a model."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from gemnet.cli import options
from gemnet.cli.output import messages, resumable, show
from gemnet.config.arms import ARMS, BUILT_IN_ARMS, LOG_ARMS
from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError
from gemnet.core.files import require_new_folder, size_in_words
from gemnet.data.columns import Columns
from gemnet.data.files import Encodings
from gemnet.data.published import locate_corpus

if TYPE_CHECKING:
    from gemnet.tagger.saved import Origin


Save = Annotated[Path, Option(metavar="MODEL", help="A new folder for the model.")]
InputSchema = Annotated[
    bool,
    Option(
        "--input-schema", help="Declare an input column, text, in the model's MLflow signature."
    ),
]


def train(
    context: typer.Context,
    save: Save,
    data: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="A folder of train, dev and test files, or one labelled file. [default: the demo]",
        ),
    ] = None,
    gazetteer: options.Gazetteers = None,
    encoder: Annotated[
        str, Option(metavar="NAME", help="bilstm, a Hugging Face model or its folder.")
    ] = "bilstm",
    arm: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"The way to use the gazetteer: {', '.join(ARMS)}. "
            "[default: moe-2stage with a gazetteer"
            + "".join(
                f"; {arm} with --unlabelled, unless clearly worse on dev" for arm in LOG_ARMS[-1:]
            )
            + "]",
        ),
    ] = None,
    vectors: options.Vectors = None,
    embedding: options.EmbeddingOption = None,
    unlabelled: options.Unlabelled = None,
    teacher: Annotated[
        Path | None,
        Option(
            metavar="MODEL",
            help="A stronger saved model, whose labels for --unlabelled this one learns from.",
        ),
    ] = None,
    plugin: options.Plugins = None,
    seeds: Annotated[
        int, Option(metavar="N", min=1, help="Train seeds 1 to N, and save the best on dev.")
    ] = 1,
    preset: options.Preset = "quick",
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    encoding: options.Encoding = None,
    columns: options.ColumnsOption = None,
    gazetteer_columns: options.GazetteerColumns = None,
    log_column: options.LogColumn = None,
    out: options.Out = options.DEFAULT_OUT,
    threads: Annotated[
        int | None, Option(metavar="N", min=1, max=1_024, help="CPU threads. [default: all cores]")
    ] = None,
    input_schema: InputSchema = False,
) -> None:
    """Train one model, with no Ray and no MLflow, and save it."""
    require_new_folder(save)
    from gemnet.studies.design import make_design
    from gemnet.studies.options import Options

    load_plugins(plugin or ())
    asked, work = Options.of(context.params), out / "train"
    design = make_design(asked, work, asked.single_arm_and_fallback)
    design.warn_of_unused_options()
    from gemnet.studies.shipping.train import train_model
    from gemnet.sweep.progress import Display

    with resumable():
        origin = train_model(design, work, save, threads, Display(messages), input_schema)
    _print_saved(origin, save)


def export(
    context: typer.Context,
    save: Save,
    out: options.Out = options.DEFAULT_OUT,
    tracking_uri: options.TrackingUri = None,
    data: Annotated[
        str | None, Option(metavar="NAME", help="Choose among the runs on this corpus.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="Choose among the runs with this encoder.")
    ] = None,
    arm: Annotated[
        str | None, Option(metavar="NAME", help="Choose among the runs of this arm.")
    ] = None,
    run: Annotated[str | None, Option(metavar="ID", help="Export the run with this id.")] = None,
    choose_on: options.ChooseOn = None,
    gazetteer: options.MovedGazetteers = None,
    vectors: options.MovedVectors = None,
    embedding: options.MovedEmbeddings = None,
    encoding: options.Encoding = None,
    gazetteer_columns: options.GazetteerColumns = None,
    input_schema: InputSchema = False,
) -> None:
    """Save the model of a sweep that did best on dev.

    A run whose gazetteer was given gold entities (an oracle) is never chosen.
    """
    require_new_folder(save)
    from gemnet.report.tables import read_record
    from gemnet.studies.kinds import REPORTS
    from gemnet.studies.options import Options
    from gemnet.studies.shipping.choice import RunFilter, choose
    from gemnet.tracking.store import Store

    moved = Options.of(context.params | {"choose_on": None})
    store = Store(out, tracking_uri, create=False)
    record = read_record(store, out, REPORTS)
    result, notes = choose(record, RunFilter(data, encoder, arm, run), choose_on)
    from gemnet.studies.shipping.export import export_model

    _print_saved(export_model(store, result, notes, moved, save, input_schema), save)


def _print_saved(origin: "Origin", folder: Path) -> None:
    how = ", cross-validated" if origin.test_source == "folds" else ""
    scores = ", ".join(
        f"{origin.marked(name)} {of['ner_f1']:.2f}" for name, of in origin.scores.items()
    )
    plugin = "" if origin.arm in BUILT_IN_ARMS else " --plugin FILE.py"
    show(
        f"Saved {origin.arm} with {origin.encoder}, seed {origin.seed} ({origin.config}).",
        f"F1{' (oracle)' if origin.oracle else ''}{how}: {scores}",
        *origin.notes,
        f"Tag with it: gemnet tag {shlex.quote(str(folder))} FILE{plugin}",
    )


def package(
    model: options.ModelFolder,
    name: Annotated[str, Option(metavar="NAME", help="The name to import, such as shop_tagger.")],
    save: Annotated[Path, Option(metavar="DIR", help="A new folder for the wheel.")],
    version: Annotated[str, Option(metavar="VERSION", help="The wheel's version.")] = "1.0",
    int8: Annotated[
        bool, Option("--int8", help="Quantize a transformer, for size and speed. Needs --data.")
    ] = False,
    data: Annotated[
        str | None, Option(metavar="DIR", help="Score the package on the dev set of this corpus.")
    ] = None,
    encoding: options.Encoding = None,
    columns: options.ColumnsOption = None,
) -> None:
    """Package a model as a Python wheel, with a Dockerfile.

    The wheel tags without torch, and the Dockerfile serves it over HTTP.
    """
    require_new_folder(save)
    from gemnet.packager.wheel import Release
    from gemnet.review.cases import corpus_for, reader_for
    from gemnet.tagger.saved import open_model

    release, saved, dev = Release.checked(name, version), open_model(model), None
    from gemnet.packager.package import require_packageable, write_package

    require_packageable(model, saved, int8)
    if int8 and not data:
        raise InputError(
            "--int8 changes some tags, so it must be scored. Give the corpus as --data."
        )
    if data:
        read = reader_for(saved, Encodings.parse(encoding).data, Columns.parse(columns))
        dev = corpus_for(saved, locate_corpus(data), read).dev
    made = write_package(save, release, model, saved, int8, dev.sentences if dev else None)
    wheel = save / release.wheel
    show(
        f"Wrote {wheel} ({size_in_words(wheel.stat().st_size)}) and a Dockerfile.",
        *([made.dev.describe(made.precision)] if made.dev else []),
        f"Serve it: pip install {shlex.quote(str(wheel))} && python -m {name} serve",
    )
