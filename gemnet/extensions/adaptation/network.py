"""The network of `moe-robust`: the paper's mixture of experts, with extra inputs to its CGR."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from gemnet.config.schema import TrialConfig
from gemnet.extensions.adaptation.settings import RobustSettings
from gemnet.gazetteer.partial import COVERED, ROLES
from gemnet.model.batch import Batch
from gemnet.model.fusion import MixtureOfExperts
from gemnet.model.masking import Masking


class RobustMasking(Masking):
    """Masking that also hides partial matches, and the whole gazetteer from some sentences."""

    def __init__(self, config: TrialConfig) -> None:
        super().__init__(config)
        self._blackout = config.section(RobustSettings).blackout

    def __call__(self, batch: Batch) -> Batch:
        batch = super().__call__(batch)
        if not self._blackout or (matches := batch.matches) is None:
            return batch
        kept = torch.rand(len(matches), 1, 1, device=matches.device) >= self._blackout
        return self.with_only_types(batch, kept.expand(-1, -1, matches.shape[-1] // 2))

    def without_some_matches(self, batch: Batch) -> Batch:
        """Also stop the partial matches from saying that a dropped match covers its words."""
        masked = super().without_some_matches(batch)
        if "partials" not in batch.extra:
            return masked
        assert masked.matches is not None and batch.matches is not None
        partials = batch.extra["partials"].clone()
        partials[..., COVERED :: len(ROLES)] *= (masked.matches == batch.matches).all(-1, True)
        return replace(masked, extra=batch.extra | {"partials": partials})

    def with_only_types(self, batch: Batch, kept: Tensor) -> Batch:
        masked = super().with_only_types(batch, kept)
        if "partials" not in batch.extra:
            return masked
        partials = batch.extra["partials"] * kept.repeat_interleave(len(ROLES), dim=-1)
        return replace(masked, extra=batch.extra | {"partials": partials})


class RobustMixture(MixtureOfExperts):
    """A mixture whose CGR also reads partial matches and `glance`, a small projection of h_word."""

    masking = RobustMasking
    cgr_reads_words = True

    def cgr_inputs(self, gazetteer_tags: int, config: TrialConfig) -> int:
        settings = config.section(RobustSettings)
        self.word_loss = settings.word_loss
        self.glance = nn.Linear(self.width, settings.glance) if settings.glance else None
        partials = len(ROLES) * (gazetteer_tags // 2) if settings.partial else 0
        return gazetteer_tags + partials + settings.glance

    def represent(self, h_word: Tensor, batch: Batch) -> Tensor:
        glance = self.glance(h_word) if self.glance else None
        parts = batch.matches, batch.extra.get("partials"), glance
        inputs = torch.cat([part.float() for part in parts if part is not None], dim=-1)
        return self.cgr(inputs, batch.mask)


FUSIONS = {"robust": RobustMixture}
