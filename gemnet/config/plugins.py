"""Registering a user's own fusion module as an arm, and loading the files of `--plugin`."""

import inspect
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from traceback import extract_tb
from types import ModuleType

from gemnet.config.arm import MATCHES, Arm
from gemnet.config.arms import ARMS, BUILT_IN_ARMS, ENCODER_SECTIONS, ROLES
from gemnet.core.errors import InputError, first_line
from gemnet.core.keys import digest
from gemnet.data.files import require_file

PLUGIN_FILE = "plugin.py"
"""The copy of a plugin's source beside a model's weights. gemnet never runs it unasked."""


@dataclass(frozen=True)
class Plugin:
    """A user's arm: its name, its torch module and that module's source."""

    name: str
    module: type
    source: bytes
    """The whole file that defines `module`."""
    two_stage: bool

    @property
    def fusion(self) -> str:
        """The config's `fusion` value. It has a digest of the source, which so enters the key."""
        return f"{self.name}@{digest(self.module.__qualname__, self.source.hex())}"


PLUGINS: dict[str, Plugin] = {}


def register_arm(name: str, fusion: type, *, two_stage: bool = False) -> None:
    """Add an arm, in which a torch module of yours joins the word vectors with the matches.

    It is built as `fusion(word_width, gazetteer_tags)`, and called with `h_word`
    [B, L, word_width], `matches` [B, L, gazetteer_tags] and `mask` [B, L]. It gives [B, L, width],
    where `width` is its attribute, or by default `word_width`. With `two_stage`, it is first
    trained with the word expert frozen.
    """
    taken = [*BUILT_IN_ARMS, *ENCODER_SECTIONS, *ROLES]
    if name in taken or not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", str(name)):
        raise InputError(
            f"an arm cannot be called {name!r}. Use up to 40 lower-case letters, digits, - and _, "
            f"and none of: {', '.join(taken)}."
        )
    if not (isinstance(fusion, type) and hasattr(fusion, "forward")):
        raise InputError(f"the arm {name}: give a subclass of torch.nn.Module, not an instance.")
    try:
        source = Path(inspect.getfile(fusion)).read_bytes()
    except (OSError, TypeError):
        raise InputError(
            f"the arm {name}: {fusion.__name__} has no source file, which its key needs. "
            "Put it in a .py file, and import it."
        ) from None
    install(Plugin(name, fusion, source, two_stage))


def install(plugin: Plugin) -> None:
    """Add a plugin to the tables of plugins and arms, without checking it."""
    sections = (*MATCHES, "stage1") if plugin.two_stage else MATCHES
    PLUGINS[plugin.name], ARMS[plugin.name] = plugin, Arm(plugin.fusion, sections)


def plugin_name(fusion: str) -> str:
    """Return the name of the plugin in a config's `fusion`, or "" for a built-in fusion."""
    return fusion.rpartition("@")[0]


def load_plugins(paths: Iterable[Path]) -> None:
    """Run the files that `--plugin` names."""
    for path in paths:
        file, before = str(require_file(path).resolve()), list(PLUGINS.values())
        try:
            run_file(Path(file))
        except Exception as error:  # Whatever the user's code raises.
            lines = [f.lineno for f in extract_tb(error.__traceback__) if f.filename == file]
            line = lines[-1] if lines else getattr(error, "lineno", 1)
            raise InputError(
                f"--plugin {path}, line {line}: {type(error).__name__}: "
                f"{first_line(error).rstrip('.')}. Correct the file."
            ) from error
        if list(map(id, PLUGINS.values())) == list(map(id, before)):
            raise InputError(
                f"--plugin {path}: registers no arm. Call gemnet.register_arm(NAME, CLASS) at its "
                "top level."
            )


def run_file(path: Path, package: str | None = None) -> ModuleType:
    """Run a Python file as a new module. Unlike an import, this writes no bytecode beside it."""
    module = ModuleType(f"gemnet_plugin_{digest(str(path))}")
    module.__file__, module.__package__, sys.modules[module.__name__] = str(path), package, module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
