"""The ablation and benchmark studies (the paper's Tables 5 and 6), which vary only the arm."""

import re
from dataclasses import replace
from pathlib import Path

from gemnet.config.arms import STUDY_ARMS
from gemnet.data import demo
from gemnet.inputs.encoders import BILSTM
from gemnet.studies.design import Design, make_design
from gemnet.studies.options import Options
from gemnet.studies.own_test import with_tests

DEMO_SEEDS = 2


def ablation(options: Options, out: Path, is_tuned: bool = False) -> Design:
    """Design the ablation, with controls, and with a test set for a corpus that has none."""
    if not (options.data or options.encoders):
        options = _first_run(options)
    design = make_design(options, out, options.default_arms(*STUDY_ARMS["ablation"]))
    return with_tests(replace(design, has_controls=True), is_tuned=is_tuned)


def _first_run(options: Options) -> Options:
    """Return the options of the default demo, which has just enough seeds for a verdict."""
    small = demo.SMALL if options.preset.lower() == "quick" else None
    seeds = options.seeds or DEMO_SEEDS
    given = list(options.assignments)
    if any(re.match(r"train\.epochs *= *\d", option) for option in given) and not options.config:
        given.insert(0, "train.min_updates=0")  # The demo's minimum would add epochs.
    config = options.config or small
    return replace(options, encoders=[BILSTM], seeds=seeds, config=config, assignments=given)


def benchmarks(options: Options, out: Path) -> Design:
    """Design the comparison of `none` with GEMNET, by default on one transformer."""
    arms = options.default_arms(*STUDY_ARMS["benchmarks"])
    design = make_design(options.with_transformer(), out, arms)
    return replace(design, has_controls=True)
