"""Word embeddings: a word vector joined with a CNN over the characters (Ma and Hovy 2016)."""

import torch
from torch import Tensor, nn

from gemnet.config.schema import WordSettings
from gemnet.inputs.shape import PADDING, UNKNOWN, Lexicon
from gemnet.inputs.words import WordInputs


class WordEmbedder(nn.Module):
    """A layer that embeds each word as its word vector and its character CNN features.

    Given vectors arrive as inputs and are not weights, so a word that was not seen in training
    still gets its own vector. Learned vectors, if the lexicon has any, are joined to them.
    """

    def __init__(self, settings: WordSettings, lexicon: Lexicon) -> None:
        super().__init__()
        self.width = lexicon.vector_dim + settings.char_filters
        self.unknown_rate = settings.unknown_rate
        self.learned = None
        if lexicon.learns_vectors:
            self.learned = nn.Embedding(len(lexicon.words) + UNKNOWN + 1, settings.dim)
            self.width += settings.dim
            nn.init.normal_(self.learned.weight, std=0.1)
        self.chars = nn.Embedding(len(lexicon.chars) + UNKNOWN + 1, settings.char_dim, PADDING)
        self.char_width = settings.char_width
        self.filters = nn.Linear(settings.char_width * settings.char_dim, settings.char_filters)

    def forward(self, words: WordInputs[Tensor]) -> Tensor:
        vectors = words.vectors
        if self.learned is not None:
            ids = words.ids
            if self.training:  # Word dropout, which trains the vector for unknown words.
                ids = ids.masked_fill(torch.rand_like(ids.float()) < self.unknown_rate, UNKNOWN)
            vectors = torch.cat([vectors, self.learned(ids)], dim=-1)
        spell = self._char_cnn_by_lookup if self.training and words.chars.is_cpu else self._char_cnn
        distinct = torch.cat([vectors, spell(words.chars)], dim=-1)  # [U, width]
        return nn.functional.embedding(words.which, distinct)  # [B, L, width]

    def _char_cnn(self, chars: Tensor) -> Tensor:
        """Run the character CNN with max pooling over U words, and return [U, filters]."""
        # Convolve by a matrix product, since a conv kernel would be compiled for each new shape.
        padded = nn.functional.pad(chars, ((self.char_width - 1) // 2, self.char_width // 2))
        windows = self.chars(padded.unfold(1, self.char_width, 1))  # [U, chars, width, dim]
        responses = self.filters(windows.flatten(2))
        responses = responses.masked_fill((chars == PADDING)[..., None], -torch.inf)
        return responses.max(dim=1).values.float().tanh()  # [U, filters]

    @torch.autocast("cpu", enabled=False)
    def _char_cnn_by_lookup(self, chars: Tensor) -> Tensor:
        """Compute the same as `_char_cnn`, in a way that trains faster on a CPU.

        It looks up each character's response at each position of a window in a table. After max
        pooling only one window per filter has a gradient, so only that window is differentiated.
        """
        width, (size, length) = self.char_width, chars.shape
        vectors = self.chars(torch.arange(self.chars.num_embeddings))
        filters = self.filters.weight.unflatten(1, (width, -1))
        table = torch.einsum("cd,fkd->ckf", vectors, filters).flatten(0, 1)
        padded = nn.functional.pad(chars, ((width - 1) // 2, width // 2))
        rows = padded.unfold(1, width, 1) * width + torch.arange(width)  # [U, chars, width]
        scores = table.detach().clone()
        scores[PADDING * width + (width - 1) // 2] = -torch.inf  # A window centred on padding.
        responses = nn.functional.embedding_bag(rows.flatten(0, 1), scores, mode="sum")
        # Pool it as a channels-last image, for which torch has a vectorised kernel.
        image = responses.view(size, 1, length, -1).permute(0, 3, 1, 2)
        best = nn.functional.max_pool2d(image, (1, length), return_indices=True)[1].flatten(1)
        won = rows.mT.gather(2, best[:, None].expand(-1, width, -1))  # [U, width, filters]
        total = table.gather(0, won.flatten(0, 1)).unflatten(0, (size, width)).sum(dim=1)
        return (total + self.filters.bias).tanh()
