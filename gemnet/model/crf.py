"""A linear-chain CRF over IOB2 tags, numbered as in `tag_set`."""

import torch
from torch import Tensor, nn
from torchcrf import CRF

from gemnet.model import scan
from gemnet.model.batch import Batch
from gemnet.model.chain import entity_factors, negative_log_likelihood


class CrfDecoder(nn.Module):
    """The CRF of pytorch-crf, with a faster likelihood and decoding that gives only legal IOB2."""

    def __init__(self, input_dim: int, types: int) -> None:
        super().__init__()
        self.emit = nn.Linear(input_dim, 2 * types + 1)
        self.transitions = CRF(2 * types + 1, batch_first=True)

    def loss(self, states: Tensor, batch: Batch) -> Tensor:
        """Return the negative log-likelihood of the gold tags, summed over the sentences."""
        return self.loss_of(self.emit(states), batch)

    def loss_of(self, emissions: Tensor, batch: Batch) -> Tensor:
        """Return the same loss as `loss`, from emission scores that are already computed."""
        assert batch.tags is not None
        crf = self.transitions
        scores = crf.start_transitions, crf.transitions, crf.end_transitions
        return negative_log_likelihood(emissions, batch.tags, batch.mask, *scores)

    def decode(self, states: Tensor, batch: Batch) -> Tensor:
        """Return the best legal tags, [B, L], by Viterbi. Tags on padding mean nothing."""
        crf, mask = self.transitions, batch.mask
        emissions = self.emit(states)  # [B, L, T]
        start, moves = self._legal_scores()
        if scan.is_faster(emissions, decoding=True):
            return scan.viterbi(emissions, mask, start, moves, crf.end_transitions)
        tag = torch.arange(crf.num_tags, device=states.device)
        best = start + emissions[:, 0]
        came_from = []
        for word in range(1, mask.shape[1]):
            reached, previous = (best[:, :, None] + moves).max(dim=1)
            is_word = mask[:, word, None]
            best = torch.where(is_word, reached + emissions[:, word], best)
            came_from.append(torch.where(is_word, previous, tag))

        path = [(best + crf.end_transitions).argmax(dim=1, keepdim=True)]
        for previous in reversed(came_from):
            path.append(previous.gather(1, path[-1]))
        return torch.cat(path[::-1], dim=1)

    def confidence(self, states: Tensor, batch: Batch, tags: Tensor) -> Tensor:
        """Return a factor for each word, [B, L]. An entity's factors multiply to its probability.

        The probability is among the legal tag sequences only.
        """
        scores = *self._legal_scores(), self.transitions.end_transitions
        return entity_factors(self.emit(states), tags, batch.mask, *scores)

    def _legal_scores(self) -> tuple[Tensor, Tensor]:
        """Return the start scores and transition scores [from, to], with illegal ones at -inf."""
        crf = self.transitions
        tag = torch.arange(crf.num_tags, device=crf.transitions.device)
        is_inside = (tag > 0) & (tag % 2 == 0)
        same_type = (tag[:, None] + 1) // 2 == (tag + 1) // 2
        return (
            crf.start_transitions.masked_fill(is_inside, -torch.inf),
            crf.transitions.masked_fill(is_inside & ~same_type, -torch.inf),
        )
