"""Running a packaged network on ONNX Runtime."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gemnet.gazetteer.matcher import Matched
from gemnet.gazetteer.partial import Partials
from gemnet.inputs.base import Context, Padded
from gemnet.inputs.batching import inference_batches
from gemnet.inputs.examples import Examples
from gemnet.tagger.decoding import Chain
from gemnet.tagger.predictor import FoundNames, OnBatch, Predictor, encodable
from gemnet.tagger.saved import SavedModel

NETWORK, CONSTANTS, TRANSITIONS = "network.onnx", "network.data", "transitions.npy"
EMISSIONS = "emissions"


class OnnxPredictor(Predictor):
    """A packaged model's ONNX graph, run on the CPU."""

    words_at_once = 2**14

    def __init__(self, folder: Path, model: SavedModel) -> None:
        """Open the graph with one thread, or as many as `OMP_NUM_THREADS` says."""
        # ONNX Runtime's official builds send telemetry unless this is set before they load.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options, threads = onnxruntime.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = max(1, int(threads)) if threads.isdecimal() else 1
        options.enable_mem_pattern = False  # Memory would be planned again for each input shape.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            folder / NETWORK, options, ["CPUExecutionProvider"]
        )
        self._fields = [input_.name.partition(".") for input_ in self._session.get_inputs()]
        scores = np.load(folder / TRANSITIONS)
        self.chain = Chain(scores[0], scores[1:-1], scores[-1])
        tokenizer = None
        if model.config.transformer:
            from gemnet.tagger.piece_tokenizer import PieceTokenizer

            tokenizer = PieceTokenizer(folder)
        super().__init__(folder, model, tokenizer, tokenizer.limit if tokenizer else 0)

    def _run(self, names: FoundNames, context: Context | None, on_batch: OnBatch) -> None:
        for members, batch in self._batches(names, context):
            inputs = {
                field + dot + part: getattr(batch[field], part) if part else batch[field]
                for field, dot, part in self._fields
            }
            on_batch(members, self._session.run([EMISSIONS], inputs)[0])

    def _batches(
        self, names: FoundNames, context: Context | None
    ) -> Iterator[tuple[list[int], dict[str, Any]]]:
        """Yield the indices of each batch's sentences, and the batch's fields.

        A transformer's batches depend on the pieces of the whole split. A BiLSTM's are encoded one
        by one, because making a split would take a fifth of a query's time.
        """
        matched = names.matched
        if "pieces" in self._inputs:
            examples = Examples.in_memory(self._as_split(names, context), self._inputs)
            for batch in examples.inference_batches("onnx"):
                yield batch.tolist(), examples.take(batch)
        elif len(matched) == 1:  # A single query needs no sorting by length.
            yield [0], self._encode(matched, names.counts)
        else:
            for batch in inference_batches(np.array([len(own.words) for own in matched]), "onnx"):
                members = batch.tolist()
                yield members, self._encode([matched[at] for at in members], names.counts)

    def _encode(self, matched: Sequence[Matched], partials: Partials | None) -> dict[str, Any]:
        """Encode one batch. Any word will do as padding, because the mask hides it."""
        longest, filled, mask = max([len(own.words) for own in matched]), [], []
        for own in matched:
            missing = longest - len(own.words)
            mask.append([True] * len(own.words) + [False] * missing)
            filled.append(own._replace(words=[*own.words, *"0" * missing]) if missing else own)
        padded = Padded(filled, lambda word: self._rule.form(encodable(word)), partials)
        fields = {name: input_.encode_batch(padded) for name, input_ in self._inputs.items()}
        return fields | {"mask": np.array(mask)}
