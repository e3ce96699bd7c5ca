"""The baseline for speed: a plain training loop with transformers and pytorch-crf.

It has no gazetteer and uses the libraries' defaults. Sentences are tokenised once, and batches are
shuffled and padded.
"""

import random
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF

from gemnet.data.sentence import Sentence, entity_types, tag_set, to_tags
from gemnet.model.hardware import Hardware
from gemnet.model.huggingface import load_transformer
from gemnet.model.pretrained import load_tokenizer

Example = tuple[Tensor, Tensor, Tensor]
"""The pieces' ids, the place of each word's first piece, and the tags' ids."""


class PlainSteps:
    def __init__(
        self, folder: str, sentences: Sequence[Sentence], batch_size: int, hardware: Hardware
    ) -> None:
        self.hardware, tags = hardware, tag_set(entity_types(sentences))
        self._encoder, tokenizer = load_transformer(folder), load_tokenizer(folder)
        self._emit = nn.Linear(self._encoder.config.hidden_size, len(tags))
        self._crf = CRF(len(tags), batch_first=True)
        self._model = nn.ModuleList([self._encoder, self._emit, self._crf])
        self._model.to(hardware.device).train()
        self._optimiser = torch.optim.AdamW(self._model.parameters(), 3e-5)
        examples: list[Example] = []
        for words, spans, _ in random.Random(0).sample(sentences, len(sentences)):
            pieces = tokenizer(list(words), is_split_into_words=True)
            first = [pieces.word_to_tokens(at).start for at in range(len(words))]
            gold = [tags.index(tag) for tag in to_tags(spans, len(words))]
            examples.append(
                (torch.tensor(pieces.input_ids), torch.tensor(first), torch.tensor(gold))
            )
        self.batches = [
            examples[at : at + batch_size] for at in range(0, len(examples), batch_size)
        ]

    def run(self, batches: Sequence[list[Example]]) -> Iterator[Tensor]:
        return map(self._step, batches)

    def _step(self, batch: list[Example]) -> Tensor:
        ids, first, tags = (
            pad_sequence(list(part), batch_first=True).to(self.hardware.device)
            for part in zip(*batch, strict=True)
        )
        with self.hardware.autocast():  # Padding has the id 0, and no word starts at piece 0.
            states = self._encoder(input_ids=ids, attention_mask=ids > 0).last_hidden_state
            emissions = self._emit(states.take_along_dim(first[..., None], dim=1))
        loss = -self._crf(emissions.float(), tags, first > 0, reduction="mean")
        loss.backward()
        nn.utils.clip_grad_norm_(self._model.parameters(), 5)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return loss.detach()
