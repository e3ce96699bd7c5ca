"""A new virtual environment for a wheel, with no network."""

import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement


def borrowing(folder, requirements):
    """Its python. It has links to pip, to these distributions and to all that they require."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    waiting, seen = [Requirement(text) for text in ["pip", *requirements]], set()
    while waiting:
        wanted = waiting.pop()
        if wanted.name in seen or (wanted.marker and not wanted.marker.evaluate({"extra": ""})):
            continue
        seen.add(wanted.name)
        lent = distribution(wanted.name)
        waiting += map(Requirement, lent.requires or ())
        # Several distributions share the folder `google`.
        tops = {Path(*file.parts[: 2 if file.parts[0] == "google" else 1]) for file in lent.files}
        for top in tops - {Path(".."), Path("__pycache__")}:
            if not (site / top).exists():
                (site / top).parent.mkdir(exist_ok=True)
                (site / top).symlink_to(lent.locate_file(top))
    return folder / "bin" / "python"
