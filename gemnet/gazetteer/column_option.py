"""The option `--gazetteer-columns`, which says what each column of a gazetteer holds."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import Column, parse_column
from gemnet.data.table import Table
from gemnet.gazetteer.columns import Roles

FLAG = "--gazetteer-columns"
KEYS = ("name", "type", "id", "aliases", "canonical", "popularity", "split", "header")
_ALIAS_SEPARATORS = {"comma": ",", "bar": "|", "semicolon": ";"}


@dataclass(frozen=True)
class ColumnOption:
    """One value of `--gazetteer-columns`, such as `movies.csv:name=title,type=3`."""

    file: str = ""
    """The file or folder that it applies to, or empty if it applies to all."""
    text: str = ""
    """The rest of the value."""
    roles: dict[str, str] = field(default_factory=dict)
    """The column given for each of `name`, `type`, `id` and the other lower-case keys."""
    types: tuple[tuple[str, str], ...] = ()
    """Each type that was given in capitals, and the column of its names."""

    @classmethod
    def parse(cls, option: str) -> "ColumnOption":
        file = option.partition("=")[0].rpartition(":")[0]
        text = option.removeprefix(f"{file}:").strip()
        choices = {"split": [*_ALIAS_SEPARATORS], "header": ["yes", "no"]}
        roles: dict[str, str] = {}
        types = []
        for part in text.split(","):
            key, _, value = map(str.strip, part.partition("="))
            role, value = key.lower(), value.lower()
            if role in KEYS and role not in roles and value and value in choices.get(role, [value]):
                roles[role] = value
            elif key and value and key == key.upper() and role not in KEYS:
                types.append((key, value))
            else:
                raise InputError(
                    f"{FLAG}: {excerpt(part)} is not understood. Give a column to each of name, "
                    "type, id, aliases, canonical and popularity, or to a TYPE in capitals, as in "
                    f"{FLAG} name=title,type=3 or {FLAG} BRAND=vendor,PRODUCT=title. Other keys "
                    "are split=comma, bar or semicolon, and header=yes or no."
                )
        if types and {"name", "type"} & roles.keys():
            raise InputError(
                f"{FLAG}: {'='.join(types[0])} gives both the names and their type. "
                "Leave out name= and type=."
            )
        return cls(file.strip(), text, roles, tuple(types))

    def is_for(self, path: Path) -> bool:
        """Whether it names this file or folder, by its path or its last part."""
        return self.file == path.name or Path(self.file).resolve() == path.resolve()

    @property
    def columns(self) -> list[Column]:
        """The columns of the names and types."""
        given = [self.roles[role] for role in ("name", "type") if role in self.roles]
        return list(map(parse_column, given + [column for _, column in self.types]))

    def index(self, table: Table, column: str) -> int:
        """Return the position in a table of a column that this option names."""
        try:
            return table.index(parse_column(column), FLAG)
        except InputError as error:
            hint = f" If the option is for another file, name that, as in {FLAG} FILE:name=1."
            raise InputError(f"{error}{'' if self.file else hint}") from None

    def applied(self, table: Table, roles: Roles) -> Roles:
        """Apply what the option says of ids, aliases, canonical names and popularity."""
        given = self.roles
        for role in ("id", "canonical", "popularity"):
            if role in given:
                at = None if given[role] == "none" else self.index(table, given[role])
                roles = replace(roles, **{role: at})  # type: ignore[arg-type]
        if "aliases" in given:
            *parts, last = given["aliases"].split("+")
            start = self.index(table, last[:-1]) if last.endswith("-") else None
            parts += [last] if start is None and last != "none" else []
            places = tuple(self.index(table, part) for part in parts)
            roles = replace(roles, aliases=places, aliases_from=start)
        if "split" in given:
            roles = replace(roles, alias_separator=_ALIAS_SEPARATORS[given["split"]])
        return roles
