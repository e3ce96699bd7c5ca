"""Taking users' arms to Ray's workers, which may not have their files."""

import linecache
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from gemnet.config.plugins import PLUGIN_FILE, PLUGINS, Plugin, install, run_file


def packed_plugins() -> dict[str, bytes]:
    """Pickle every registered arm with its code, by name."""
    from ray import cloudpickle

    return {name: cloudpickle.dumps(_portable(plugin)) for name, plugin in PLUGINS.items()}


def install_plugins(packed: Iterable[bytes]) -> None:
    for maker in map(pickle.loads, packed):  # Made by `packed_plugins`, not a user's file.
        install(maker())


def _portable(plugin: Plugin) -> Callable[[], Plugin]:
    """Return a function that rebuilds the arm on a worker, usually from its file's source.

    A script must not run again, and a local class has no name, so Ray sends those by value.
    """
    module, name = plugin.module.__module__, plugin.module.__qualname__
    if module == "__main__" or "<locals>" in name:
        return partial(replace, plugin)
    package = getattr(sys.modules.get(module), "__package__", None)
    return partial(_from_source, replace(plugin, module=object), name, package)


def _from_source(plugin: Plugin, class_name: str, package: str | None) -> Plugin:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, PLUGIN_FILE)).write_bytes(plugin.source)
        module = run_file(path, package)
    lines = plugin.source.decode(errors="replace").splitlines(keepends=True)
    linecache.cache[str(path)] = len(plugin.source), None, lines, str(path)  # For tracebacks.
    return replace(plugin, module=attrgetter(class_name)(module))
