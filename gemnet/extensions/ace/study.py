"""The ACE study's trials, and its part in the report."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.console import Console

from gemnet.config.arms import GEMNET
from gemnet.config.layers import Assignment
from gemnet.core.errors import InputError, unknown
from gemnet.data.corpus import Corpus, Split
from gemnet.extensions.ace.settings import (
    ACE_ROLE,
    BRIEF,
    BRIEF_ROLE,
    CHOICES,
    EPISODES,
    FULL,
    JOINED,
    TUNING,
    VARIANTS,
    WITH_ARMS,
)
from gemnet.extensions.ace.tables import ace_tables, encoders_table
from gemnet.extensions.embeddings.design import CellEmbeddings
from gemnet.inputs.encoders import BILSTM
from gemnet.inputs.vector_sources import LEARNED
from gemnet.report.record import SweepCommand
from gemnet.report.study import PageSection, StudyReport, StudyView
from gemnet.report.terminal import print_blocks, print_configs
from gemnet.studies.cell import Cell
from gemnet.studies.design import Design, make_design
from gemnet.studies.options import Options

log = logging.getLogger(__name__)

STUDY = "ACE"
"""The stored name. It is in capitals, so that no user's study can have the same name."""
PAPER_TRANSFORMERS = [
    "google-bert/bert-base-cased",
    "google-bert/bert-large-cased",
    "google-bert/bert-base-multilingual-cased",
    "xlnet/xlnet-large-cased",
    "FacebookAI/roberta-large",
    "FacebookAI/xlm-roberta-large",
]
"""The model families of the paper's English track. It gives the sizes of only the first two."""

BRIEF_TAGGER: dict[str, object] = {"context.sentences": 1}
BRIEF_TUNING = BRIEF_TAGGER | {"augment.times": 1, "train.epochs": 1, "train.min_updates": 0}
"""The settings of the variant `brief`'s fine-tuning: one epoch, with no entity swaps.

An encoder that has memorised the training sentences leaves the layers above it no errors from which
to learn to use a gazetteer.
"""


def ace(options: Options, out: Path, variants: Sequence[str] = ()) -> Design:
    """Design the study, in which each encoder is fine-tuned to become a BiLSTM's embedding."""
    if options.vary:
        raise InputError(
            "ace takes no --vary, because its tables compare the variants of one config. "
            "Run it with --set for each value."
        )
    asked = [name.lower() for name in variants]
    for name in asked:
        if name not in CHOICES:
            raise InputError(f"--variant: {unknown('variant', name, CHOICES)}")
    variants = [name for name in CHOICES if name in (asked or CHOICES)]
    if not (asked or options.has_names or options.arms):
        variants.remove(JOINED)
    takes_arms = any(name in variants for name in WITH_ARMS)
    if options.arms and not takes_arms:
        raise InputError(
            "--arm is for the variants joined and brief. Add --variant joined, or leave it out."
        )
    encoders = options.with_transformer().encoders
    if options.data and not options.encoders and options.preset.lower() == "paper":
        encoders = PAPER_TRANSFORMERS
    tuned = [f"tuned={name}" for name in encoders if name.lower() != BILSTM]
    with_names = JOINED in variants or (takes_arms and options.has_names)
    joined = options.arms or (options.default_arms(GEMNET) if with_names else ())
    embeddings = [*tuned, *options.embeddings]
    options = replace(options, encoders=[BILSTM], embeddings=embeddings, arms=["none", *joined])
    options = replace(options, default_vectors=LEARNED)  # Its encoders bring their own pieces.
    return with_variants(replace(make_design(options, out, ()), has_controls=True), variants)


def with_variants(design: Design, variants: Sequence[str]) -> Design:
    """Replace the design's cells with those of each variant and of its fine-tunings.

    `design` has a BiLSTM cell for each corpus and each arm that `joined` and `brief` compare.
    """
    design.require_unset("ace.search", "--variant")
    corpora = {id(corpus): _with_test(corpus) for corpus in design.corpora}
    cells: dict[tuple[str, str], Cell] = {}
    for given in design.cells:
        corpus, axes = corpora[id(given.corpus)], {}
        if corpus is not given.corpus:
            axes = {"test_is": "half of dev"}
        base = replace(given, corpus=corpus, axes=dict(axes)).in_role(ACE_ROLE)
        base = replace(CellEmbeddings.of(base), tuning=base.settings).attached_to(base)
        for cell in _cells(base, variants):
            # A variant that changes nothing here, as no-context with no transformer, is left out.
            cells.setdefault((corpus.name, cell.trial(1).key), cell)
    return design.with_cells(cells.values())


def _cells(base: Cell, variants: Sequence[str]) -> list[Cell]:
    plain = replace(base, arm="none", settings=base.settings.in_role(EPISODES))
    full = plain.varied({"ace.search": "controller"}, "the study", variant=FULL)
    cells = [] if list(variants) == [BRIEF] else [full]
    for name in variants:
        if name == BRIEF:
            cells.append(_brief(base))
        elif name == JOINED:
            selected = replace(CellEmbeddings.of(base), selection=full).attached_to(base)
            cells.append(selected.varied({}, "", variant=JOINED))
        else:
            cell = full.varied(VARIANTS[name], "--variant", variant=name)
            shared = [a for a in cell.settings.overrides if a.section in ("context", "augment")]
            cells.append(_tuned_with(cell, shared))
    tunings = [
        tuning.varied({}, "", variant=TUNING, tuned_for=cell.axes["variant"])
        for cell in cells
        for tuning in CellEmbeddings.of(cell).tunings(cell).values()
    ]
    return tunings + cells


def _brief(base: Cell) -> Cell:
    changes = [Assignment.of(*item, "--variant") for item in BRIEF_TUNING.items()]
    cell = _tuned_with(base, changes).in_role(BRIEF_ROLE)
    return cell.varied(BRIEF_TAGGER, "--variant", variant=BRIEF)


def _tuned_with(cell: Cell, changes: Sequence[Assignment]) -> Cell:
    """Return the cell with these settings added to those of its embeddings' fine-tuning."""
    embeddings = CellEmbeddings.of(cell)
    return replace(embeddings, tuning=embeddings.tuning.plus(*changes)).attached_to(cell)


def _with_test(corpus: Corpus) -> Corpus:
    """Give a corpus with no test file a test set: the second half of each of dev's domains."""
    if corpus.test.sentences:
        return corpus
    sentences = corpus.dev.sentences
    is_test = np.zeros(len(sentences), dtype=bool)
    for domain in range(len(sentences.domain_names)):
        members = np.flatnonzero(sentences.domains == domain)
        is_test[members[(len(members) + 1) // 2 :]] = True
    dev, test = (Split(sentences.subset(np.flatnonzero(chosen))) for chosen in (~is_test, is_test))
    if not (dev.types and test.types):
        raise InputError(
            f"{corpus.folder}: there is no test file, and one half of dev has no entity. "
            "Add a file with 'test' in its name."
        )
    log.info(
        "%s has no test file, so the first half of dev serves as dev, and the second as test.",
        corpus.name,
    )
    sets = {"test": np.arange(is_test.sum())}
    return replace(corpus, dev=dev, test=test, test_sets=sets).without_shared()


def _show(view: StudyView, console: Console) -> None:
    print_configs(view, console)
    title = "The best fine-tuned encoder against the concatenation: macro-F1"
    print_blocks(title, encoders_table(view.record.of_study(view.name)), console)


_SECTIONS = [
    PageSection(
        "Concatenated embeddings",
        "ACE searches for the best set of embeddings to concatenate. The first table compares its "
        "selection with the fine-tuned encoder that is best on dev (Table 1 of the MultiCoNER "
        "system's paper), and the second gives its scores by type (Table 2). A set marked alone "
        "was scored without neighbouring sentences, which is how a saved model reads a text.",
        tables={
            "ace_encoders": None,
            "ace_types": None,
            "ace_episodes": "Every episode",
            "ace": "Every model",
        },
    ),
    PageSection(
        "Ablation of the concatenation",
        "Each variant changes one part of the full system: no document context, no augmentation, "
        "random neighbours as context, all embeddings, or a random search. The gain is over the "
        "full system, on test.",
        tables={"ace_ablation": None},
    ),
    PageSection(
        "The concatenation with a gazetteer",
        "F1 with and without the gazetteer, when the concatenation is the encoder. The variant "
        "joined has the selected embeddings. The variant brief has all of them, from encoders "
        "fine-tuned for one epoch. A gap is how far a set scores below dev.",
        tables={"ace_gazetteer": None},
    ),
]

REPORT = StudyReport(
    ace_tables,
    _show,
    sections=_SECTIONS,
    command=SweepCommand("ace", "ace.py", has_controls=True, options=["--variant"]),
)
REPORTS = {STUDY: REPORT}
