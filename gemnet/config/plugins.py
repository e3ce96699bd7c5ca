"""Registering a user's own fusion module as an arm, and loading the files of `--plugin`."""

import inspect
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Annotated, Any

from pydantic import BeforeValidator, FiniteFloat, create_model

from gemnet.config.arm import MATCHES, Arm
from gemnet.config.arms import ARMS, BUILT_IN_ARMS, ENCODER_SECTIONS, ROLES
from gemnet.config.fields import Section, refuse_bool
from gemnet.config.schema import SECTIONS, TrialConfig
from gemnet.core.errors import InputError, first_line
from gemnet.core.keys import digest
from gemnet.data.files import require_file

PLUGIN_FILE = "plugin.py"
"""The copy of a plugin's source beside a model's weights. gemnet never runs it unasked."""

Default = bool | int | float | str
_KINDS: dict[type, Any] = {
    bool: bool,
    int: Annotated[int, BeforeValidator(refuse_bool)],
    float: Annotated[FiniteFloat, BeforeValidator(refuse_bool)],
    str: str,
}
"""The values that a plugin's setting takes, by the type of its default."""
_NOT_SECTIONS = ("digest", "format", "fusion", "when")
"""Names that mean something else in a config file, or among a run's parameters."""


@dataclass(frozen=True)
class Plugin:
    """A user's arm: its name, its torch module and that module's source."""

    name: str
    module: type
    source: bytes
    """The whole file that defines `module`."""
    two_stage: bool
    cgr: bool
    settings: Mapping[str, Default]
    """The default of each of its own settings."""

    @property
    def fusion(self) -> str:
        """The config's `fusion` value. It has a digest of the source, which so enters the key."""
        return f"{self.name}@{digest(self.module.__qualname__, self.source.hex())}"


PLUGINS: dict[str, Plugin] = {}


def register_arm(
    name: str,
    fusion: type,
    *,
    two_stage: bool = False,
    cgr: bool = False,
    settings: Mapping[str, Default] | None = None,
) -> None:
    """Add an arm, in which a torch module of yours joins the word vectors with the gazetteer's.

    It is built as `fusion(word_width, gazetteer_width, **settings)`, and called with `h_word`
    [B, L, word_width], `h_gazetteer` [B, L, gazetteer_width] and `mask` [B, L]. It gives
    [B, L, width], where `width` is its attribute, or by default `word_width`.

    `h_gazetteer` is the matrix of matches, or with `cgr`, gemnet's CGR of them. With `two_stage`,
    the arm is first trained with the word expert frozen. `settings` has the default of each of the
    arm's own settings, which is then known as `NAME.KEY` and takes values of its default's type.

    >>> register_arm("film", Film, cgr=True, settings={"rank": 8})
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
    if settings:
        _check_settings(name, fusion, settings)
    install(Plugin(name, fusion, source, two_stage, cgr, dict(settings or {})))


def _check_settings(name: str, fusion: type, settings: Mapping[str, Default]) -> None:
    if name in (*_NOT_SECTIONS, *TrialConfig.model_fields) or hasattr(TrialConfig, name):
        raise InputError(
            f"the arm {name}: its settings would be the section {name!r}, and gemnet uses that "
            "name. Rename the arm."
        )
    if not isinstance(settings, Mapping):
        raise InputError(f'the arm {name}: give settings as a dict of defaults: {{"rank": 8}}.')
    for key, default in settings.items():
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", str(key)) or hasattr(Section, key):
            raise InputError(
                f"the arm {name}: a setting cannot be called {key!r}. Choose another name, of up "
                "to 40 lower-case letters, digits and _."
            )
        if type(default) not in _KINDS or (isinstance(default, float) and not isfinite(default)):
            raise InputError(
                f"the arm {name}: the default of {key} cannot be {default!r}. "
                "Give a finite number, a string, True or False."
            )
    try:
        inspect.signature(fusion).bind(1, 1, **settings)
    except TypeError as error:
        raise InputError(
            f"the arm {name}: {fusion.__name__} must take two widths, and then each of its "
            f"settings as a keyword ({error})."
        ) from None


def install(plugin: Plugin) -> None:
    """Add a plugin to the tables of plugins, arms and sections, without checking it."""
    uninstall(name := plugin.name)
    optional = {"cgr": plugin.cgr, "stage1": plugin.two_stage}
    sections = (*MATCHES, *(section for section, is_used in optional.items() if is_used))
    if plugin.settings:
        fields: dict[str, Any] = {k: (_KINDS[type(v)], v) for k, v in plugin.settings.items()}
        SECTIONS[name] = create_model(name, __base__=Section, **fields)
        sections += (name,)
    PLUGINS[name], ARMS[name] = plugin, Arm(plugin.fusion, sections)


def uninstall(name: str) -> None:
    """Remove the plugin of this name from those tables, if there is one."""
    if plugin := PLUGINS.pop(name, None):
        del ARMS[name]
        if plugin.settings:
            del SECTIONS[name]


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
