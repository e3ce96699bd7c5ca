"""Arms that fail, for `register_arm` or `--plugin`."""

from functools import cache

import torch
from torch import nn

import gemnet


@cache
def fault():
    """Pickled by name, so a worker needs this file's source."""
    return "a fault of its own"


class Broken(nn.Module):
    def __init__(self, word_width, gazetteer_tags):
        super().__init__()

    def forward(self, h_word, matches, mask):
        raise KeyError(fault())


class Misshapen(Broken):
    def forward(self, h_word, matches, mask):
        return matches


class Unlucky(Broken):
    def forward(self, h_word, matches, mask):
        raise ConnectionResetError("a transient fault")


class Hungry(nn.Module):
    """It needs a whole pretend GPU."""

    def __init__(self, word_width, gazetteer_tags):
        super().__init__()

    def forward(self, h_word, matches, mask):
        if getattr(torch.cuda, "pretend_limit", 1) < 1:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return h_word


for module in (Broken, Misshapen, Unlucky, Hungry):
    gemnet.register_arm(module.__name__.lower(), module)
