"""Running a network, or a frozen part of it, over a whole split."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from gemnet.data.packed import Packed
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
    tagged = tag(network, examples, hardware, on_share)
    return list(map(list, tagged.pick_spans(range(len(tagged)))))


def tag(
    network: Network, examples: Examples, hardware: Hardware, on_share: OnShare | None = None
) -> Packed:
    """The sentences with the network's entities. Decoders give only legal IOB2."""
    network.eval()
    tags = np.zeros(examples.lengths.sum(), dtype=np.int32)
    for sentences, output in _outputs(network.decode, examples, hardware, on_share):
        rows = examples.rows(sentences)
        tags[rows.positions[rows.mask]] = output.numpy()[rows.mask]
    return examples.text.sentences().retagged(tags, network.labels)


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
