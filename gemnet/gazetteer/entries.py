"""Reading a gazetteer, whichever form it has: a table, a document, or a folder of lists."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.files import UTF8, is_litter, require_file
from gemnet.data.records import JSON_SUFFIXES, is_json
from gemnet.data.sentence import type_key
from gemnet.data.source import Source
from gemnet.data.table import ONE_COLUMN, Table
from gemnet.gazetteer.column_option import FLAG, ColumnOption
from gemnet.gazetteer.columns import Roles, is_usual_id, is_usual_type, named_columns, type_of_list
from gemnet.gazetteer.layouts import RoleFinder, unread_warnings
from gemnet.gazetteer.names import Collector, Gazetteer, Listing
from gemnet.gazetteer.tables import TableReader, read_list

log = logging.getLogger(__name__)

_NOTES = re.compile(r"(readme|licen[cs]e|notice|copying|changelog)\b.*|.*\.md", re.IGNORECASE)
_YAML_SUFFIXES = (".yml", ".yaml")
_ALTERNATE_NAMES = re.compile(r"alt(ernate|ernative)?[\W_]*name")


def read_gazetteer(
    paths: Sequence[Path],
    encoding: str = UTF8,
    columns: Sequence[str] = (),
    labels: Iterable[str] = (),
) -> Gazetteer:
    """Merge files and folders of names, and log any warnings.

    `columns` are the values of `--gazetteer-columns`. `labels` are those of the corpus or model,
    which identify the column of types in a file with no header.
    """
    return read_names(paths, encoding, columns, labels).gazetteer


def read_names(
    paths: Sequence[Path], encoding: str, columns: Sequence[str], labels: Iterable[str] = ()
) -> Collector:
    """Do as `read_gazetteer` does, but return the collector, which knows the types' spellings."""
    check_columns(columns, paths)
    names = collect_names(name_files(paths, encoding, columns, labels))
    for warning in (*names.column_warnings, *names.warnings):
        log.warning("%s", warning)
    return names


def collect_names(files: Iterable["NameFile"]) -> Collector:
    """Read files of names, and return them with the warnings, which are not logged."""
    names = Collector()
    for file in files:
        file.add_to(names)
    return names


def lists_in(folder: Path) -> list[Path]:
    """List a folder's files of names, leaving out files such as a README."""
    paths = [path for path in sorted(folder.iterdir()) if path.is_file() and not is_litter(path)]
    if not (lists := [path for path in paths if not _NOTES.fullmatch(path.name)]):
        raise InputError(
            f"{folder}: holds no list of names. Add a file for each type, such as PER.txt."
        )
    return lists


def columns_for(paths: Iterable[Path], columns: Sequence[str]) -> list[str]:
    """Return the values of `--gazetteer-columns` that name one of these files, or no file."""
    files = [file for path in paths for file in (path, *(path.iterdir() if path.is_dir() else ()))]
    options = zip(columns, map(ColumnOption.parse, columns), strict=True)
    return [
        text for text, own in options if files and (not own.file or any(map(own.is_for, files)))
    ]


def split_columns(
    columns: Sequence[str], gazetteers: Sequence[Path], others: Sequence[Path]
) -> tuple[list[str], list[str]]:
    """Share out `--gazetteer-columns` between `--gazetteer` and other files of names, such as pins.

    A value that names no file is for the gazetteers, or for the others if there are none.
    """
    check_columns(columns, [*gazetteers, *others])
    own = columns_for(gazetteers, columns)
    return own, [text for text in columns if text not in own]


def check_columns(columns: Sequence[str], paths: Sequence[Path]) -> None:
    """Refuse a value of `--gazetteer-columns` that would not be used."""
    if unused := [text for text in columns if text not in columns_for(paths, columns)]:
        given = ", ".join(map(str, paths)) or "none is given"
        raise InputError(f"{FLAG} {unused[0]}: does not apply to any file of names ({given}).")


def name_files(
    paths: Sequence[Path],
    encoding: str = UTF8,
    columns: Sequence[str] = (),
    labels: Iterable[str] = (),
) -> Iterator["NameFile"]:
    """Open each file, and each list in a folder. An option that names the file wins."""
    options, labels = list(map(ColumnOption.parse, columns)), tuple(labels)
    for path in paths:
        for file in lists_in(path) if path.is_dir() else [require_file(path)]:
            named = [own for at in (file, path) for own in options if own.file and own.is_for(at)]
            general = [own for own in options if not own.file]
            if general[1:] or len({own.file for own in named}) < len({own.text for own in named}):
                raise InputError(
                    f"{FLAG} is given twice for {file}. Join the two with a comma, or name the "
                    f"file that each is for, as in {FLAG} {file.name}:name=1,type=2."
                )
            option = [*named, *general, ColumnOption()][0]
            type_ = type_of_list(file) if path.is_dir() else ""
            yield NameFile(Source(file, encoding), option, type_, labels)


class NameFile:
    """One file of names, whose format and columns are known but whose rows are not yet read.

    For a file in a folder, `folder_type` is the type of the names that have none of their own.
    """

    def __init__(
        self, source: Source, option: ColumnOption, folder_type: str, labels: tuple[str, ...]
    ) -> None:
        self.source, self.option, self.folder_type = source, option, folder_type
        self._labels = labels
        self.table: Table | None = None
        """The table, or None for JSON and YAML."""
        self.roles = Roles()
        is_document = source.suffix in (*JSON_SUFFIXES, *_YAML_SUFFIXES)
        if not (is_document or (not (folder_type or source.is_arrow) and is_json(source.start))):
            self.table, self.roles = RoleFinder(source, option, folder_type, labels).find()
        elif option.text:
            raise InputError(
                f"{source.name}: {FLAG} is for tables, and this is JSON or YAML. If the option is "
                f"for another file, name that file, as in {FLAG} FILE:{option.text}."
            )

    @property
    def warnings(self) -> list[str]:
        """The warnings about columns that are not read. Only the first rows are examined."""
        return unread_warnings(self.table, self.roles) if self.table else []

    @property
    def choices(self) -> list[str]:
        """The choices that affect how the content is read, for a trial's key. Usually none."""
        roles = self.roles
        has_rows = self.table and self.table.sample
        is_typed_alone = has_rows and roles.type is None and not (self.folder_type or roles.layout)
        return [
            *filter(None, [self.option.text]),
            *(type_key(type_) for _, type_ in roles.names if is_typed_alone),
            *(["all columns of aliases"] if roles.aliases[1:] and not roles.layout else []),
            *([] if self._is_plain else [f"columns {sorted(roles.by_column(0).items())}"]),
        ]

    @property
    def _is_plain(self) -> bool:
        """Whether the columns have usual headings or types, so every release reads them alike."""
        table, roles = self.table, self.roles
        if table is None or roles.layout:
            return True
        if table.header:
            is_named = named_columns(table.header) == (roles.names[0][0], roles.type)
            return is_named and (roles.id != 0 or is_usual_id(table.header[0]))
        return roles.type is None or all(map(is_usual_type, table.cells(roles.type)))

    def add_to(self, names: Collector) -> None:
        """Read the whole file, and add its names to the collector."""
        source, table, roles = self.source, self.table, self.roles
        if table is None:
            from gemnet.gazetteer.documents import read_json, read_yaml_names

            read = read_yaml_names if source.suffix in _YAML_SUFFIXES else read_json
            read(source, names, self.folder_type)
            return
        width = max(map(len, [table.header, *table.sample]))
        names.columns[source.name] = table.uses(roles.by_column(width))
        names.column_warnings += self.warnings
        if table.dialect.separator == ONE_COLUMN:
            read_list(table, roles.names[0][1], names)
        else:
            reader = TableReader(table, roles, names, self._labels)
            reader.read(checks_types=not self.option.columns)

    def has_aliases(self) -> bool:
        """Whether any alias adds a name. At most, the file is read up to the first alias."""
        if not (self.roles.has_aliases if self.table else _mentions_aliases(self.source)):
            return False
        try:
            self.add_to(_UpToAnAlias())
        except _AliasFound:
            return True
        return False


def _mentions_aliases(source: Source) -> bool:
    """Whether a JSON or YAML file may have aliases. This is much quicker than parsing it."""
    from gemnet.gazetteer.documents import MAX_DOCUMENT_CHARACTERS

    tail, size = "", 0
    for piece in source.pieces:
        size += len(piece)  # The reader knows whether so large a file is within its limits.
        text, tail = (tail + piece).lower(), piece[-100:]
        is_mentioned = "alias" in text or "synonym" in text or _ALTERNATE_NAMES.search(text)
        if is_mentioned or size > MAX_DOCUMENT_CHARACTERS:
            return True
    return False


class _AliasFound(Exception):
    """Raised to stop reading at the first alias."""


class _UpToAnAlias(Collector):
    def rows_of(self, entry: Listing, aliases: Iterable[str], place: str) -> list[str]:
        if len(rows := super().rows_of(entry, aliases, place)) > 1:
            raise _AliasFound
        return rows
