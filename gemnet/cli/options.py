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
    Option(
        metavar="DIR", envvar="GEMNET_OUT", help="The output folder, for runs, tables and cache."
    ),
]
TrackingUri = Annotated[
    str | None,
    Option(
        metavar="URI",
        envvar="GEMNET_TRACKING_URI",
        help="Where runs are recorded: an MLflow server, or sqlite:///FILE. "
        "[default: OUT/mlflow.db]",
    ),
]
Address = Annotated[
    str | None,
    Option(
        metavar="HOST:PORT",
        envvar="GEMNET_ADDRESS",
        help="The Ray cluster to run on, or auto on its head node. [default: this machine]",
    ),
]
StorageOption = Annotated[
    str | None,
    Option(
        metavar="PLACE",
        envvar="GEMNET_STORAGE",
        help="A folder or s3:// URI that all nodes can reach, for inputs and checkpoints. "
        "[default: OUT]",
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
        help="The corpus's columns for word (or text), tag and sentence (an id), by number or "
        "name, as in word=2,tag=ner. [default: detected]",
    ),
]
GazetteerColumns = Annotated[
    list[str] | None,
    Option(
        metavar="[FILE:]ROLE=COLUMN,...",
        help="The gazetteer's columns for name, type, id and aliases, as in name=title,type=3. If "
        "each type has its own column, write TYPE=COLUMN, as in BRAND=vendor. Repeatable. "
        "[default: from its header]",
    ),
]
_LOG_COLUMN = "The query log's column of queries, by number or name, or 'line' for whole lines."
LogColumn = Annotated[str | None, Option(metavar="COLUMN", help=_LOG_COLUMN)]
QueryColumn = Annotated[
    str | None, Option("--column", "--log-column", metavar="COLUMN", help=_LOG_COLUMN)
]
EmbeddingOption = Annotated[
    list[str] | None,
    Option(
        metavar="KIND=PLACE",
        help="A pretrained embedding to add to the BiLSTM's input: vectors=FILE, fasttext=FILE, "
        "flair=FILE, elmo=DIR, or a Hugging Face model as frozen=NAME, or as tuned=NAME to "
        "fine-tune it first. Repeatable.",
    ),
]
Unlabelled = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE",
        help="A log of unlabelled queries, one on each line, for the arms "
        f"{' and '.join(LOG_ARMS)} to learn from. Repeatable.",
    ),
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE.py",
        envvar="GEMNET_PLUGIN",
        help="A Python file that adds your own arm with gemnet.register_arm. Repeatable.",
    ),
]
ChooseOn = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Choose the best model on this dev file or domain only. [default: all of dev]",
    ),
]
Baseline = Annotated[
    str | None,
    Option(
        metavar="ARM",
        parser=str.lower,
        help="Compare every other arm with this one, in contrasts.csv and the LaTeX tables. "
        "[default: the paper's pairs of arms]",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Gazetteers = Annotated[
    list[Path] | None,
    Option(
        metavar="PATH", help="The gazetteer: a file or folder of names and their types. Repeatable."
    ),
]
OtherGazetteers = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="A gazetteer to use instead of the model's own. Repeatable."),
]
Vectors = Annotated[
    Path | None,
    Option(
        metavar="FILE|NAME|none",
        help="The BiLSTM's word vectors: a file, a Hugging Face model or folder to take them from, "
        "or none to learn them from scratch. [default: $GEMNET_VECTORS, or else "
        "all-MiniLM-L6-v2; none in the demo and in sweep ace]",
    ),
]
MovedGazetteers = Annotated[
    list[Path] | None, Option(metavar="PATH", help="The run's gazetteers, if they have moved.")
]
MovedVectors = Annotated[
    Path | None, Option(metavar="FILE", help="The run's word vectors, if they have moved.")
]
MovedEmbeddings = Annotated[
    list[str] | None, Option(metavar="KIND=PLACE", help="The run's embeddings, if they have moved.")
]
Preset = Annotated[
    str, Option(metavar="NAME", help="The default settings: quick (for a CPU) or paper.")
]
ConfigFile = Annotated[
    Path | None, Option(metavar="FILE", help="Settings in YAML, which override the preset.")
]
ModelFolder = Annotated[Path, Argument(help="A model folder, saved by train or export.")]
InputKind = Annotated[
    Kind, Option("--input", case_sensitive=False, help="The kind of input that FILE holds.")
]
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
        help="Change one setting, as in train.epochs=10. It overrides the preset and --config. "
        "Repeatable.",
    ),
]


@dataclass(frozen=True)
class SweepOptions:
    """The options of every `gemnet sweep` command."""

    data: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH",
            help="The corpus: a folder of train, dev and test files, one labelled file, the name "
            "of a published corpus such as wnut17, or an s3:// URI. Repeatable. "
            "[default: the demo]",
        ),
    ] = None
    gazetteer: Gazetteers = None
    encoder: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="bilstm, a Hugging Face model or its folder. Repeatable. "
            "[default: bilstm and the preset's transformer, unless the study names its own above]",
        ),
    ] = None
    arm: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"A way to use the gazetteer: {', '.join(ARMS)}. Repeatable."),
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
            help="Train with seeds 1 to N. auto adds seeds until the dev scores give a clear "
            "answer. [default: 3, and fewer in the demo]",
        ),
    ] = None
    choose_on: ChooseOn = None
    baseline: Baseline = None
    budget: Annotated[
        str | None,
        Option(metavar="TIME", help="A time limit, such as 30m. Then report what has finished."),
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
        bool, Option("--dry-run", help="List the trials and any time estimate, and stop.")
    ] = False
    tracking_uri: TrackingUri = None
    address: Address = None
    storage: StorageOption = None
    cpus_per_trial: Annotated[
        int, Option(metavar="N", min=1, help="The CPU cores for each trial.")
    ] = 1
    gpus_per_trial: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="From 0 to 1. A fraction lets trials share a GPU, and 0 uses only the CPU. "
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
