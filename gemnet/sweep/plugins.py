"""Taking users' arms to Ray's workers, which may not have their files."""

import pickle
import sys
from contextlib import ExitStack

from gemnet.config.plugins import PLUGINS, install


def packed_plugins() -> bytes:
    """Every registered arm, with its code."""
    from ray import cloudpickle

    modules = {sys.modules.get(plugin.module.__module__) for plugin in PLUGINS.values()}
    with ExitStack() as stack:
        for module in filter(None, modules):
            if module.__name__ not in cloudpickle.cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(list(PLUGINS.values()))


def install_plugins(packed: bytes) -> None:
    for plugin in pickle.loads(packed):  # Made by `packed_plugins`, not a user's file.
        install(plugin)
