"""What every `Input` must do."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import RICHEST_ARM
from trials import design_of

from gemnet.core.keys import digest
from gemnet.data.corpus import Split
from gemnet.gazetteer.coverage import Labels
from gemnet.gazetteer.matcher import Matched
from gemnet.inputs.assembly import every_input, inputs_of
from gemnet.inputs.base import Context, Names
from gemnet.inputs.examples import Examples
from gemnet.inputs.recipes.oracles import CoveredMatches
from gemnet.inputs.tags import GoldTags
from gemnet.training.prepare import Preparer

NAMES = [*every_input(), "pieces in context", "tags", "covered matches"]


class NoNames(Names):
    key = "no names"

    def __init__(self, names):
        self.partials = names.partials

    def find(self, sentences):
        return [Matched(sentence.words, [], []) for sentence in sentences]


@pytest.fixture(scope="module")
def cases(demo, tiny_bert, tmp_path_factory):
    """Each input, with sentences that it can read, and a cache."""
    out, found = tmp_path_factory.mktemp("inputs"), {}
    for arm, encoder in ((RICHEST_ARM, "bilstm"), ("subtagger", tiny_bert)):
        design = design_of(demo, out, arm=arm, encoder=encoder)
        spec, preparer = design.trials()[0].spec, Preparer(out, design.corpora)
        data, shape = preparer.train_set(spec), preparer.prepare(spec).shape
        found |= inputs_of(spec.config, shape, data.resources)
    dev, labels = data.splits["dev"], Labels(shape.gazetteer_types, shape.labels, [])
    found["tags"] = GoldTags(shape.labels)
    found["covered matches"] = CoveredMatches(labels.types, "longest", labels)
    in_context = replace(dev, context=Context(np.arange(len(dev.packed)) // 3, 30, "thirds"))
    cases = {name: (input_, dev, data.cache) for name, input_ in found.items()}
    return cases | {"pieces in context": (found["pieces"], in_context, data.cache)}


def parts_of(column, sentences, chosen):
    taken = column.take(Examples.in_memory(sentences, {}).rows(np.array(chosen)))
    return list(taken) if isinstance(taken, tuple) else [taken]


@pytest.mark.parametrize("name", NAMES)
def test_the_cache_gives_the_arrays_that_tagging_makes_and_makes_them_once(cases, name):
    input_, sentences, cache = cases[name]
    stored, fresh = input_.in_cache(sentences, cache), input_.in_memory(sentences)
    for ours, theirs in zip(
        *(parts_of(c, sentences, [7, 0, 31]) for c in (stored, fresh)), strict=True
    ):
        assert isinstance(ours, np.ndarray) and np.array_equal(ours, theirs)
    written = stored.folder.stat().st_mtime_ns
    assert input_.in_cache(sentences, cache).folder.stat().st_mtime_ns == written


@pytest.mark.parametrize("name", NAMES)
def test_other_sentences_have_another_folder(cases, name):
    input_, sentences, cache = cases[name]
    other = replace(sentences, split=Split(reversed(list(sentences.packed))))
    assert input_.in_cache(other, cache).folder != input_.in_cache(sentences, cache).folder


@pytest.mark.parametrize("name", NAMES)
def test_what_changes_the_arrays_changes_the_key(cases, name):
    input_, sentences, _ = cases[name]
    count = len(sentences.packed)
    for change in (
        {"names": NoNames(sentences.names)},
        {"context": Context(np.arange(count) // 5, 20, "fifths")},
    ):
        other = replace(sentences, **change)
        if digest(input_.key(other)) == digest(input_.key(sentences)):
            np.testing.assert_equal(input_.encode(other), input_.encode(sentences))


def test_inputs_are_assembled_with_no_torch():
    code = (
        "import sys, gemnet.inputs.assembly, gemnet.inputs.examples; print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
