"""Which rows are paired when a store holds several commands. The scores are made up."""

from types import SimpleNamespace

import pytest
import yaml

from gemnet import InputError
from gemnet.evaluation.scores import Scores
from gemnet.extensions.ace import tables
from gemnet.extensions.ace.study import with_variants
from gemnet.report.answer import answers
from gemnet.report.comparisons import Comparison
from gemnet.report.record import Record
from gemnet.report.study import StudyView
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.studies.search.study import _finalists, plan_search
from gemnet.tracking.results import Result
from gemnet.training.events import Epoch
from gemnet.training.outcome import Evaluation, Training

TRAINING = Training(epochs=[Epoch(1, 2, 1, 0, 0)], seconds=1, entities_left_out=0, hardware={})


@pytest.fixture
def design(demo, tiny_bert, write, tmp_path):
    def made(*settings, arms=("none",), config="{}"):
        request = Options(
            data=[demo],
            gazetteers=[demo / "demo-names.tsv"],
            encoders=["bilstm"],
            arms=arms,
            seeds=1,
            config=write("config.yaml", config),
            assignments=settings,
            embeddings=[f"tuned={tiny_bert}"],
        )
        return make_design(request, tmp_path, [])

    return made


def sets_with(f1):
    scores = Scores(dict.fromkeys(["ner_f1", "md_f1", "macro_f1"], f1), {}, {})
    return {"dev": scores, "test": scores}


def record_of(*commands):
    """Each is a design, and the F1 of its trials with and without context. The later label wins."""
    results = {}
    for design, f1, alone in commands:
        for trial in design.trials():
            params = {name: str(value) for name, value in trial.params.items()}
            has_context = trial.spec.config.context is not None
            evaluation = Evaluation(
                sets=sets_with(f1), alone=sets_with(alone) if has_context else {}
            )
            run = SimpleNamespace(data=SimpleNamespace(params=params))
            results[trial.key] = Result(
                "ACE", trial.entry, "finished", trial.key, "", TRAINING, evaluation, run
            )
    return Record(None, None, list(results.values()), {})


def test_brief_reads_each_sentence_once_and_runs_no_search(design):
    given = design("context.sentences=9", "train.epochs=7", arms=("none", "moe-2stage"))
    study = with_variants(given, ["brief"])
    tuning, *taggers = (trial.spec.config for trial in study.trials())
    assert (tuning.train.epochs, tuning.train.min_updates, tuning.augment) == (1, 0, None)
    assert [(c.fusion, c.augment.times, c.train.epochs) for c in taggers] == [
        ("none", 3, 7),
        ("moe", 3, 7),
    ]
    assert not any(config.context or config.ace for config in [tuning, *taggers])


@pytest.mark.parametrize(
    ("variant", "settings", "config", "expected"),
    [
        ("all-embeddings", ["ace.episodes=3"], "{}", [50, 50, 70, 70]),
        ("shuffled-neighbours", ["context.sentences=9"], "{}", [50, 50, 70, 70]),
        ("neither", [], "when: {fine-tune: {train: {epochs: 9}}}", [50, 50, 70, 70]),
        ("no-context", ["context.sentences=9"], "{}", [50, 70, 70, 70]),  # Both share it.
    ],
)
def test_a_variant_stands_beside_its_own_system(
    design, monkeypatch, variant, settings, config, expected
):
    monkeypatch.setattr(tables, "gains_over", lambda *_: {})  # It would read predictions.
    first, second = (
        with_variants(own, [variant]) for own in (design(*settings, config=config), design())
    )
    record = record_of((first, 50, 0), (second, 70, 0))
    rows = tables.ace_tables(StudyView("ACE", record.results, record, [], None))["ace_ablation"]
    assert list(rows["variant"]) == ["ace", variant] * 2 and rows["config"].nunique() == 2
    assert list(rows["test_ner_f1_mean"]) == expected


def test_a_baseline_has_the_same_augmentation_or_says_that_it_has_not(design):
    plain, setting = (design(), 70, 0), "augment.times=3"
    config = "when: {bilstm: {augment: {times: 3}}}"
    for arms, differences in ((["none", "moe"], ""), (["moe"], "augment.times=1")):
        record = record_of(plain, (design(arms=arms, config=config), 60, 0))
        model = record.finished[-1]
        assert setting in model.entry.config
        none = record.baseline_of(model)
        assert Comparison(model, none, none, None, 1, {}).differences == differences


def test_the_answer_goes_by_sentences_read_alone(design):
    record = record_of((design(), 70, 0), (design("context.sentences=9", arms=["moe"]), 80, 60))
    assert "use no gazetteer" in answers(record, [])[0].use


def test_a_search_over_context_and_augmentation_writes_a_config_that_gives_its_trial(design, write):
    space = write("space.yaml", "{context: {sentences: [1, 10]}, augment: {times: [2, 3]}}")
    start = design("train.epochs=2", config="when: {fine-tune: {train: {lr: 0.001}}}")
    plan = plan_search(start, str(space), 3, 1)
    values = {"augment.times": 2, "context.sentences": 10}
    searcher = SimpleNamespace(search=SimpleNamespace(attempts=[SimpleNamespace(values=values)]))
    finalists = _finalists(plan.targets[0], searcher, [None, 1], plan)
    assert [own.values for own, _ in finalists] == [dict.fromkeys(values, 1), values]
    for candidate, (trial,) in finalists:
        assert design(config=yaml.safe_dump(candidate.config)).trials()[0].key == trial.key


def test_a_role_cannot_exclude_domains(design):
    with pytest.raises(InputError, match="cannot differ for ace"):
        design(config="when: {ace: {data: {exclude_domains: [queries]}}}")
