"""Tagging every sentence of a split with a network."""

import numpy as np

from gemnet.data.packed import Packed
from gemnet.data.sentence import Span
from gemnet.inputs.examples import Examples
from gemnet.inputs.matches import Gazetteers
from gemnet.model.hardware import Hardware
from gemnet.model.inference import OnProgress, run_batches
from gemnet.model.network import Network


def predict(
    network: Network, examples: Examples, hardware: Hardware, on_progress: OnProgress | None = None
) -> list[list[Span]]:
    """Return the predicted entity spans of each sentence."""
    tagged = tag(network, examples, hardware, on_progress)
    return list(map(list, tagged.pick_spans(range(len(tagged)))))


def tag(
    network: Network, examples: Examples, hardware: Hardware, on_progress: OnProgress | None = None
) -> Packed:
    """Return the sentences with the predicted tags, which are always legal IOB2."""
    network.eval()
    tags = np.zeros(examples.lengths.sum(), dtype=np.int32)
    run_batches(network.decode, examples, hardware.for_tagging(), tags.put, on_progress)
    return examples.text.sentences().retagged(tags, network.labels)


def tag_with_each(
    network: Network,
    examples: Examples,
    gazetteers: Gazetteers,
    hardware: Hardware,
    on_progress: OnProgress | None = None,
) -> dict[str, Packed]:
    """Tag the sentences once with each gazetteer. The word vectors are computed only once."""
    network.eval()
    tags = np.zeros((len(gazetteers.columns), examples.lengths.sum()), dtype=np.int16)
    inputs = examples.swap([], matches=gazetteers)
    run_batches(
        network.decode_each, inputs, hardware.for_tagging(), tags.T.__setitem__, on_progress
    )
    sentences, rows = examples.text.sentences(), zip(gazetteers.columns, tags, strict=True)
    return {name: sentences.retagged(row, network.labels) for name, row in rows}
