"""The gazetteer's representation, and the ways to fuse it with the word expert's vectors.

These are sections 4.1 and 4.2 of the paper.
"""

import torch
from torch import Tensor, nn

from gemnet.config.plugins import PLUGINS, plugin_name
from gemnet.config.schema import CgrSettings, TrialConfig
from gemnet.core.errors import TrainingError
from gemnet.extensions import merged
from gemnet.model.batch import Batch
from gemnet.model.dropout import Dropout
from gemnet.model.layers import ACTIVATIONS, BiLstm
from gemnet.model.masking import Masking


class Cgr(nn.Module):
    """The Contextual Gazetteer Representation: a dense layer over the matches, then a BiLSTM."""

    def __init__(self, gazetteer_tags: int, settings: CgrSettings) -> None:
        super().__init__()
        self.width = 2 * settings.hidden
        self.dense = nn.Linear(gazetteer_tags, settings.dim)
        self.activation = ACTIVATIONS[settings.activation]()
        self.lstm = BiLstm(settings.dim, settings.hidden)
        self.dropout = Dropout(settings.dropout)

    def forward(self, matches: Tensor, mask: Tensor) -> Tensor:
        h_gaz = self.activation(self.dense(matches))  # [B, L, dim]
        return self.dropout(self.lstm(h_gaz, mask))  # [B, L, width]


class Fusion(nn.Module):
    """The base class of fusions, and the baseline: it returns the word vectors unchanged."""

    masking = Masking
    """The class that hides some gazetteer matches from this fusion during training."""
    word_loss = 0.0
    """The weight of a second loss, on the word expert alone."""

    def __init__(self, word_width: int, gazetteer_tags: int, config: TrialConfig) -> None:
        super().__init__()
        self.width = word_width

    def forward(self, h_word: Tensor, batch: Batch) -> Tensor:
        return h_word  # [B, L, width]


class BinaryConcatenation(Fusion):
    """The word vector joined with the binary match matrix: h = [h_word, M]."""

    def __init__(self, word_width: int, gazetteer_tags: int, config: TrialConfig) -> None:
        super().__init__(word_width, gazetteer_tags, config)
        self.width += gazetteer_tags

    def forward(self, h_word: Tensor, batch: Batch) -> Tensor:
        assert batch.matches is not None
        return torch.cat([h_word, batch.matches], dim=-1)


class CgrConcatenation(Fusion):
    """The word vector joined with the CGR of the matches: h = [h_word, h_CGR]."""

    def __init__(self, word_width: int, gazetteer_tags: int, config: TrialConfig) -> None:
        super().__init__(word_width, gazetteer_tags, config)
        assert config.cgr is not None
        self.cgr = Cgr(gazetteer_tags, config.cgr)
        self.width += self.cgr.width

    def forward(self, h_word: Tensor, batch: Batch) -> Tensor:
        return torch.cat([h_word, self.cgr(batch.matches, batch.mask)], dim=-1)


class MixtureOfExperts(Fusion):
    """A gated mixture of the word vector and the CGR.

    w = sigmoid(theta [h_word, h_CGR]), and h = w h_word + (1 - w) h_CGR.
    """

    cgr_reads_words = False
    """Whether `represent` uses h_word."""

    def __init__(self, word_width: int, gazetteer_tags: int, config: TrialConfig) -> None:
        super().__init__(word_width, gazetteer_tags, config)
        assert config.cgr is not None and config.gate is not None
        self.cgr = Cgr(self.cgr_inputs(gazetteer_tags, config), config.cgr)
        same_width = self.cgr.width == word_width
        self.to_word_width = nn.Identity() if same_width else nn.Linear(self.cgr.width, word_width)
        self.theta = nn.Linear(2 * word_width, word_width if config.gate.per_dimension else 1)

    def cgr_inputs(self, gazetteer_tags: int, config: TrialConfig) -> int:
        """Return the width of what the CGR reads: the match matrix."""
        return gazetteer_tags

    def forward(self, h_word: Tensor, batch: Batch) -> Tensor:
        w, h_cgr = self.gate(h_word, batch)
        return w * h_word + (1 - w) * h_cgr

    def gate(self, h_word: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the word expert's weight w, and h_CGR projected to the width of h_word."""
        h_cgr = self.to_word_width(self.represent(h_word, batch))
        return torch.sigmoid(self.theta(torch.cat([h_word, h_cgr], dim=-1))), h_cgr

    def represent(self, h_word: Tensor, batch: Batch) -> Tensor:
        """Return h_CGR, before it is projected to the width of h_word."""
        return self.cgr(batch.matches, batch.mask)


class PluginFusion(Fusion):
    """A wrapper for a user's fusion module, which gets the arguments that `register_arm` lists."""

    def __init__(self, word_width: int, gazetteer_tags: int, config: TrialConfig) -> None:
        super().__init__(word_width, gazetteer_tags, config)
        plugin = PLUGINS[plugin_name(config.fusion)]
        self.cgr = Cgr(gazetteer_tags, config.cgr) if config.cgr else None
        gazetteer_width = self.cgr.width if self.cgr else gazetteer_tags
        # A saved model may be older than one of the plugin's settings, which then has its default.
        settings = {**plugin.settings, **dict((config.model_extra or {}).get(plugin.name, {}))}
        self.module = plugin.module(word_width, gazetteer_width, **settings)
        self.width = getattr(self.module, "width", word_width)

    def forward(self, h_word: Tensor, batch: Batch) -> Tensor:
        h_gazetteer = self.cgr(batch.matches, batch.mask) if self.cgr else batch.matches
        h = self.module(h_word, h_gazetteer, batch.mask)
        if list(h.shape) != (expected := [*batch.mask.shape, self.width]):
            raise TrainingError(
                f"{type(self.module).__name__} gave the shape {list(h.shape)}, not {expected}. "
                "Give a vector for each word, and set self.width to its size."
            )
        return h


FUSIONS: dict[str, type[Fusion]] = {
    "none": Fusion,
    "binary": BinaryConcatenation,
    "concat": CgrConcatenation,
    "moe": MixtureOfExperts,
}


def fusion_for(config: TrialConfig) -> type[Fusion]:
    """Return the arm's fusion, or the one that an extension has for a section of this config."""
    for section, fusion in merged("network", "FUSIONS").items():
        if config.uses(section):
            return fusion
    return PluginFusion if plugin_name(config.fusion) else FUSIONS[config.fusion]
