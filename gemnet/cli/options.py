"""The options that several commands share."""

import functools
import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gemnet.config.arms import ARMS
from gemnet.core.credentials import without_credentials
from gemnet.core.errors import InputError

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
        help="Of your text files, such as cp1252, or of one kind: data, gazetteer, vectors or "
        "unlabelled. Repeatable. [default: utf-8]",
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
        help="A log of queries, one on each line, for moe-robust and moe-adapt. Repeatable.",
    ),
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE.py",
        envvar="GEMNET_PLUGIN",
        help="Python that calls gemnet.register_arm. It is run. Repeatable.",
    ),
]
ChooseOn = Annotated[
    str | None,
    Option(metavar="NAME", help="The dev file or domain that chooses. [default: all of dev]"),
]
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
    data: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH",
            help="A folder of train, dev and test files, one labelled file, a published name or "
            "an s3:// URI. Repeatable. [default: the demo]",
        ),
    ] = None
    gazetteer: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Names and their types. Several feed one model."),
    ] = None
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
    vectors: Annotated[
        Path | None, Option(metavar="FILE", help="Word vectors. [default: learn them]")
    ] = None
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
    budget: Annotated[
        str | None,
        Option(metavar="TIME", help="Stop by then, as in 30m, with tables of what has finished."),
    ] = None
    preset: Annotated[str, Option(metavar="NAME", help="quick or paper.")] = "quick"
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Settings in YAML, over the preset.")
    ] = None
    assignments: Assignments = None
    out: Out = DEFAULT_OUT
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the trials, with their time if known, and stop.")
    ] = False
    tracking_uri: TrackingUri = None
    address: Address = None
    storage: StorageOption = None
    cpus_per_trial: Annotated[int, Option(metavar="N", min=1, help="Threads of a trial.")] = 1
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


def refuse_repeated_options(root: Any, words: Sequence[str]) -> None:
    """Refuse two different values for an option that takes one. typer would keep the last."""
    first: dict[str, str] = {}
    for flag, value, _ in single_valued_options(root, words):
        if first.setdefault(flag, value) != value:
            both = " and ".join(without_credentials(given) for given in (first[flag], value))
            raise InputError(f"{flag} is given twice, as {both}. It takes one value: remove one.")


def single_valued_options(command: Any, words: Sequence[str]) -> Iterator[tuple[str, str, range]]:
    """Yield each option in `words` that takes one value, with that value and its positions."""
    at = 0
    while at < len(words) and words[at] in getattr(command, "commands", ()):
        command, at = command.commands[words[at]], at + 1
    options = [p for p in command.params if p.param_type_name == "option" and not p.is_flag]
    is_repeatable = {flag: option.multiple for option in options for flag in option.opts}
    while at < len(words) and words[at] != "--":
        start, (flag, equals, value) = at, words[at].partition("=")
        if flag in is_repeatable and not equals and at + 1 < len(words):
            value = words[at := at + 1]
        at += 1
        if flag in is_repeatable and not is_repeatable[flag]:
            yield flag, value, range(start, at)
