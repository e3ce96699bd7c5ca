"""Which labels a score counts: only those in `scoring.labels`, or none where gold has no types."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from gemnet.core.errors import InputError, unknown
from gemnet.core.keys import digest
from gemnet.data.corpus import Corpus
from gemnet.data.packed import Packed
from gemnet.data.sentence import UNTYPED, Sentence, Span, type_key


def scored_on(corpus: Corpus, labels: Sequence[str]) -> Corpus:
    """Limit a corpus's scores to these labels.

    This changes only its test data, so nothing retrains.
    """
    if not labels:
        return corpus
    known = {type_key(label): label for label in corpus.train.types}
    for label in labels:
        if label not in known:
            raise InputError(f"scoring.labels: {unknown('label', label, known.values())}")
    scored, test = tuple(known[label] for label in labels), f"test {corpus.folder}"
    if not restricted(corpus.dev.sentences, scored).tags.any():
        raise InputError(f"scoring.labels: dev has no {' or '.join(scored)}. Name more labels.")
    versions = corpus.versions | {test: digest(corpus.versions[test], scored)}
    return replace(corpus, scored=scored, versions=versions)


def restricted(sentences: Packed, labels: Collection[str]) -> Packed:
    """Remove the entities of all other labels, if any labels are given. Untyped entities stay."""
    if not labels:
        return sentences
    is_kept = [type_ in labels or type_ == UNTYPED for type_ in sentences.types]
    tags = sentences.tags * np.append(False, np.repeat(is_kept, 2))[sentences.tags]
    return sentences.retagged(tags, sentences.types)


def as_scored(gold: Packed, predicted: Iterable[Sequence[Span]]) -> Iterator[Sequence[Span]]:
    """Adapt each sentence's predictions to its gold: remove their types if the gold has none."""
    if gold.untyped is None:
        return iter(predicted)
    return (
        without_types(sentence, spans, gold.unmarked) if is_untyped else spans
        for sentence, spans, is_untyped in zip(gold, predicted, gold.untyped, strict=True)
    )


def tagged_as_scored(gold: Packed, tagged: Packed) -> Packed:
    """Apply `as_scored` to packed sentences whose tags are the predictions."""
    if gold.untyped is None:
        return tagged
    spans = as_scored(gold, tagged.pick_spans(range(len(tagged))))
    return Packed.of(s._replace(spans=tuple(of)) for s, of in zip(gold, spans, strict=True))


def without_types(
    gold: Sentence, predicted: Sequence[Span], unmarked: Collection[str]
) -> tuple[Span, ...]:
    """Remove the types from predicted spans, and forgive two differences of convention.

    A span that differs from a gold one only by a leading "the" becomes that one. A span whose
    `type_key` is in `unmarked` is dropped, unless it overlaps a gold one.
    """

    def bare(span: Span) -> tuple[int, int]:
        has_article = span.end - span.start > 1 and gold.words[span.start].lower() == "the"
        return span.start + has_article, span.end

    wanted = {bare(span): span for span in gold.spans}
    kept: list[Span] = []
    for span in predicted:
        touches = any(span.start < end and start < span.end for start, end, _ in gold.spans)
        if touches or type_key(span.type) not in unmarked:
            same = wanted.get(bare(span), span)
            is_taken = bool(kept) and kept[-1].end > same.start  # "the" ends the span before.
            kept.append(Span(span.start if is_taken else same.start, span.end, UNTYPED))
    return tuple(kept)
