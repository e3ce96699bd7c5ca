"""Deciding which columns of a gazetteer's table hold the names and the types.

`data/table.py` splits the rows and states the rule. For a gazetteer, its four steps are:

1. the option: `column_option.py`;
2. the header: `columns.py`;
3. the content: `RoleFinder._by_layout` and `_by_cells`;
4. the refusal: `RoleFinder._refusal`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from gemnet.core.errors import InputError
from gemnet.data.sentence import type_key
from gemnet.data.source import Source
from gemnet.data.table import NUMBER, SEPARATORS, Dialect, Row, Table, open_table
from gemnet.gazetteer.column_option import FLAG, KEYS, ColumnOption
from gemnet.gazetteer.columns import (
    Roles,
    header_signs,
    is_label,
    is_list_heading,
    is_usual_type,
    named_columns,
    only_type,
    rarer_type_column,
    type_of_list,
    with_entry_columns,
)
from gemnet.gazetteer.names import MAX_TYPES

_NO_NAME = re.compile(
    r"[A-Za-z]{0,4}[-_:]?[\d.,-]+([eE][-+]?\d+)?|\w+://\S+|/\w/\S+|[\da-f-]{32,36}|[\W\d]*"
)
_LIKE_IDS = re.compile(r"(?i:(^|[\W_])(ids?|sku|uuid|ean|upc|gtin|isbn|asin)$)|[a-z]I[dD]s?$")
_LIKE_ALIASES = re.compile(r"alias|synonym|\baka\b|(alt\w*|other|nick|short)[\W_]*names?", re.I)
_GEONAMES_ROW = re.compile(r"\d+(\t[^\t\n]*){3}(\t-?[\d.eE-]+){2}\t[A-Z]?(\t[^\t\n]*){12}$", re.M)


def unread_warnings(table: Table, roles: Roles) -> list[str]:
    """Warn of each column that is not read, but looks like ids or synonyms."""
    warnings = []
    for use in table.uses(roles.by_column(table.width)) if not roles.layout else ():
        cells = table.cells(use.number - 1)
        are_codes = len(set(cells)) == len(cells) and all(map(_NO_NAME.fullmatch, cells))
        is_id = _LIKE_IDS.search(use.name) if table.header else use.number == 1 and are_codes
        if use.read_as is None and (_LIKE_ALIASES.search(use.name) or (is_id and roles.id is None)):
            kind, role = ("ids", "id") if is_id else ("synonyms", "aliases")
            places = [*(() if is_id else roles.aliases), use.number - 1]
            warnings.append(
                f"{table.source.name}: {use} looks like {kind}, but is not read. To read it, give "
                f"{FLAG} {role}={'+'.join(map(table.spelling, places))}."
            )
    return warnings


class RoleFinder:
    """Opens one table of names, and finds its columns' roles.

    `folder_type` is the type of a file in a folder. `labels` are those of the corpus or model.
    """

    def __init__(
        self, source: Source, option: ColumnOption, folder_type: str, labels: Iterable[str]
    ) -> None:
        self._source, self._option, self._folder_type = source, option, folder_type
        self._labels = set(map(type_key, labels))
        self._is_label = partial(is_label, labels=self._labels)
        self._stem = type_of_list(source.path) if source.path else ""

    def find(self) -> tuple[Table, Roles]:
        source, option = self._source, self._option
        if not source.is_arrow and _GEONAMES_ROW.match(source.start):
            table = Table(source, Dialect("\t", False), sample=[source.first_lines[0].split("\t")])
            names = ((1, self._folder_type or "LOC"),)
            roles = Roles(names, None, 0, None, 14, (2, 3), None, ",", "GeoNames")
            if not option.columns:
                return table, option.applied(table, roles)
        # In a list that is not called `.csv`, a comma is part of the name.
        is_list = (self._folder_type or option.types) and option.columns in ([], [1])
        separators = "\t" if is_list and source.suffix != ".csv" else SEPARATORS
        table = open_table(
            source, self._known_names, option.columns, separators, needs_two_cells=True
        )
        if not table.header and not table.sample:
            return table, Roles(((0, self._stem),))
        roles = self._names_and_types(table)
        above = source.start_lines[: table.first_line - 1] if not table.header else []
        if roles.type is None and all(line.strip(SEPARATORS) for line in above):
            table.first_line -= len(above)  # Where rows need no type, a lone name is no title.
        return table, option.applied(table, with_entry_columns(roles, table.header))

    def _known_names(self, row: Row, below: Sequence[Row]) -> int:
        """Count the signs that a row is a header, unless the option says whether it is."""
        if "header" in self._option.roles:
            return 1 if self._option.roles["header"] == "yes" else -1
        if len(row) == 1:
            return is_list_heading(row[0], self._stem, is_csv=self._source.suffix == ".csv")
        return header_signs(row, below, self._stem, self._labels)

    def _names_and_types(self, table: Table) -> Roles:
        given, header = self._option.roles, table.header
        if self._option.types:
            names = tuple(
                (self._option.index(table, at), type_) for type_, at in self._option.types
            )
            return Roles(names, is_deduplicated=True)
        name_at, type_at = named_columns(header, self._stem)
        if "name" in given:
            name_at = self._option.index(table, given["name"])
            type_at = None if type_at == name_at else type_at
        if "type" in given:
            type_at = self._option.index(table, given["type"])
            name_at = None if name_at == type_at else name_at
        if name_at is not None and (type_at is not None or self._folder_type):
            is_shopify = {"Handle", "Title", "Vendor"} <= set(header)  # Its Type may be blank.
            fixed = self._folder_type if type_at is None else "PRODUCT" * is_shopify
            return Roles(((name_at, fixed),), type_at)
        roles = self._by_layout(table) if not (header or self._option.columns) else None
        return roles or self._by_cells(table, name_at, type_at)

    def _by_layout(self, table: Table) -> Roles | None:
        """Recognise the layouts that have no header: a plain list, wikigaz and Dialogflow's."""
        rows = table.sample
        if table.dialect.separator not in SEPARATORS:
            type_ = self._folder_type or only_type(table.header, 0, self._stem, self._labels)
            return Roles(((0, type_),)) if type_ else None
        has_synonyms = all(row[0] in row[1:] or not any(row[1:]) for row in rows)
        if has_synonyms and not all(any(map(self._is_label, row[2:])) for row in rows):
            return Roles(((0, self._folder_type or self._stem),), aliases_from=1)
        if (table.dialect.separator, table.width) == ("\t", 4) and not self._folder_type:
            is_named = self._stem.lower().startswith("wikigaz") or re.fullmatch(r"Q\d+", rows[0][0])
            worded = _worded_columns(table)
            is_like = 0 not in worded and 3 in worded and len(set(table.cells(2))) < 2
            if (is_named or is_like) and any(map(is_usual_type, table.cells(1))):
                return Roles(((3, ""),), 1, id=0, layout="wikigaz")
        return None

    def _by_cells(self, table: Table, name_at: int | None, type_at: int | None) -> Roles:
        """Find what no header or option names, from the columns that hold words."""
        header = table.header
        worded = [at for at in _worded_columns(table) if at not in (name_at, type_at)]
        if not header and table.width == 2:  # Names may be numbers, such as those of models.
            worded = [at for at in (0, 1) if at not in (name_at, type_at)]
        if self._folder_type and type_at is None:
            raise self._refusal(table, name_at, type_at)
        if type_at is None:
            type_at = rarer_type_column(header, name_at)
        if type_at is None:  # Beside a column called `title`, one stray label shows nothing.
            type_at = self._of_labels(table, worded, all if header and name_at is not None else any)
        if (
            type_at is None
            and name_at is not None
            and (type_ := only_type(header, name_at, self._stem, self._labels))
        ):
            return Roles(((name_at, type_),))
        if type_at is None and not header and len(worded) == 1 + (name_at is None):
            type_at = worded[-1]
        others = [at for at in worded if at != type_at]
        if name_at is None and (len(others) == 1 or (others[:1] == [0] and type_at == 1)):
            name_at = others[0]
        if name_at is None or type_at is None:
            raise self._refusal(table, name_at, type_at)
        return Roles(((name_at, ""),), type_at)

    def _of_labels(
        self, table: Table, columns: list[int], enough: Callable[[Iterable[bool]], bool]
    ) -> int | None:
        """Find the only column that holds the corpus's labels, or else types such as PER.

        The whole file is searched, until the other columns have too many values to be types.
        """
        values: dict[int, set[str]] = {at: set() for at in columns}
        for _, batch in table.batches(columns):
            rows = list(batch)
            for at in [at for at in columns if len(values[at]) <= 3 * MAX_TYPES]:
                values[at].update(row[at].strip() for row in rows if row[at:] and row[at].strip())
            if sum(len(own) <= 3 * MAX_TYPES for own in values.values()) <= 1:
                break
        most = max(map(len, values.values()), default=0)
        few = [at for at in columns if len(values[at]) <= min(most, 3 * MAX_TYPES)]
        # A name may be "Brand", but a column of types is not the one with the most values.
        few = [at for at in few if len(values[at]) < most] or few
        found = [at for at in few if enough(type_key(own) in self._labels for own in values[at])]
        found = found or [at for at in few if enough(map(self._is_label, values[at]))]
        return found[0] if len(found) == 1 else None

    def _refusal(self, table: Table, name_at: int | None, type_at: int | None) -> InputError:
        """Ask for the columns, and show the options that would read this table."""
        known = with_entry_columns(Roles(((-1, ""),)), table.header).by_column(0)
        free = [at for at in range(table.width) if at != type_at and at not in known]
        free = [at for at in free if not table.is_mostly(at, NUMBER) and table.cells(at)]
        worded = [at for at in free if at in _worded_columns(table)] or free or [0]
        is_named = name_at is not None
        name_at = worded[0] if name_at is None else name_at
        name = table.spelling(name_at)
        others = [at for at in free if at != name_at and (at > name_at or at in worded)]
        fixed = re.sub(r"\W", "_", type_key(self._folder_type or self._stem))
        one_type = f"{FLAG} {'ITEM' if fixed.lower() in KEYS else fixed}={name}"
        if table.dialect.separator not in SEPARATORS:
            remedy = f"For a plain list, give the folder that holds it, or its type: {one_type}"
            return table.refusal("a row needs a name and a type", remedy)
        ways = [f"{one_type} for one type"]
        if type_at is not None or others:
            guess = others[-1] if type_at is None else type_at
            ways.insert(0, f"{FLAG} name={name},type={table.spelling(guess)}")
        if others and table.header and not is_named and type_at is None:
            columns = map(table.spelling, [name_at, *others[:2]])
            pairs = ",".join(f"{column.upper()}={column}" for column in columns)
            ways.append(f"{FLAG} {pairs} for a type in each column")
        elif others and not table.header:
            ways.append(f"{one_type},aliases={others[0] + 1}- if synonyms follow the name")
        lacking = "names" if type_at is not None or self._folder_type else "types"
        problem = f"it has several columns, and it is unclear which holds the {lacking}"
        return table.refusal(problem, f"Give {', or '.join(ways)}")


def _worded_columns(table: Table) -> list[int]:
    """List the columns that hold more than ids, numbers and addresses."""
    return [at for at in range(table.width) if not table.is_mostly(at, _NO_NAME)]
