"""`gemnet diff`"""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from gemnet.cli.options import ColumnsOption, Encoding, GazetteerColumns, Plugins
from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError
from gemnet.core.markdown import CONTROLS
from gemnet.data.columns import Columns
from gemnet.data.files import Encodings
from gemnet.data.published import locate_gazetteer
from gemnet.data.stream import Kind

if TYPE_CHECKING:
    from gemnet.gazetteer.entries import Gazetteer
    from gemnet.review.diff import Change, Diff
    from gemnet.tagger.saved import SavedModel


def diff(
    model: Annotated[Path, Argument(help="The model as it is now.")],
    file: Annotated[Path, Argument(help="A text on each line, or a labelled corpus file.")],
    gazetteer: Annotated[
        list[str] | None, Option(metavar="FILE", help="In place of the model's names. Repeatable.")
    ] = None,
    against: Annotated[
        Path | None, Option(metavar="MODEL", help="The model that would replace it.")
    ] = None,
    add: Annotated[Path | None, Option(metavar="FILE", help="Names to add to the model's.")] = None,
    remove: Annotated[Path | None, Option(metavar="FILE", help="Names to take from them.")] = None,
    max_loss: Annotated[
        float | None,
        Option(metavar="POINTS", min=0, help="Of F1. [default: 0, if no limit is given]"),
    ] = None,
    max_broken: Annotated[
        int | None, Option(metavar="N", min=0, help="Texts that were right and no longer are.")
    ] = None,
    max_changed: Annotated[
        float | None, Option(metavar="PERCENT", min=0, max=100, help="Of the texts.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    kind: Annotated[
        Kind, Option("--input", case_sensitive=False, help="What FILE holds.")
    ] = "auto",
    encoding: Encoding = None,
    columns: ColumnsOption = None,
    gazetteer_columns: GazetteerColumns = None,
    plugin: Plugins = None,
) -> None:
    """Show what new names or another model change. Past a limit, the exit status is 1."""
    if not (gazetteer or against or add or remove):
        raise InputError("there is nothing to compare. Give --gazetteer FILE or --against MODEL.")
    from gemnet.gazetteer.entries import split_columns
    from gemnet.review.cases import read_cases
    from gemnet.review.diff import Diff, Limits
    from gemnet.tagger.saved import open_model
    from gemnet.tagger.tagger import Tagger

    encodings, old, new = Encodings.parse(encoding), open_model(model), open_model(against or model)
    load_plugins(plugin or ())
    cases = read_cases(file, encodings.data, kind, Columns.parse(columns), old)
    if not (first := next(cases, None)):
        raise InputError(f"{file}: holds no text, so nothing would be checked. Give another file.")
    names, edits = list(map(locate_gazetteer, gazetteer or ())), [*filter(None, (add, remove))]
    of_names, of_edits = split_columns(gazetteer_columns or (), names, edits)
    added, removed = (_names(path, encodings.gazetteer, of_edits, new) for path in (add, remove))
    after = Tagger.load(
        against or model, names or None, encoding=encodings.gazetteer, gazetteer_columns=of_names
    )
    if removed:
        after.remove_names(removed)
    if added:
        after.add_names(added)

    compared, changes = Diff(Tagger.load(model), after), []
    for change in compared.changes(chain([first], cases)):
        if as_json:
            changes.append(change.as_json())
        else:
            print("\n".join(CONTROLS.sub(" ", line) for line in _lines_of(change)))
    if (max_loss is not None and not compared.gain) or (
        max_broken is not None and not compared.counts
    ):
        option = "--max-broken" if max_loss is None else "--max-loss"
        raise InputError(f"{option}: {file} has no labelled entities. Use --max-changed.")
    faults = compared.faults(Limits(max_loss, max_broken, max_changed))
    if as_json:
        verdict = {"passed": not faults, "faults": faults, "changes": changes}
        print(json.dumps({"format": 1} | compared.as_json() | verdict, indent=1))
    else:
        print("\n" if compared.effects else "", *_summary(compared), sep="", end="")
        is_gate = compared.counts or max_changed is not None
        passed = "Passed." if is_gate else "With no labels, only --max-changed can fail it."
        print(f"Failed: {'; '.join(faults)}." if faults else passed)
    if faults:
        raise typer.Exit(1)


def _names(
    path: Path | None, encoding: str, columns: list[str], model: "SavedModel"
) -> "Gazetteer":
    """Unlike a whole gazetteer, it may hold none."""
    from gemnet.gazetteer.entries import columns_for, read_gazetteer
    from gemnet.gazetteer.live import require_types

    if path is None:
        return {}
    if model.fixed_names:
        raise InputError(f"{path}: {model.fixed_names}")
    names = read_gazetteer(
        [path], encoding, columns_for([path], columns), model.shape.gazetteer_types
    )
    require_types(names, model.shape.gazetteer_types, str(path))
    return names


def _lines_of(change: "Change") -> Iterator[str]:
    case = change.case
    place = [f"line {case.line}"] if case.line else []
    yield f"{', '.join(filter(None, [*place, change.effect]))}: {case.string}"
    for sign, entities in (("-", change.lost), ("+", change.gained)):
        for entity in entities:
            yield f"  {sign} {entity.text} ({', '.join([entity.type, *entity.ids[:1]])})"


def _summary(compared: "Diff") -> Iterator[str]:
    effects = compared.effects
    yield f"{effects.total():,} of {compared.texts:,} texts changed"
    yield f": {effects['fixed']:,} fixed, {effects['broken']:,} broken" if compared.counts else ""
    yield ".\n"
    if gain := compared.gain:
        interval = gain.interval
        yield (
            f"F1 goes from {gain.before:.2f} to {gain.after:.2f}: {interval.gain:+z.2f}, with a "
            f"95% interval of {interval.low:+z.2f} to {interval.high:+z.2f}.\n"
        )
