"""What a worker loads before its first trial on a CPU is ready."""

import gc
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from gemnet.sweep.devices import hide_gpus

WORKER_MODULES = ("gemnet.sweep.worker", "gemnet.sweep.work", "torch._dynamo")
"""torch's optimisers load the last."""
TRANSFORMER_MODULES = ("transformers.modeling_utils", "transformers.models.auto.modeling_auto")


def load(modules: Sequence[str]) -> None:
    """A module that cannot be loaded is left for the trial to report."""
    hide_gpus()
    gc.set_threshold(100_000)
    with suppress(Exception):
        for module in modules:
            import_module(module)
