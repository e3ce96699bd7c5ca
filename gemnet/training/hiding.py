"""The exact and partial matches of `moe-robust`, as if the gazetteer lacked some entities."""

from itertools import islice
from pathlib import Path

import numpy as np

from gemnet.data.packed import AT_ONCE, Packed
from gemnet.data.sentence import Sentence, tag_set
from gemnet.gazetteer.matcher import Matcher, Overlaps, match_matrices, resolve
from gemnet.gazetteer.partial import Matched, Partials
from gemnet.storage import save_arrays
from gemnet.training.examples import PackedBits


def write_matches(
    folder: Path,
    sentences: Packed,
    hidden: np.ndarray,
    matcher: Matcher,
    partials: Partials | None,
    overlaps: Overlaps,
) -> None:
    """A `hidden` sentence loses its entities' own matches, and keeps shorter ones inside them."""

    def match(sentence: Sentence, is_hidden: bool) -> Matched:
        places = {span[:2] for span in sentence.spans if is_hidden}
        listed = matcher.find(sentence.words, "all")
        return Matched(sentence.words, listed, [own for own in listed if own[:2] not in places])

    matched, matrices, features = map(match, sentences, hidden.tolist()), [], []
    while some := list(islice(matched, AT_ONCE)):
        kept = ((len(own.words), resolve(own.shown, overlaps)) for own in some)
        matrices.append(match_matrices(kept, matcher.types))
        features += [partials.features(some)] if partials else []
    PackedBits.write(folder, matrices, len(tag_set(matcher.types)))
    if partials:
        save_arrays(folder, values=np.concatenate(features))
