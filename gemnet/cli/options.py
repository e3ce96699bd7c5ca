"""The options that several commands share."""

import functools
import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gemnet.config.arms import ARMS, LOG_ARMS
from gemnet.data.source import Kind

Out = Annotated[
    Path,
    Option(metavar="DIR", envvar="GEMNET_OUT", help="The folder for runs, tables and the cache."),
]
TrackingUri = Annotated[
    str | None,
    Option(
        metavar="URI",
        envvar="GEMNET_TRACKING_URI",
        help="An MLflow server, or sqlite:///FILE. [default: OUT/mlflow.db]",
    ),
]
Address = Annotated[
    str | None,
    Option(
        metavar="HOST:PORT",
        envvar="GEMNET_ADDRESS",
        help="A Ray cluster, or auto on its head. [default: local]",
    ),
]
StorageOption = Annotated[
    str | None,
    Option(
        metavar="PLACE",
        envvar="GEMNET_STORAGE",
        help="A folder or s3:// URI that all nodes reach. [default: OUT]",
    ),
]
Encoding = Annotated[
    list[str] | None,
    Option(
        metavar="[KIND=]NAME",
        help="The encoding of your text files, such as cp1252. KIND limits it to data, gazetteer, "
        "vectors or unlabelled. Repeatable. [default: utf-8]",
    ),
]
ColumnsOption = Annotated[
    str | None,
    Option(
        metavar="ROLE=COLUMN,...",
        help="Where a corpus has its word (or text), tag and sentence id, by number or name, as "
        "in word=2,tag=ner. [default: found from the file]",
    ),
]
GazetteerColumns = Annotated[
    list[str] | None,
    Option(
        metavar="[FILE:]ROLE=COLUMN,...",
        help="Where a table of names has its name, type, id and aliases, as in name=title,type=3, "
        "or the names of each TYPE, as in BRAND=vendor. Repeatable. [default: from its header]",
    ),
]
_LOG_COLUMN = "The log's column of queries, by number or name, or 'line' for whole lines."
LogColumn = Annotated[str | None, Option(metavar="COLUMN", help=_LOG_COLUMN)]
QueryColumn = Annotated[
    str | None, Option("--column", "--log-column", metavar="COLUMN", help=_LOG_COLUMN)
]
EmbeddingOption = Annotated[
    list[str] | None,
    Option(
        metavar="KIND=PLACE",
        help="A frozen input of the BiLSTM: vectors, fasttext or flair=FILE, elmo=DIR, or a "
        "Hugging Face model as frozen=NAME, or as tuned=NAME to fine-tune it first. Repeatable.",
    ),
]
Unlabelled = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE",
        help=f"A log of queries, one on each line, for {' and '.join(LOG_ARMS)}. Repeatable.",
    ),
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE.py",
        envvar="GEMNET_PLUGIN",
        help="A Python file to run, which calls gemnet.register_arm. Repeatable.",
    ),
]
ChooseOn = Annotated[
    str | None,
    Option(metavar="NAME", help="The dev file or domain on which to choose. [default: all]"),
]
Baseline = Annotated[
    str | None,
    Option(
        metavar="ARM",
        parser=str.lower,
        help="Measure every other arm from this one, in contrasts.csv and the LaTeX tables. "
        "[default: the paper's pairs of arms]",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Gazetteers = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="A file or folder of names and their types. Repeatable."),
]
OtherGazetteers = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="Names to use in place of the model's. Repeatable."),
]
Vectors = Annotated[
    Path | None,
    Option(
        metavar="FILE|NAME|none",
        help="A file of word vectors; a Hugging Face model or its folder, whose word pieces give "
        "them; or none, to learn them with no download. [default: GEMNET_VECTORS, or else "
        "all-MiniLM-L6-v2; the demo and ace: none]",
    ),
]
Preset = Annotated[str, Option(metavar="NAME", help="The default settings: quick or paper.")]
ConfigFile = Annotated[
    Path | None, Option(metavar="FILE", help="Settings in YAML, which override the preset.")
]
ModelFolder = Annotated[Path, Argument(help="A model's folder, as train or export saved it.")]
InputKind = Annotated[Kind, Option("--input", case_sensitive=False, help="What FILE holds.")]
SampleSeed = Annotated[int, Option(metavar="N", help="The seed for random sampling.")]
DEFAULT_OUT = Path("runs")


def _each_key_once(options: list[str] | None) -> list[str] | None:
    from gemnet.config.layers import require_distinct

    require_distinct(options or ())
    return options


Assignments = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="SECTION.KEY=VALUE",
        callback=_each_key_once,
        help="One setting, over the preset and --config. Repeatable, with each key once.",
    ),
]


@dataclass(frozen=True)
class SweepOptions:
    """The options of every `gemnet sweep` command."""

    data: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH",
            help="A folder of train, dev and test files, one labelled file, a published name or "
            "an s3:// URI. Repeatable. [default: the demo]",
        ),
    ] = None
    gazetteer: Gazetteers = None
    encoder: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="bilstm, a Hugging Face model or its folder. Repeatable. "
            "[default: bilstm and the preset's transformer]",
        ),
    ] = None
    arm: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"{', '.join(ARMS)}. Repeatable.")
    ] = None
    plugin: Plugins = None
    vectors: Vectors = None
    embedding: EmbeddingOption = None
    unlabelled: Unlabelled = None
    encoding: Encoding = None
    columns: ColumnsOption = None
    gazetteer_columns: GazetteerColumns = None
    log_column: LogColumn = None
    seeds: Annotated[
        str | None,
        Option(
            metavar="N|auto",
            help="Seeds 1 to N, or as many as dev needs to settle the answer. "
            "[default: 3; most demos: 1]",
        ),
    ] = None
    choose_on: ChooseOn = None
    baseline: Baseline = None
    budget: Annotated[
        str | None,
        Option(metavar="TIME", help="Stop by then, as in 30m, with tables of what has finished."),
    ] = None
    preset: Preset = "quick"
    config: ConfigFile = None
    assignments: Assignments = None
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="SECTION.KEY=A,B,...",
            help="Run the sweep with each of these values. Repeatable, for every combination.",
        ),
    ] = None
    out: Out = DEFAULT_OUT
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the trials, with their time if known, and stop.")
    ] = False
    tracking_uri: TrackingUri = None
    address: Address = None
    storage: StorageOption = None
    cpus_per_trial: Annotated[
        int, Option(metavar="N", min=1, help="The threads of each trial.")
    ] = 1
    gpus_per_trial: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="From 0 to 1. A fraction packs trials on a GPU, and 0 keeps to the CPU. "
            "[default: chosen from the model's memory and the node's cores]",
        ),
    ] = None
    started: float = field(default_factory=time.monotonic, init=False)


def with_sweep_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of `SweepOptions` in place of the command's first parameter."""
    shared = inspect.signature(SweepOptions).parameters
    _, *specific = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        command(SweepOptions(**{name: values.pop(name) for name in shared}), **values)

    parameters = [*specific, *shared.values()]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
