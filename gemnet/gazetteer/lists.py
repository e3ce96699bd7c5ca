"""A gazetteer as a folder with a list of names for each type."""

import re
from collections.abc import Iterator
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import COMPRESSED, is_litter, read_lines, suffix_of
from gemnet.gazetteer.headers import Lines, find_header, unquoted
from gemnet.gazetteer.names import Collector
from gemnet.gazetteer.tables import TableRows, first_lines, is_blank

_NOTES = re.compile(r"(readme|licen[cs]e|notice|copying|changelog)\b.*|.*\.md", re.IGNORECASE)


def lists_in(folder: Path) -> list[Path]:
    paths = [path for path in sorted(folder.iterdir()) if path.is_file() and not is_litter(path)]
    if not (lists := [path for path in paths if not _NOTES.fullmatch(path.name)]):
        raise InputError(
            f"{folder}: holds no list of names. Add a file for each type, such as PER.txt."
        )
    return lists


def type_of_list(path: Path) -> str:
    return Path(COMPRESSED.sub("", path.name)).stem


def read_list(path: Path, encoding: str, names: Collector, type_: str) -> None:
    """A file that has types of its own keeps them."""
    if not (lines := first_lines(path, encoding)):
        return
    has_titles = suffix_of(path) in (".csv", ".tsv")
    if table := find_header(lines[: None if has_titles else 1], path, need_type=False):
        TableRows(path, encoding, table, type_ if table.type_at is None else "").read(names)
    elif _is_table(path, lines):
        raise InputError(
            f"{path}, line {lines[0][0]}: {excerpt(lines[0][1])} has several columns. Write "
            "one name on each line, or add a header that calls one column 'name'."
        )
    else:
        names.add(type_, _listed(path, encoding), str(path))


def _is_table(path: Path, lines: Lines) -> bool:
    """A comma in a `.txt` file is part of the name."""
    marks = "\t,;|" if suffix_of(path) == ".csv" else "\t"
    bare = [re.sub(r'"[^"]*"', "_", line).strip(marks + " ") for _, line in lines]
    return any(2 * sum(mark in line for line in bare) > len(bare) for mark in marks)


def _listed(path: Path, encoding: str) -> Iterator[str]:
    is_csv = suffix_of(path) == ".csv"
    for _, line in read_lines(path, encoding):
        if not is_blank(line):
            name = line.strip().rstrip(",;" if is_csv else "")
            is_quoted = is_csv and len(name) > 1 and name[0] == name[-1] == '"'
            yield name[1:-1].replace('""', '"') if is_quoted else unquoted(name)
