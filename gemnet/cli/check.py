"""`gemnet check`: describing a corpus and its gazetteer before any training."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from rich import box
from rich.table import Table
from typer import Argument, Option

from gemnet.cli import options
from gemnet.cli.output import results, say, show
from gemnet.data.columns import Columns, ColumnUse
from gemnet.data.files import Encodings
from gemnet.data.published import locate_corpus, locate_gazetteer

_SIZES = ("sentences", "tokens", "entities")
_Sets = dict[str, dict[str, Any]]


def check(
    path: Annotated[
        Path, Argument(help="A labelled file, a folder of splits, or a published corpus's name.")
    ],
    gazetteer: options.Gazetteers = None,
    unlabelled: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A log of queries, to compare with dev and test. Repeatable."),
    ] = None,
    encoding: options.Encoding = None,
    columns: options.ColumnsOption = None,
    gazetteer_columns: options.GazetteerColumns = None,
    log_column: options.LogColumn = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Describe a corpus and a gazetteer, and warn of problems."""
    from gemnet.config.layers import load_settings
    from gemnet.evaluation.check import check as findings_of

    settings = load_settings("quick", config, assignments or ()).with_all_sections("bilstm", "moe")
    encodings, names = Encodings.parse(encoding), list(map(locate_gazetteer, gazetteer or ()))
    logs, layout = unlabelled or (), Columns.parse(columns)
    findings = findings_of(
        locate_corpus(path),
        names,
        settings,
        encodings,
        logs,
        layout,
        gazetteer_columns or (),
        log_column,
    )
    if as_json:
        print(json.dumps(findings, indent=1))
        return
    splits: _Sets = {name: findings[name] for name in ("train", "dev", "test") if name in findings}
    parts = findings.get("test", {}).get("sets", {})
    parts = {f"test {name}" if name in splits else name: part for name, part in parts.items()}
    sets = splits | parts or {path.name: findings}
    dev_sets = {
        f"dev {name}": part for name, part in findings.get("dev", {}).get("sets", {}).items()
    }
    _print_columns(findings["columns"])
    _print_first(splits or sets)
    _print_sizes(sets | dev_sets)
    if unlabelled:
        _print_log(findings["log"])
    if gazetteer:
        _print_matches(sets, findings["gazetteer"])
    for warning in findings["warnings"]:
        say(f"Warning: {warning}")


def _print_columns(files: dict[str, list[dict[str, Any]]]) -> None:
    """Say which column of each table became what, and which were not read."""
    for name, columns in files.items():
        uses = [ColumnUse(**column) for column in columns]
        show(f"The columns of {name}:")
        for use in uses:
            if use.read_as:
                show(f"  {use}: {use.read_as}")
        if unread := [str(use) for use in uses if not use.read_as]:
            show(f"  not read: {', '.join(unread)}")


def _print_first(sets: _Sets) -> None:
    for name, set_ in sets.items():
        show(f"The first sentences of {name}:")
        for sentence in set_["first_sentences"]:
            words = [w if w.isprintable() and " " not in w else repr(w) for w in sentence["words"]]
            for entity in sentence["entities"]:
                words[entity["start"]] = f"[{repr(entity['type'])[1:-1]} : {words[entity['start']]}"
                words[entity["end"] - 1] += "]"
            results.print(f"  {' '.join(words)}", no_wrap=True, overflow="ellipsis")


def _print_sizes(sets: _Sets) -> None:
    rows = {key: [_count(set_[key]) for set_ in sets.values()] for key in _SIZES}
    for type_ in _keys(sets, "types"):
        rows[f"  {type_}"] = [f"{set_['types'].get(type_, 0):,}" for set_ in sets.values()]
    rows["with no entity"] = [_count(set_["empty_texts"]) for set_ in sets.values()]
    rows["ill-formed tags"] = [_count(set_.get("ill_formed_tags")) for set_ in sets.values()]
    for other in _keys(sets, "shared_with"):
        rows[f"also in {other}"] = [
            _count(s.get("shared_with", {}).get(other)) for s in sets.values()
        ]
    _print("", sets, rows)


def _print_log(log: dict[str, Any]) -> None:
    results.print(f"The log has {log['queries']:,} queries.\n")
    if separation := log["separation"]:
        rows = {"separation, in percent": [f"{value:.0f}" for value in separation.values()]}
        _print(
            "How well a classifier tells each set from the log (50 is chance, 90 is very unlike)",
            separation,
            rows,
        )


def _print_matches(sets: _Sets, gazetteer: dict[str, Any]) -> None:
    def coverage(percents: dict[str, float] | None) -> str:
        return f"{percents['typed']:.0f} ({percents['untyped']:.0f})" if percents else ""

    def false(counts: dict[str, int] | None) -> str:
        if not counts:
            return ""
        wrong = counts["false_matches"]
        return f"{wrong:,} ({wrong / max(1, counts['matches']):.0%})"

    types = ", ".join(f"{type_} {count:,}" for type_, count in gazetteer["types"].items())
    results.print(f"The gazetteer has {gazetteer['names']:,} names: {types or 'none'}.\n")
    rows = {"all": [coverage(set_["coverage"]) for set_ in sets.values()]}
    for type_ in _keys(sets, "coverage_by_type"):
        rows[f"  {type_}"] = [
            coverage(set_["coverage_by_type"].get(type_)) for set_ in sets.values()
        ]
    _print(
        "Coverage: percent of entities that are listed with their type (with any type)", sets, rows
    )
    if gazetteer["types"] and (unpaired := _keys(sets, "unpaired_types")):
        results.print(
            f"No type of the gazetteer is called {', '.join(unpaired)}. A model learns which type "
            "goes with which label. For this table, pair them as in "
            f"--set 'coverage.labels=[TYPE={unpaired[0]}]'.\n"
        )
    rows = {"all": list(map(false, sets.values()))}
    for type_ in _keys(sets, "matches_by_type"):
        rows[f"  {type_}"] = [false(set_["matches_by_type"].get(type_)) for set_ in sets.values()]
    _print(
        "False matches: matches that are not an entity (and their share of all matches)", sets, rows
    )
    name, first = next(iter(sets.items()))
    if commonest := first["commonest_false_matches"]:
        shown = ", ".join(f"{match!r} {count:,}" for match, count in commonest.items())
        results.print(f"The commonest in {name}: {shown}.")
    for name, set_ in sets.items():
        if set_["looked_up"] < set_["sentences"]:
            results.print(
                f"For {name}, matches were counted in a sample of {set_['looked_up']:,} sentences."
            )


def _keys(sets: _Sets, field: str) -> list[str]:
    return sorted({key for set_ in sets.values() for key in set_.get(field, ())})


def _count(count: int | None) -> str:
    return "" if count is None else f"{count:,}"


def _print(title: str, names: Iterable[str], rows: dict[str, list[str]]) -> None:
    """Print a table with a column for each set, split in parts if it is too wide."""
    if title:
        results.print(title)
    room = results.width - max(map(len, rows)) - 4
    parts: list[list[tuple[str, ...]]] = []
    left = 0
    for column in zip(names, *rows.values(), strict=True):
        if (width := max(map(len, column)) + 3) > left:
            parts.append([])
            left = room
        parts[-1].append(column)
        left -= width
    for part in parts:
        headings, *lines = zip(*part, strict=True)
        table = Table("", box=box.SIMPLE_HEAD)
        for heading in headings:
            table.add_column(heading, justify="right", overflow="fold")
        for name, cells in zip(rows, lines, strict=True):
            table.add_row(name, *cells)
        results.print(table)
