"""Running a network, or a frozen part of it, over a whole split."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from gemnet.data.packed import Packed
from gemnet.data.sentence import Span
from gemnet.model.batch import Batch
from gemnet.model.network import Network
from gemnet.storage import build_once
from gemnet.training.examples import Examples, PerWord
from gemnet.training.hardware import Hardware
from gemnet.training.oracles import Gazetteers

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
    run_batches(network.decode, examples, hardware, tags.put, on_share)
    return examples.text.sentences().retagged(tags, network.labels)


def tag_with_each(
    network: Network,
    examples: Examples,
    gazetteers: Gazetteers,
    hardware: Hardware,
    on_share: OnShare | None = None,
) -> dict[str, Packed]:
    """As `tag`, for each gazetteer's matches. The word vectors are computed once for all."""
    network.eval()
    tags = np.zeros((len(gazetteers.columns), examples.lengths.sum()), dtype=np.int16)
    inputs = examples.swap([], matches=gazetteers)
    run_batches(network.decode_each, inputs, hardware, tags.T.__setitem__, on_share)
    sentences, rows = examples.text.sentences(), zip(gazetteers.columns, tags, strict=True)
    return {name: sentences.retagged(row, network.labels) for name, row in rows}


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

        def keep(positions: np.ndarray, values: np.ndarray) -> None:
            nonlocal stored
            if stored is None:
                shape = (int(examples.lengths.sum()), *values.shape[1:])
                stored = np.lib.format.open_memmap(aside / "values.npy", "w+", values.dtype, shape)
            stored[positions] = values

        run_batches(part, examples, hardware, keep, on_share)

    return PerWord(build_once(folder, write))


def run_batches(
    part: Callable[[Batch], torch.Tensor],
    examples: Examples,
    hardware: Hardware,
    keep: Callable[[np.ndarray, np.ndarray], None],
    on_share: OnShare | None,
) -> None:
    """`keep` gets the positions of a batch's words in the split, and the output for each."""
    batches = examples.inference_batches(hardware.device.type)
    with torch.no_grad(), hardware.autocast():  # One for all batches: the weights are cast once.
        for done, sentences in enumerate(batches, start=1):
            output = part(examples.batch(sentences, hardware.device))
            rows = examples.rows(sentences)
            values = (output.float() if output.dtype == torch.bfloat16 else output).cpu().numpy()
            keep(rows.positions[rows.mask], values[rows.mask])
            if on_share:
                on_share(done / len(batches))
