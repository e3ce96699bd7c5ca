"""Packaging a saved model: check that it is supported, convert it, and verify the result."""

import random
import shutil
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from gemnet.config.plugins import plugin_name
from gemnet.core.errors import InputError
from gemnet.core.files import new_folder
from gemnet.data.packed import Packed
from gemnet.data.sentence import Span
from gemnet.data.vectors import VECTOR_WORDS, VECTORS
from gemnet.evaluation.labels import as_scored
from gemnet.evaluation.scores import score
from gemnet.gazetteer.live import LiveNames
from gemnet.gazetteer.matcher import Matched
from gemnet.inputs.prepared import WEIGHTS
from gemnet.model.huggingface import transformer_config
from gemnet.packager import bert
from gemnet.packager.network import write_network
from gemnet.packager.wheel import Release, write_wheel
from gemnet.tagger.finishing import describe, finish
from gemnet.tagger.names import open_names
from gemnet.tagger.piece_tokenizer import write_tokenizer
from gemnet.tagger.predictor import FoundNames, Predictor, open_predictor
from gemnet.tagger.saved import ENCODER, PINS, DevCheck, Packaging, SavedModel
from gemnet.tagger.tagger import Tagger


def require_packageable(folder: Path, model: SavedModel, int8: bool) -> None:
    """Refuse a model that cannot be packaged, and say which part of it is the reason."""
    if model.packaging:
        raise InputError(f"{folder}: is already a package. Give the model that it was made from.")
    if part := _unsupported_part(folder, model):
        raise InputError(
            f"{folder}: a package does not support {part}. It takes gemnet's other arms, with the "
            f"BiLSTM and --vectors, or with an encoder of the type {', '.join(bert.LAYOUTS)}. "
            "Serve this model with MLflow."
        )
    if int8 and not model.config.transformer:
        raise InputError(f"--int8 is for transformers, and {folder} has the BiLSTM. Leave it out.")


def _unsupported_part(folder: Path, model: SavedModel) -> str:
    if model.config.subtagger:
        return "the arm subtagger"
    if name := plugin_name(model.config.fusion):
        return f"the plugin's arm {name}"
    if embeddings := [model.shape.embeddings[at] for at in model.embeddings]:
        return f"the embedding {', '.join(f'{e.name} ({e.kind})' for e in embeddings)}"
    if model.config.transformer:
        return bert.unsupported_part(transformer_config(str(folder / ENCODER)))
    return ""


def write_package(
    target: Path, release: Release, source: Path, model: SavedModel, int8: bool, dev: Packed | None
) -> Packaging:
    """Write the wheel and its Dockerfile, unless the fp32 graph's emissions differ from torch's."""
    packaging = Packaging(name=release.name, precision="int8" if int8 else "fp32")
    packaged = model.model_copy(update={"packaging": packaging})
    encoder = transformer_config(str(source / ENCODER)) if model.config.transformer else None
    with new_folder(target) as outer:
        (folder := outer / "model").mkdir()
        saved, names = open_predictor(source, model, "fp32"), open_names(source, model)
        for name in model.files.keys() & {PINS, VECTORS, VECTOR_WORDS}:
            shutil.copyfile(source / name, folder / name)
        if encoder:
            write_tokenizer(folder, *saved.tokenizer)
        write_network(folder, source / WEIGHTS, model, encoder, int8=False)
        live = LiveNames(names, model.config.rule)
        require_agreement(source, saved, open_predictor(folder, packaged, "fp32"), live)
        del saved
        if int8:
            write_network(folder, source / WEIGHTS, model, encoder, int8=True)
        packaged = finish(folder, packaged, names)
        if dev:
            check = _on_dev(Tagger(source, model, None, "fp32"), Tagger.load(folder), dev)
            packaging = packaging.model_copy(update={"dev": check})
            describe(folder, packaged.model_copy(update={"packaging": packaging}))
        write_wheel(outer, release, folder, has_transformer=bool(encoder))
        shutil.rmtree(folder)
    return packaging


def _on_dev(saved: Tagger, packaged: Tagger, dev: Packed) -> DevCheck:
    """Compare the package with the model that it was made from, on the sentences of dev."""

    def spans_of(tagger: Tagger) -> list[list[Span]]:
        tagged = tagger.tag_many(sentence.words for sentence in dev)
        return [[Span(e.start_word, e.end_word, e.type) for e in found] for found in tagged]

    def f1(spans: Sequence[Sequence[Span]]) -> float:
        return score(dev, as_scored(dev, spans)).overall["ner_f1"]

    before, after = spans_of(saved), spans_of(packaged)
    changed = sum(old != new for old, new in zip(before, after, strict=True))
    return DevCheck(sentences=len(dev), changed=changed, f1=f1(after), torch_f1=f1(before))


# These cover letter case, punctuation, other scripts, and words that look like special tokens.
WORDS = "the New York price of 12 AT&T beyoncé spider-man in ? 東京 [SEP] </s> <pad> \u200b zqxjv"
LENGTHS = (1, 2, 3, 5, 8, 13, 40)
TOLERANCE = 1e-3
"""The error allowed, as a share of the largest emission. Rounding gives a thousandth of this."""


def require_agreement(source: Path, saved: Predictor, graph: Predictor, names: LiveNames) -> None:
    """Raise unless the graph and torch give the same emissions on made-up sentences and matches."""
    rng, words, matched = random.Random(0), cycle(WORDS.split(" ")), []
    for length in LENGTHS:
        sentence = list(islice(words, length))
        types, starts = names.index.types, range(0, length - 1, 3)
        made_up = [Span(at, at + rng.randint(1, 2), rng.choice(types)) for at in starts if types]
        matched.append(Matched(sentence, names.find(sentence), made_up))
    found = FoundNames(matched, names.partials)
    expected, given = saved.emissions(found), graph.emissions(found)
    if not (gap := np.abs(given - expected).max()) <= TOLERANCE * np.abs(expected).max():
        raise InputError(
            f"{source}: a package does not support this network: its scores differ from torch's by "
            f"{gap:.2g}. Serve this model with MLflow."
        )
