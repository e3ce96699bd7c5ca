"""`gemnet diff` and `gemnet advise`: trying changes to a saved model's names."""

import json
import shlex
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from gemnet.cli import options
from gemnet.cli.output import results, say, show
from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError
from gemnet.core.files import new_folder, require_new_folder
from gemnet.core.formatting import CONTROLS
from gemnet.data.columns import Columns
from gemnet.data.files import Encodings
from gemnet.data.published import locate_corpus, locate_gazetteer

if TYPE_CHECKING:
    from gemnet.gazetteer.entries import Gazetteer
    from gemnet.review.advice import Advice
    from gemnet.review.diff import Change, Diff
    from gemnet.tagger.saved import SavedModel


def diff(
    model: options.ModelFolder,
    file: Annotated[Path, Argument(help="A text on each line, or a labelled corpus file.")],
    gazetteer: options.OtherGazetteers = None,
    against: Annotated[
        Path | None, Option(metavar="MODEL", help="Another model to compare with.")
    ] = None,
    add: Annotated[Path | None, Option(metavar="FILE", help="Names to add to the model's.")] = None,
    remove: Annotated[
        Path | None, Option(metavar="FILE", help="Names to remove from the model's.")
    ] = None,
    max_loss: Annotated[
        float | None,
        Option(
            metavar="POINTS",
            min=0,
            help="Fail if F1 falls by more than this. [default: 0, if no limit is given]",
        ),
    ] = None,
    max_broken: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Fail if more than N correctly tagged texts become wrong."),
    ] = None,
    max_changed: Annotated[
        float | None,
        Option(
            metavar="PERCENT", min=0, max=100, help="Fail if more than this share of texts changes."
        ),
    ] = None,
    as_json: options.AsJson = False,
    kind: options.InputKind = "auto",
    encoding: options.Encoding = None,
    columns: options.ColumnsOption = None,
    gazetteer_columns: options.GazetteerColumns = None,
    plugin: options.Plugins = None,
) -> None:
    """Show which tags change with other names or another model.

    The exit status is 1 if the changes pass one of the --max limits.
    """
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
    added, removed = (
        _read_edits(path, encodings.gazetteer, of_edits, new) for path in (add, remove)
    )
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


def _read_edits(
    path: Path | None, encoding: str, columns: list[str], model: "SavedModel"
) -> "Gazetteer":
    """Read the names of `--add` or `--remove`. Unlike a gazetteer, the file may be empty."""
    from gemnet.gazetteer.entries import columns_for, read_gazetteer
    from gemnet.gazetteer.live import require_types

    if path is None:
        return {}
    if model.why_names_are_fixed:
        raise InputError(f"{path}: {model.why_names_are_fixed}")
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
            f"95% interval of {interval.low:+.2f} to {interval.high:+.2f}.\n"
        )


SHOWN = 10


def advise(
    model: options.ModelFolder,
    data: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="A corpus, whose dev set is used, or a labelled file. [default: the dev set of "
            "the model's run in OUT]",
        ),
    ] = None,
    unlabelled: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A log of queries, to find new names in. Repeatable."),
    ] = None,
    min_count: Annotated[
        int,
        Option(
            metavar="N", min=1, help="Only suggest names that are on at least N lines of the log."
        ),
    ] = 2,
    save: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder for the advice, as files.")
    ] = None,
    out: options.Out = options.DEFAULT_OUT,
    tracking_uri: options.TrackingUri = None,
    encoding: options.Encoding = None,
    columns: options.ColumnsOption = None,
    log_column: options.LogColumn = None,
    plugin: options.Plugins = None,
) -> None:
    """Suggest names to add to or remove from a model's gazetteer.

    The advice comes from dev errors and any query log, never from test.
    """
    from gemnet.review.advice import Adviser
    from gemnet.review.evidence import dev_from_files, dev_from_store, queries_in
    from gemnet.tagger.saved import open_model

    if save:
        require_new_folder(save)
    encodings, saved = Encodings.parse(encoding), open_model(model)
    if saved.why_names_are_fixed:
        raise InputError(f"{model}: {saved.why_names_are_fixed}")
    if saved.origin.is_dev_tested and not data:
        raise InputError(
            f"{model}: its sweep was cross-validated, so every stored text is a test text, and "
            "names from those would inflate the next sweep's gain. Give --data with a dev file of "
            "other texts."
        )
    load_plugins(plugin or ())
    if data:
        evidence = dev_from_files(
            locate_corpus(data), encodings.data, Columns.parse(columns), saved
        )
    else:
        evidence = dev_from_store(out, tracking_uri, saved)
    log = queries_in(unlabelled or [], encodings.unlabelled, evidence.test_texts, log_column)
    say(f"Trying names on {len(evidence.dev):,} dev texts.")
    adviser = Adviser(model, saved, evidence.dev)
    harmful, lacking = adviser.to_remove(), adviser.to_add(log, min_count)
    _print_advice("to remove, the most harmful first", harmful, has_log=False)
    _print_advice("to add, the most frequent first", lacking, has_log=bool(log))
    if advice := [*harmful, *lacking]:
        before, after = adviser.follow(advice)
        show(
            f"Following all this advice takes dev F1 from {before:.1f} to {after:.1f}. The advice "
            "came from those same texts, so expect a far smaller gain on others."
        )
    if save:
        _save_advice(advice, save)
        words = ["--add", save / "add.json", "--remove", save / "remove.json"]
        show(
            f"All the advice is in {save / 'advice.csv'}. Check it on other labelled texts:",
            f"gemnet diff {shlex.quote(str(model))} FILE {shlex.join(map(str, words))}",
        )
    elif advice:
        show("To save all the advice as files, add --save DIR.")


def _print_advice(title: str, advice: "list[Advice]", has_log: bool) -> None:
    from gemnet.report.terminal import print_line, print_table

    print_line(f"{len(advice):,} name(s) {title}{':' if advice else '.'}\n", results, "bold")
    rows = [
        {
            "name": CONTROLS.sub(" ", row.name),
            "type": row.type,
            "dev errors fixed": row.dev_errors_mended,
            "matches in dev" if row.action == "remove" else "missed in dev": row.dev_count,
            **({"in the log": row.log_count} if has_log else {}),
        }
        for row in advice[:SHOWN]
    ]
    if rows:
        print_table(rows, results, numbers=list(rows[0])[2:])


def _save_advice(advice: "list[Advice]", folder: Path) -> None:
    from gemnet.report.files import write_rows
    from gemnet.review.advice import ADD, REMOVE, Advice, by_type

    with new_folder(folder) as aside:
        write_rows(Advice._fields, advice, aside / "advice.csv")
        for action in (REMOVE, ADD):
            text = json.dumps(by_type(advice, action), ensure_ascii=False, indent=1)
            (aside / f"{action}.json").write_text(f"{text}\n", encoding="utf-8")
