"""The recipe that adds the student's split: the gold texts, and those that the teacher labels.

A text's labels are a distribution over its tag sequences, given by the teacher's CRF. They are
stored as that CRF's emission scores for each word, beside its transition scores.
"""

import logging
import time
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from gemnet.config.fields import Precision
from gemnet.core.files import save_arrays
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.queries import Words
from gemnet.data.sentence import Sentence
from gemnet.extensions.teacher.settings import SECTION, TeacherSettings
from gemnet.extensions.teacher.teacher import Teacher
from gemnet.extensions.teacher.texts import texts_to_label
from gemnet.gazetteer.live import LiveNames
from gemnet.inputs.columns import PerWord, Stored
from gemnet.inputs.examples import Examples, Text
from gemnet.inputs.recipes.base import TrainSet
from gemnet.inputs.spec import in_one_order
from gemnet.inputs.tags import GoldTags
from gemnet.tagger.names import open_names
from gemnet.tagger.predictor import FoundNames, open_predictor

log = logging.getLogger(__name__)

TEXTS, TARGETS = "taught texts", "taught targets"
"""The names of two splits: the inputs of the student's texts, and what it learns for them."""
TRANSITIONS = ("start", "moves", "end")
RULED_OUT = -60.0
"""The score of a tag that cannot be right. It is finite, to keep gradients finite."""
TEXTS_AT_ONCE = 4_096
PROGRESS_SECONDS = 30


def add_taught_texts(data: TrainSet) -> TrainSet:
    """Add the splits `TEXTS` and `TARGETS`.

    The split `train` stays as it is, so the model's lexicon holds no word that only the log has.
    """
    labelled, gold = _labelled(data), data.train
    per_epoch = data.config.section(TeacherSettings).per_epoch

    def write(folder: Path) -> None:
        added = Packed.load(labelled.folder)
        Packed.of(chain(gold.packed, added)).save(folder)
        certain = np.where(np.eye(len(labelled["start"])), 0, RULED_OUT).astype(np.float16)
        of_gold = certain[GoldTags(data.shape.labels).encode(gold)["values"]]
        cycle = max(1, round(len(added) / per_epoch))
        rounds = np.random.default_rng(0).permutation(len(added)) % cycle
        save_arrays(
            folder,
            values=np.concatenate([of_gold, labelled["values"]]),
            rounds=np.concatenate([np.zeros(len(gold.packed), int), rounds + 1]),
            **{name: labelled[name] for name in TRANSITIONS},
        )

    key = [labelled.folder.name, gold.split.digest, per_epoch]
    folder = data.cache.folder("taught", key, write)
    texts = replace(gold, split=Split(Packed.load(folder)), names=replace(data.listed, whole=True))
    targets = Examples(Text(folder), {TARGETS: PerWord(folder)}, rounds=Stored(folder))
    return replace(
        data, splits=data.splits | {TEXTS: texts}, encoded=data.encoded | {TARGETS: targets}
    )


def _labelled(data: TrainSet) -> Stored:
    """Return the teacher's texts and scores. They are computed once, for all seeds."""
    spec, precision = data.spec, data.config.train.precision
    teacher = next(added for added in spec.additions if isinstance(added, Teacher))

    def write(folder: Path) -> None:
        gazetteer = data.shared.gazetteer(in_one_order(spec.gazetteers)) if spec.gazetteers else {}
        _write_scores(teacher, texts_to_label(spec, gazetteer), precision, folder)

    names = "teacher", "train", "dev", "gazetteer", "unlabelled"
    key = [*map(spec.digests.get, names), spec.config.section(TeacherSettings).variants, precision]
    return Stored(data.cache.folder("teacher", key, write))


def _write_scores(teacher: Teacher, texts: list[Words], precision: Precision, folder: Path) -> None:
    predictor = open_predictor(teacher.folder, teacher.model, precision)
    names = LiveNames(open_names(teacher.folder, teacher.model), teacher.model.config.rule)
    assert predictor.chain
    start, moves, end = (np.maximum(part, RULED_OUT) for part in predictor.chain.scores)
    texts = sorted(texts, key=len)
    packed = Packed.of(Sentence(words, ()) for words in texts)
    values = np.empty((len(packed.words), len(start)), np.float16)
    due = time.monotonic()
    for first in range(0, len(texts), TEXTS_AT_ONCE):
        if time.monotonic() >= due:
            log.info("The teacher has labelled %s of %s texts.", f"{first:,}", f"{len(texts):,}")
            due = time.monotonic() + PROGRESS_SECONDS
        matched = [names.match(words, None) for words in texts[first : first + TEXTS_AT_ONCE]]
        scores, at = predictor.emissions(FoundNames(matched, names.partials)), packed.starts[first]
        values[at : at + len(scores)] = scores - scores.max(axis=1, keepdims=True)
    packed.save(folder)
    save_arrays(folder, values=values, start=start, moves=moves, end=end)


RECIPES = {"last": [(SECTION, add_taught_texts)]}
