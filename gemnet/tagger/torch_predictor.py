"""Running a saved network in torch, with the frozen embeddings that it reads."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from gemnet.config.fields import Precision
from gemnet.inputs.base import Context
from gemnet.inputs.columns import Numbered, PerWord
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import WEIGHTS
from gemnet.model.batch import batches_of
from gemnet.model.crf import CrfDecoder
from gemnet.model.hardware import Hardware
from gemnet.model.huggingface import blank_transformer, transformer_config
from gemnet.model.network import Network
from gemnet.model.pretrained import load_tokenizer, most_pieces
from gemnet.tagger.decoding import Chain
from gemnet.tagger.predictor import FoundNames, OnBatch, Predictor
from gemnet.tagger.saved import ENCODER, SavedModel

WORDS_AT_ONCE = 2**20
VALUES_AT_ONCE = 2**26
"""The most embedding values in memory at once. Those of all the words could take gigabytes."""


class TorchPredictor(Predictor):
    """A saved model's torch network, run on a GPU if torch can use one."""

    def __init__(self, folder: Path, model: SavedModel, precision: Precision) -> None:
        self._hardware = Hardware.detect(precision)
        config, transformer, tokenizer = model.config, None, None
        if config.transformer:
            transformer = blank_transformer(transformer_config(str(folder / ENCODER)))
            tokenizer = load_tokenizer(str(folder / ENCODER))
            # Compiling needs a compiler, which the machine that tags may lack.
            plain = config.transformer.model_copy(update={"compile": False})
            config = config.model_copy(update={"transformer": plain})
        limit = most_pieces(tokenizer, transformer) if transformer else 0
        super().__init__(folder, model, tokenizer, limit)
        self.network = Network(config, model.shape, transformer)
        self.network.load_state_dict(load_file(folder / WEIGHTS))
        self._embeddings = self.network.word_expert.saved_embeddings(folder, self._hardware)
        in_use = [model.shape.embeddings[at] for at in self._embeddings]
        values = sum(embedding.layers * embedding.width for embedding in in_use)
        self.words_at_once = min(WORDS_AT_ONCE, VALUES_AT_ONCE // max(1, values))
        if isinstance(self.network.decoder, CrfDecoder):
            crf = self.network.decoder.transitions
            scores = crf.start_transitions, crf.transitions, crf.end_transitions
            self.chain = Chain(*(part.detach().numpy() for part in scores))
        self.network.to(self._hardware.device).eval()

    def _run(self, names: FoundNames, context: Context | None, on_batch: OnBatch) -> None:
        text, device = self._as_split(names, context), self._hardware.device
        vectors = {at: PerWord.in_memory(values=of(text)) for at, of in self._embeddings.items()}
        examples = Examples.in_memory(text, self._inputs).swap([], embeddings=Numbered(vectors))
        part = self.network.emissions if self.chain else self.network.decode_with_confidence
        batches = examples.inference_batches(device.type)
        # One autocast for all batches, so that the weights are cast once.
        with torch.no_grad(), self._hardware.kernels(), self._hardware.autocast():
            for members, batch in zip(batches, batches_of(examples, batches, device), strict=True):
                on_batch(members.tolist(), part(batch).cpu().numpy())
