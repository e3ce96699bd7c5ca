"""Collecting the part of gemnet's source that a wheel needs for tagging."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

import gemnet
from gemnet.extensions import EXTENSIONS

ROOT = Path(gemnet.__file__).parent
INSIDE = "_gemnet"
"""gemnet's name inside a wheel, so that several models and gemnet can be installed together."""

ENTRY = "gemnet.tagger.server"
OFFERED = ("settings", "inputs")
"""The modules of extensions that tagging asks for."""
LEFT_OUT = [f"gemnet.tagger.{name}" for name in ("checkpoints", "mlflow_files", "torch_predictor")]
"""Modules that are imported only for a model that is not packaged. Each is replaced by an error."""

_REFUSAL = """from gemnet.core.errors import InputError

raise InputError("this package runs packaged models alone. Use gemnet.Tagger for others.")
"""
_IMPORT = re.compile(r"^( *from )gemnet\b", re.MULTILINE)


def sources_for(package: str) -> dict[str, str]:
    """Return the source of `ENTRY` and of all that it imports, by path within the package."""
    found = {"__init__.py": f"__version__ = {gemnet.__version__!r}\n"}
    waiting = [ENTRY, *(f"gemnet.extensions.{e}.{part}" for e in EXTENSIONS for part in OFFERED)]
    waiting += [f"gemnet.extensions.{e}" for e in EXTENSIONS]  # `offered` opens each package.
    while waiting:
        module = waiting.pop()
        path = _path_of(module)
        if path and (name := path.relative_to(ROOT).as_posix()) not in found:
            found[name] = _REFUSAL if module in LEFT_OUT else path.read_text(encoding="utf-8")
            waiting += [module.rpartition(".")[0], *imports_in(ast.parse(found[name]))]
    return {
        f"{INSIDE}/{name}": _IMPORT.sub(rf"\g<1>{package}.{INSIDE}", source)
        for name, source in sorted(found.items())
    }


def imports_in(node: ast.AST) -> Iterator[str]:
    """Yield each imported name that may be a module, except under `if TYPE_CHECKING`."""
    if isinstance(node, ast.ImportFrom) and node.module:
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child)


def _path_of(module: str) -> Path | None:
    top, *parts = module.split(".")
    stem = ROOT.joinpath(*parts)
    paths = (stem / "__init__.py", stem.with_suffix(".py")) if top == "gemnet" else ()
    return next(filter(_is_file, paths), None)


def _is_file(path: Path) -> bool:
    """Check that a file exists in this letter case, so that `Tagger` is not taken for a module."""
    return path.is_file() and path in path.parent.iterdir()
