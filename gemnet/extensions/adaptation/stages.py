"""The self-training stage of `moe-adapt`: the model labels a log, and learns the good labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from gemnet.data.sentence import Span, tag_set, to_tags
from gemnet.extensions.adaptation.log import UNLABELLED
from gemnet.extensions.adaptation.name_likeness import likeness_of_training_words
from gemnet.extensions.adaptation.settings import AdaptSettings, RobustSettings
from gemnet.gazetteer.matcher import resolve
from gemnet.inputs.columns import PerWord, Stored
from gemnet.inputs.examples import Examples
from gemnet.model.inference import run_batches
from gemnet.model.network import Network
from gemnet.training.stage import Session, Stage
from gemnet.training.weights import new_network


def on_labelled_log(session: Session, stage: Stage) -> Iterator[Stage]:
    """Label the log, and yield the stage that trains on it.

    The labels come from the weights that the trial starts from, so a resumed trial gets the same.
    """
    trial, settings, train = session.trial, session.trial.config.section(AdaptSettings), stage.train
    assert train.rounds
    teacher, text = new_network(trial, session.hardware).eval(), train.text.sentences()
    likeness = likeness_of_training_words(teacher, trial, session.hardware)[text.words]
    rounds, gold = np.array(train.rounds["rounds"]), cast(Stored, train.columns["tags"])
    tags, starts = np.array(gold["values"]), text.starts
    queries = np.flatnonzero(rounds == UNLABELLED)

    listed, id_of = defaultdict(list), {tag: at for at, tag in enumerate(tag_set(teacher.labels))}
    for at, start, end, label in train.rounds["listed"].tolist():
        listed[at].append(Span(start, end, teacher.labels[label] if label >= 0 else ""))
    predicted = _predict(teacher, train, queries, session)
    for at, found in zip(queries.tolist(), predicted, strict=True):
        words = slice(starts[at], starts[at + 1])
        spans = trusted_entities(found, listed[at], likeness[words].tolist(), settings)
        if spans or (spans is not None and settings.empty):
            rounds[at] = 0
            tags[words] = [id_of[tag] for tag in to_tags(spans, words.stop - words.start)]
    del teacher

    # Skip queries whose hidden name is ordinary words. They teach that any query holds a name.
    top = np.maximum.reduceat(np.where(text.tags > 0, likeness, 0), starts[:-1])
    is_hidden = train.rounds["draws"] < trial.config.section(RobustSettings).hidden
    rounds[(rounds > 0) & is_hidden & (top < settings.hidden)] = UNLABELLED

    labelled = train.swap([], tags=PerWord.in_memory(values=tags))
    yield replace(
        stage,
        settings=stage.settings.model_copy(update={"epochs": settings.epochs, "min_updates": 0}),
        rates=[(weights, settings.rate * rate) for weights, rate in stage.rates],
        train=replace(labelled, rounds=Stored.in_memory(rounds=rounds)),
        batch_size=settings.batch_size,
    )


def trusted_entities(
    found: Sequence[tuple[Span, float]],
    listed: Sequence[Span],
    likeness: Sequence[float],
    limits: AdaptSettings,
) -> list[Span] | None:
    """Filter a query's predicted entities. Return None if the query is too doubtful to train on.

    A span needs a word that looks like a name. It needs more of that if it is a single word or is
    not in the gazetteer.
    """

    def top(span: Span) -> float:
        return max(likeness[span.start : span.end])

    places, kept = {match[:2] for match in listed}, []
    for span, confidence in found:
        if span[:2] in places:
            is_word = span.end - span.start == 1
            if top(span) > (limits.listed_word if is_word else limits.listed_phrase):
                kept.append(span)
        elif top(span) > limits.unlisted and confidence > limits.confidence:
            kept.append(span)
        elif top(span) > limits.unlisted:  # It may have taken in words beside a listed name.
            within = [m for m in listed if span.start <= m.start and m.end <= span.end and m.type]
            inner = [m for m in resolve(within, "longest") if top(m) > limits.listed_word]
            if len({match[:2] for match in inner}) != 1:
                return None
            kept.append(next((match for match in inner if match.type == span.type), inner[0]))
    inside = {at for span in kept for at in range(span.start, span.end)}
    others = (value for at, value in enumerate(likeness) if at not in inside)
    return kept if max(others, default=0) < limits.outside else None


def _predict(
    teacher: Network, train: Examples, queries: np.ndarray, session: Session
) -> Iterator[list[tuple[Span, float]]]:
    output, text = np.zeros((train.lengths.sum(), 2)), train.text.sentences()
    on_progress = session.reporter("labelling")
    decode = teacher.decode_with_confidence
    run_batches(decode, train, session.hardware, output.__setitem__, on_progress, queries)
    tagged = text.retagged(output[:, 0].astype(np.int32), teacher.labels)
    for first, spans in zip(text.starts[queries].tolist(), tagged.pick_spans(queries), strict=True):
        yield [(span, output[first + span.start : first + span.end, 1].prod()) for span in spans]


LAST_PLANS = [("adapt", on_labelled_log)]
