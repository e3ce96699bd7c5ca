"""`gemnet tag`: tagging a file or standard input with a saved model."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gemnet.cli import options
from gemnet.cli.output import say
from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError
from gemnet.data.columns import Columns
from gemnet.data.files import Encodings, require_file
from gemnet.data.published import locate_gazetteer
from gemnet.data.stream import read_inputs


def tag(
    model: options.ModelFolder,
    file: Annotated[
        Path | None,
        Argument(help="A text on each line, a table, or a corpus. [default: standard input]"),
    ] = None,
    gazetteer: options.OtherGazetteers = None,
    pins: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Names that always get the type listed here, whatever the model predicts. With "
            "the type O, they are never entities. Repeatable.",
        ),
    ] = None,
    format_: Annotated[
        Literal["jsonl", "conll"],
        Option("--format", case_sensitive=False, help="The output's format."),
    ] = "jsonl",
    threshold: Annotated[
        float, Option(metavar="P", help="Leave out the entities with a confidence under P.")
    ] = 0,
    candidates: Annotated[
        bool,
        Option("--candidates", help="Add the gazetteer entries that each entity may refer to."),
    ] = False,
    kind: options.InputKind = "auto",
    document: Annotated[
        bool,
        Option("--document", help="Read the inputs as consecutive sentences of one document."),
    ] = False,
    encoding: options.Encoding = None,
    columns: options.ColumnsOption = None,
    gazetteer_columns: options.GazetteerColumns = None,
    precision: Annotated[
        Literal["auto", "fp32"] | None,
        Option(
            case_sensitive=False,
            help="auto uses bf16 where that is faster, and a few tags may then depend on the "
            "batch. [default: fp32]",
        ),
    ] = None,
    address: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Spread the work over this Ray cluster, or auto."),
    ] = None,
    plugin: options.Plugins = None,
) -> None:
    """Print the entities of each line or sentence, in order."""
    from gemnet.gazetteer.entries import split_columns
    from gemnet.tagger.output import printed
    from gemnet.tagger.saved import open_model, require_plugin
    from gemnet.tagger.tagger import Tagger, gazetteer_for, pins_for, require_threshold

    encodings, layout = Encodings.parse(encoding), Columns.parse(columns)
    require_threshold(threshold)
    if candidates and format_ != "jsonl":
        raise InputError(f"--format {format_} has no place for --candidates. Leave one out.")
    form = "candidates" if candidates else format_
    path = None if file == Path("-") else file
    if path and (path.is_dir() or not path.exists()):  # Before the model loads. A pipe is fine.
        require_file(path)
    saved, names = open_model(model), None
    load_plugins(plugin or ())
    paths = list(map(locate_gazetteer, gazetteer or ()))
    of_names, of_pins = split_columns(gazetteer_columns or (), paths, pins or ())
    if paths:
        names = gazetteer_for(saved, paths, encodings.gazetteer, of_names)
    pinned = pins_for(saved, pins, encodings.gazetteer, of_pins) if pins else {}
    block = saved.config.context.sentences if document and saved.config.context else 1
    if document and block == 1:
        say("Warning: --document changes nothing: this model was trained without context.")
    if address:
        require_plugin(model, saved)
        from gemnet.sweep.tagging import TaggingJob, tag_on_cluster

        job = TaggingJob(model, saved, names, precision, form, block, pinned, threshold)
        parts = tag_on_cluster(job, path, encodings.data, kind, address, layout)
    else:
        tagger = Tagger(model, saved, names, precision)
        if pinned:
            tagger.pin_names(pinned)
        parts = (
            printed(
                inputs,
                tagger.tag_many(
                    (i.content for i in inputs), document=document, threshold=threshold
                ),
                form,
                saved.config.rule,
            )
            for inputs in read_inputs(path, encodings.data, kind, block, layout)
        )
    output = sys.stdout.buffer
    with closing(parts):
        for part in parts:
            output.write(part)
            output.flush()
