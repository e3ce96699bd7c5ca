"""Running a network, or a frozen part of it, over a whole split."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from gemnet.data.sentence import Span
from gemnet.model.batch import Batch
from gemnet.model.network import Network
from gemnet.storage import build_once
from gemnet.training.batching import inference_batches
from gemnet.training.examples import Examples, PerWord
from gemnet.training.hardware import Hardware

OnShare = Callable[[float], None]


def predict(
    network: Network, examples: Examples, hardware: Hardware, on_share: OnShare | None = None
) -> list[list[Span]]:
    network.eval()
    spans: list[list[Span]] = [[] for _ in range(len(examples))]
    for sentences, tags in _outputs(network.decode, examples, hardware, on_share):
        for sentence, row in zip(sentences.tolist(), tags.tolist(), strict=True):
            spans[sentence] = _spans(row[: examples.lengths[sentence]], network.labels)
    return spans


def store_outputs(
    part: Callable[[Batch], torch.Tensor],
    examples: Examples,
    hardware: Hardware,
    folder: Path,
    on_share: OnShare | None = None,
) -> PerWord:
    """Keep a frozen part's output for each word on disk, unless `folder` already has it."""

    def write(aside: Path) -> None:
        stored = None
        for sentences, output in _outputs(part, examples, hardware, on_share):
            values = (output.float() if output.dtype == torch.bfloat16 else output).numpy()
            if stored is None:
                shape = (int(examples.lengths.sum()), *values.shape[2:])
                stored = np.lib.format.open_memmap(aside / "values.npy", "w+", values.dtype, shape)
            rows = examples.rows(sentences)
            stored[rows.positions[rows.mask]] = values[rows.mask]

    return PerWord(build_once(folder, write))


def _outputs(
    part: Callable[[Batch], torch.Tensor],
    examples: Examples,
    hardware: Hardware,
    on_share: OnShare | None,
) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
    batches = inference_batches(examples.sizes, hardware.device.type)
    for done, sentences in enumerate(batches, start=1):
        with torch.no_grad(), hardware.autocast():
            output = part(examples.batch(sentences, hardware.device))
        yield sentences, output.cpu()
        if on_share:
            on_share(done / len(batches))


def _spans(tags: list[int], labels: list[str]) -> list[Span]:
    """Decoders give only legal IOB2, so an inside tag always extends the last span."""
    spans: list[Span] = []
    for word, tag in enumerate(tags):
        if tag % 2:
            spans.append(Span(word, word + 1, labels[tag // 2]))
        elif tag:
            spans[-1] = spans[-1]._replace(end=word + 1)
    return spans
