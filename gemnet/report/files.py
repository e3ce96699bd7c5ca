"""Writing tables that are whole, and that a spreadsheet reads as text and numbers only."""

from pathlib import Path

import pandas as pd

from gemnet.storage import replacing

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    table = table.rename(columns=_as_text)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(_as_text)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as aside:
        table.to_csv(aside, index=False, compression=None)


def _as_text(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running a user's name as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
