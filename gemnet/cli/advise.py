"""`gemnet advise`"""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gemnet.cli.options import (
    DEFAULT_OUT,
    ColumnsOption,
    Encoding,
    LogColumn,
    Out,
    Plugins,
    TrackingUri,
)
from gemnet.cli.output import results, say
from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError
from gemnet.core.files import new_folder, require_new_folder
from gemnet.core.markdown import CONTROLS
from gemnet.data.columns import Columns
from gemnet.data.files import Encodings
from gemnet.data.published import locate_corpus

if TYPE_CHECKING:
    from gemnet.review.advice import Advice

SHOWN = 10


def advise(
    model: Annotated[Path, Argument(help="A folder that train or export saved.")],
    data: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="A corpus, whose dev is read, or a labelled file. [default: the dev of the "
            "model's run in OUT]",
        ),
    ] = None,
    unlabelled: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A log of queries, to find new names in. Repeatable."),
    ] = None,
    min_count: Annotated[
        int, Option(metavar="N", min=1, help="Lines of the log that a new name needs.")
    ] = 2,
    save: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder for the advice, as files.")
    ] = None,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
    encoding: Encoding = None,
    columns: ColumnsOption = None,
    log_column: LogColumn = None,
    plugin: Plugins = None,
) -> None:
    """Find names to remove from a model's list and names to add, from dev and never from test."""
    from gemnet.review.advice import Adviser
    from gemnet.review.evidence import dev_from_files, dev_from_store, queries_in
    from gemnet.tagger.saved import open_model

    if save:
        require_new_folder(save)
    encodings, saved = Encodings.parse(encoding), open_model(model)
    if saved.fixed_names:
        raise InputError(f"{model}: {saved.fixed_names}")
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
    _print("to remove, the most harmful first", harmful, has_log=False)
    _print("to add, the most frequent first", lacking, has_log=bool(log))
    lines = []
    if advice := [*harmful, *lacking]:
        before, after = adviser.follow(advice)
        lines += [
            f"Following it all takes dev's F1 from {before:.1f} to {after:.1f}. The advice came "
            "from those texts, so expect far less on others."
        ]
    if save:
        _save(advice, save)
        words = ["--add", save / "add.json", "--remove", save / "remove.json"]
        lines += [
            f"All of it is in {save / 'advice.csv'}. Check it on other labelled texts:",
            f"gemnet diff {shlex.quote(str(model))} FILE {shlex.join(map(str, words))}",
        ]
    elif advice:
        lines += ["To have all of it as files, add --save DIR."]
    for line in lines:
        results.print(line, soft_wrap=True)


def _print(title: str, advice: "list[Advice]", has_log: bool) -> None:
    from gemnet.report.terminal import print_line, print_table

    print_line(f"{len(advice):,} name(s) {title}{':' if advice else '.'}\n", results, "bold")
    rows = [
        {
            "name": CONTROLS.sub(" ", row.name),
            "type": row.type,
            "dev errors mended": row.dev_errors_mended,
            "matches in dev" if row.action == "remove" else "missed in dev": row.dev_count,
            **({"in the log": row.log_count} if has_log else {}),
        }
        for row in advice[:SHOWN]
    ]
    if rows:
        print_table(rows, results, numbers=list(rows[0])[2:])


def _save(advice: "list[Advice]", folder: Path) -> None:
    from gemnet.report.files import write_rows
    from gemnet.review.advice import ADD, REMOVE, Advice, by_type

    with new_folder(folder) as aside:
        write_rows(Advice._fields, advice, aside / "advice.csv")
        for action in (REMOVE, ADD):
            text = json.dumps(by_type(advice, action), ensure_ascii=False, indent=1)
            (aside / f"{action}.json").write_text(f"{text}\n", encoding="utf-8")
