"""Writing and reading the file of templates, which users may also write or edit."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import takewhile
from pathlib import Path

from gemnet.core.errors import InputError, excerpt, unknown
from gemnet.data.files import read_lines
from gemnet.data.queries import words_of
from gemnet.data.sentence import type_key
from gemnet.data.slotting import Template, slot, slot_types, type_of
from gemnet.data.table import Dialect

FORMAT = 1
DEFAULT_COUNT = 100
MAX_TEMPLATE_CHARACTERS = 2_000

_VERSION = re.compile(r"# gemnet templates, format (\d+)")
_SLOT = re.compile(r"<([^<>]*)>")
_HALF_A_SLOT = re.compile(r"<[^\W\d]|[^\W\d]>")
_COUNT = re.compile(r"-?\d[\d,.]*")
_WHOLE = re.compile(r"(\d{1,12}|\d{1,3}(,\d{3}){1,3})(\.0)?")
_HEADINGS = {"template", "templates", "count", "counts", "frequency", "weight"}
_SPACES = re.compile(r"(?<=\d)  +|  +(?=\d+$)")  # Some editors turn a tab into spaces.


def write_templates(
    path: Path,
    counts: Mapping[Template, int],
    doubts: Mapping[Template, str],
    spellings: Mapping[str, str],
) -> None:
    """Write the templates, the doubtful ones as comments. `spellings` are the user's, by type."""

    def spelt(part: str) -> str:
        return slot(spellings[type_]) if (type_ := type_of(part)) in spellings else part

    def rows(reason: str) -> list[str]:
        ranked = sorted((-count, t) for t, count in counts.items() if doubts.get(t, "") == reason)
        prefix = "#" if reason else ""
        return [f"{prefix}{-count}\t{' '.join(map(spelt, template))}" for count, template in ranked]

    lines = [f"# gemnet templates, format {FORMAT}", "count\ttemplate", *rows("")]
    for reason in sorted(set(doubts.values())):
        lines += ["", f"# Left out: {reason}. Delete a row's # to use it.", *rows(reason)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def read_templates(path: Path, encoding: str, types: Collection[str]) -> Counter[Template]:
    """Read each template and its count. `types` are the gazetteer's, in upper case."""
    rows = []
    for number, line in read_lines(path, encoding):
        if (version := _VERSION.match(line)) and int(version[1]) > FORMAT:
            raise InputError(f"{path}: is in format {version[1]}. Upgrade gemnet to read it.")
        if line.strip(" \t,;") and not line.lstrip(' "').startswith("#"):
            if len(line) > MAX_TEMPLATE_CHARACTERS:
                raise InputError(
                    f"{path}, line {number}: passes the limit of {MAX_TEMPLATE_CHARACTERS:,} "
                    "characters. Write one template on each line."
                )
            rows.append((number, line.strip(" ")))
    cut, first = _layout([line for _, line in rows])
    has_counts = first > 0 or (len(rows) > 1 and all(re.match(r"\d+ ", line) for _, line in rows))
    counts = Counter[Template]()
    for number, line in rows[first:]:
        place = f"{path}, line {number}: {excerpt(line)}"
        if any(map(str.isalnum, line)):  # Not a rule such as `---`.
            text, count = _text_and_count(cut(line), place, has_counts)
            counts[_parse(text, types, place)] += count
    if not any(map(slot_types, +counts)):
        raise InputError(f"{path}: no template has a slot. Write lines such as <PROD> price.")
    return +counts


def _layout(lines: list[str]) -> tuple[Callable[[str], list[str]], int]:
    """Return a function that splits a row into cells, and the index of the first row."""
    for at, line in enumerate(takewhile(lambda line: not _SLOT.search(line), lines)):
        for mark in "\t,;|":
            names = [cell.strip(' "').lower() for cell in re.sub("  +", "\t", line).split(mark)]
            if len(names) > 1 and {"template", "templates"} & set(names):
                others = {n for n, name in enumerate(names) if name not in _HEADINGS}
                if len(names) - len(others) < 2:  # Then a number under any heading is the count.
                    others = set()
                return partial(_cells, mark, line.startswith('"'), others), at + 1
        if line.lower() in _HEADINGS:
            return partial(_cells, "\t", False, set()), at + 1
    for mark in ",;|":
        if all(re.search(rf'^"?\d+"?[{mark}](?!\d{{3}}\b)|[{mark}] ?"?\d+"?$', s) for s in lines):
            return partial(_cells, mark, False, set()), 0
    return partial(_cells, "\t", False, set()), 0


def _cells(delimiter: str, is_quoted: bool, ignored: set[int], line: str) -> list[str]:
    line = _SPACES.sub("\t", line) if delimiter == "\t" else line
    dialect = Dialect(delimiter, is_quoted or delimiter != "\t" or '"\t"' in line)
    is_mined = delimiter == "\t" and '\t" ' in line  # Its first word is a quotation mark.
    cells = line.split(delimiter) if is_mined and not is_quoted else dialect.split(line)
    return [bare for at, cell in enumerate(cells) if (bare := cell.strip()) and at not in ignored]


def _text_and_count(cells: list[str], place: str, has_counts: bool) -> tuple[str, int]:
    if len(cells) == 1:
        if _COUNT.fullmatch(cells[0].split()[0] if has_counts else cells[0]):
            raise InputError(f"{place}: write a count, a tab and a template.")
        return cells[0], DEFAULT_COUNT
    if len(cells) != 2 or not any(map(_COUNT.fullmatch, cells)):
        raise InputError(f"{place}: write a template alone, or a count, a tab and a template.")
    count, text = cells if _COUNT.fullmatch(cells[0]) else cells[::-1]
    if not _WHOLE.fullmatch(count):
        raise InputError(f"{place}: the count {excerpt(count)} must be a whole number, 0 or more.")
    return text, int(float(count.replace(",", "")))


def _parse(text: str, types: Collection[str], place: str) -> Template:
    parts: list[str] = []
    for at, piece in enumerate(_SLOT.split(text)):
        if not at % 2:
            braced = (type_key(inner) in types for inner in re.findall(r"[{\[](\w+)[}\]]", piece))
            if _HALF_A_SLOT.search(piece) or any(braced):
                raise InputError(f"{place}: write a slot between < and >, as in <PROD> price.")
            parts += words_of(piece)
        elif piece != piece.strip() and piece.strip() not in types:
            parts += words_of(f"<{piece}>")  # As in `a < b > c`.
        elif (type_ := type_key(piece)) in types:
            parts.append(slot(type_))
        else:
            raise InputError(f"{place}: for this gazetteer, {unknown('type', type_, types)}")
    return tuple(parts)
