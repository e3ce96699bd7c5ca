"""The first screen's verdict, choice and command, on made-up models of known skill."""

import shlex
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT

from gemnet.core.keys import digest
from gemnet.data.conll import write_conll
from gemnet.data.sentence import Sentence, Span
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.scores import score
from gemnet.report.answer import answers, commands
from gemnet.report.comparisons import compare
from gemnet.report.page.plot import gain_plot
from gemnet.report.record import Record
from gemnet.studies.kinds import KINDS
from gemnet.studies.shipping.choice import RunFilter, choose
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import Result
from gemnet.tracking.search import Candidate, Search
from gemnet.training.events import Epoch
from gemnet.training.outcome import Evaluation, Training

GOLD = [Sentence(("x",), (Span(0, 1, "A"),))] * 200
COMMAND = "ablation.py --data 'my corpus' --gazetteer n.tsv --seeds=3 --out elsewhere"


@dataclass(frozen=True, eq=False)
class InFiles(Record):
    def predictions(self, result, profile):
        for split in ("dev", "test"):
            yield Predictions(self.cache / f"{result.run_id}{split}"), {split: np.arange(len(GOLD))}


class Lab:
    def __init__(self, out):
        self.out, self.results, self.searches = out, [], []
        (out / "cache").mkdir()

    def add(self, arm, dev, test=None, *, seconds=60, study="ablation", command=COMMAND, **labels):
        """`dev` and `test` hold each seed's F1."""
        labels = {"encoder": "bilstm", "config": "quick", "oracle": False} | labels
        key, results = digest(arm, labels), []
        params = {"train.lr": labels["config"], "digest.encoder": labels["encoder"]}
        run = SimpleNamespace(data=SimpleNamespace(params=params, tags={"command": command}))
        for seed, scores in enumerate(zip(dev, test or dev, strict=True), start=1):
            own = dict.fromkeys(["trial_key", "evaluation_key"], run_id := f"{key}{seed}")
            entry = Entry(
                **dict.fromkeys(["gazetteer", "vectors", "test_digest"], ""),
                **labels | own | {"data": "shop", "arm": arm, "seed": seed},
                config_key=key,
                inputs={},
            )
            sets = {}
            for split, f1 in zip(("dev", "test"), scores, strict=True):
                spans = [(Span(0, 1, "AB"[at >= 2 * f1]),) for at in range(len(GOLD))]
                write_conll(self.out / "cache" / f"{run_id}{split}", GOLD, spans)
                sets[split] = score(GOLD, spans)
            epochs = (Epoch(1, 2, 1, scores[0], scores[0]),)
            training = Training(epochs=epochs, seconds=seconds, entities_left_out=0, hardware={})
            evaluation = Evaluation(sets=sets)
            results.append(Result(study, entry, "finished", run_id, "", training, evaluation, run))
        self.results += results
        return results

    def search(self, start, *finalists):
        candidates = [
            Candidate(
                number=n, evaluation_keys=[r.entry.evaluation_key for r in of], values={}, config={}
            )
            for n, of in enumerate(finalists, start=1)
        ]
        self.searches.append(
            Search(key="s", start=start[0].entry, preset="quick", space={}, candidates=candidates)
        )

    @property
    def record(self):
        store = SimpleNamespace(file=self.out / "mlflow.db")
        more = {"searches": self.searches, "tuning": ["search", "confirm"]}
        return InFiles(store, self.out / "cache", self.results, {}, **more)

    @property
    def answer(self):
        (answer,) = answers(record := self.record, compare(record))
        return answer

    def commands(self):
        out = f" --out {self.out}"
        return [step.command.replace(out, " OUT") for step in self.answer.steps]


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


AGAIN = "gemnet sweep ablation --data 'my corpus' --gazetteer n.tsv OUT --seeds auto"
SAVE = "gemnet export OUT --save my-model"


@pytest.mark.parametrize(
    ("dev", "test", "headline", "command"),
    [
        ([70, 71, 72], None, "Yes: it adds 20.0 points of F1", SAVE),
        ([70], None, "Yes: it adds 20.0 points of F1, on one seed", SAVE),
        ([45, 65, 55], None, "Not yet: the difference may be chance", AGAIN),
        ([30, 31, 32], None, "No: it costs 20.0 points of F1", SAVE),
        ([50, 51, 52], None, "No: it adds less than 1 point of F1", SAVE),
        ([40, 41, 42], [70, 71, 72], "Not yet: test shows a gain, but dev does not", AGAIN),
        (
            [70, 71, 72],
            [30, 31, 32],
            "No: it costs 20.0 points of F1",
            "gemnet export OUT --arm none --save my-model",
        ),
    ],
)
def test_the_verdict_and_the_next_command(lab, dev, test, headline, command):
    lab.add("none", [50, 51, 52])
    lab.add("moe", dev, test)
    assert (lab.answer.headline, lab.commands()) == (headline, [command])


def test_an_arm_that_gains_on_test_forbids_a_no(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72], [30, 31, 32])
    lab.add("binary", [60, 61, 62], [70, 71, 72])
    assert lab.answer.headline == "Not yet: another arm gains on test, but not the best on dev"


def test_an_oracle_answers_as_an_upper_bound_until_a_real_list_does(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [90, 91, 92], oracle=True, command=f"{COMMAND} --set gazetteer.oracle=true")
    assert lab.answer.headline == "Yes: it adds 40.0 points of F1 (an upper bound)"
    assert lab.answer.use == "With such a list, use moe with bilstm" and gain_plot(lab.answer)
    real = "gemnet sweep ablation --data 'my corpus' OUT --gazetteer NAMES --seeds auto"
    assert lab.commands() == [real]
    lab.add("binary", [60, 61, 62])
    assert lab.answer.headline == "Yes: it adds 10.0 points of F1"
    assert [row.model.entry.arm for row in gain_plot(lab.answer).rows] == ["none", "binary"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "gemnet sweep benchmarks --data d --arm moe",
            "benchmarks --data d --arm moe OUT --arm none",
        ),
        ("low_resource.py --seeds 2 --data d", "low-resource --data d OUT"),
        ("search.py --data d --trials 9", "ablation --data CORPUS --gazetteer NAMES OUT"),
        ("my_study.py 'cut sho", "ablation --data CORPUS --gazetteer NAMES OUT"),
    ],
)
def test_with_no_baseline_the_sweep_is_run_again_with_one(lab, command, expected):
    lab.add("moe", [70], command=command)
    assert lab.answer.headline == "Not yet: no baseline has finished"
    assert lab.commands() == [f"gemnet sweep {expected} --seeds auto"]


@pytest.mark.parametrize(
    ("command", "scores", "expected"),
    [
        ("ace.py", [55, 67, 61], "gemnet sweep ace OUT --seeds {seeds}"),
        (
            "ablation.py --seeds auto --choose-on q",
            [55, 67, 61],
            "gemnet sweep ablation OUT --seeds {seeds}",
        ),
        ("ablation.py --seeds=auto", [41, 62, 51], "gemnet suggest my-model QUERIES"),
    ],
)
def test_seeds_auto_is_not_advised_where_it_would_do_nothing(lab, command, scores, expected):
    lab.add("none", [50, 51, 52])
    lab.add("moe", scores, command=command)
    more = lab.answer.evidence.gain.more_seeds or 0
    assert lab.commands()[-1] == expected.format(seeds=3 + more)


def test_the_commands_know_every_sweep():
    assert set(commands._SCRIPTS) == {path.name for path in (ROOT / "sweeps").glob("*.py")}
    fixed = {name.lower() for name, kind in KINDS.items() if not kind.races}
    assert set(commands._FIXED_SEEDS) == fixed - {"search", "confirm"}


def test_ties_are_named_and_the_cheapest_can_be_saved(lab):
    lab.add("none", [50, 51, 52, 50], seconds=10)
    lab.add("binary", [56, 61], seconds=20, dropped=True)  # Two pairs alone would tie it.
    lab.add("concat", [72, 69, 71, 70], seconds=40)
    lab.add("moe", [70, 71, 72, 71], seconds=90)
    lab.add("moe-2stage", [71, 72, 71, 70], seconds=99)
    assert lab.answer.reasons == [
        "Of 5 models it shares first place with moe-2stage, with F1 71.0 on dev (71.0 on test).",
        "Tied with it on dev, within chance: moe-2stage at 71.0 and concat at 70.5. The cheapest "
        "to train is concat: 40 s against 90 s.",
    ]
    badges = {row.model.entry.arm: row.badges for row in gain_plot(lab.answer).rows if row.badges}
    assert badges == {"concat": ["tied", "cheapest"], "moe": ["chosen"], "moe-2stage": ["tied"]}
    assert gain_plot(lab.answer).rows[1].marks == "dropped after 2 seeds"
    assert lab.commands() == [SAVE, "gemnet export OUT --arm concat --save my-model"]


def test_a_model_that_is_chosen_on_one_seed_among_more_is_called_so(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72])
    assert not any("luck" in caveat for caveat in lab.answer.caveats)
    lab.add("concat", [72])
    assert any("one seed, and others have more" in caveat for caveat in lab.answer.caveats)


def test_an_erratic_arm_runs_off_the_plot_and_leaves_it_legible(lab):
    lab.add("none", [50, 51, 52])
    lab.add("subtagger", [10, 80, 50])
    lab.add("moe", [70, 71, 72])
    plot = gain_plot(lab.answer)
    erratic, steady = (row.gains["test"].interval for row in plot.rows[1:])
    assert -20 < plot.low < erratic.gain and steady.high < plot.high < 40 and 0 in plot.ticks
    assert (plot.place(erratic.low), plot.place(erratic.high)) == ("0.0%", "100.0%")
    assert plot.is_clipped


def test_no_interval_passes_what_f1_can_gain(lab):
    lab.add("none", [50, 51])
    lab.add("moe", [30, 90])
    assert "interval of -100.0 to +100.0" in lab.answer.finding
    assert max(map(abs, gain_plot(lab.answer).ticks)) == 100


def test_a_cheap_arm_that_test_puts_behind_is_not_offered(lab):
    lab.add("none", [50, 51, 52])
    lab.add("binary", [72, 69, 71], [60, 61, 62], seconds=20)
    lab.add("moe", [70, 71, 72], [80, 81, 82])
    assert lab.answer.reasons[-1].endswith("but it is 20.0 behind on test.")
    assert lab.commands() == [SAVE]


def test_the_command_for_another_config_of_the_same_arm_saves_that_config(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72])
    cheap = lab.add("moe", [72, 69, 71], seconds=5, config="quick train.epochs=1")
    assert "The cheapest to train is moe (train.epochs=1)" in lab.answer.reasons[-1]
    words = shlex.split(lab.answer.steps[-1].command)
    assert choose(lab.record, RunFilter(run=words[words.index("--run") + 1])) == cheap[0]


def test_each_encoder_is_measured_against_its_own_baseline(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72])
    lab.add("none", [85, 86, 87], encoder="a/bert")
    assert lab.answer.verdict == "yes" and "from 51.0 to 71.0" in lab.answer.finding
    assert "none with bert, with F1 86.0 against 51.0" in lab.answer.caveats[0]
    assert lab.answer.use == "Use no gazetteer, with bert"


def test_a_baseline_with_other_settings_is_told_of(lab):
    lab.add("none", [50, 51], config="long")
    lab.add("moe", [70, 71])
    assert "The baseline has other settings (train.lr=long)" in lab.answer.caveats[0]


@pytest.mark.parametrize("luck", [[80], [90, 60]])
def test_a_config_with_few_seeds_leaves_the_verdict_to_one_with_more(lab, luck):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72])
    lab.add("moe", luck, config="other")
    assert lab.answer.headline == "Yes: it adds 20.0 points of F1"
    assert lab.answer.use == "Use moe with bilstm (other)"


def test_a_search_leaves_a_settled_answer_as_it_was(lab):
    lab.add("none", [50] * 6)
    start = lab.add("moe", [53] * 6)
    before = lab.answer
    lab.results += [replace(result, study="confirm") for result in start[:3]]
    tuned = {"study": "confirm", "command": "search.py"}
    finalists = [
        lab.add("moe", [48, 58, 64 - n], config=f"lr{n}", note=f"search {n}", **tuned)
        for n in range(1, 9)
    ]
    lab.search(start, *finalists)
    assert {c.gains["test"].verdict for c in compare(lab.record)} == {"unclear"}

    after = lab.answer
    assert before.verdict == "yes" and after.headline == before.headline
    assert after.evidence.gain == before.evidence.gain
    assert after.chosen.entry == finalists[0][-1].entry
    assert after.use == "Use moe with bilstm (search 1)"
    assert after.reasons[0].startswith("A search found its config.")
    assert "leaves out a search's 8 configs" in after.caveats[0]
    assert [row.badges[:1] for row in gain_plot(after).rows] == [[], ["tied"], ["chosen"]]


@pytest.mark.parametrize(
    ("untuned", "study"), [([45, 65, 55], "confirm"), ([60, 61, 62], "ablation")]
)
def test_a_tuned_config_answers_where_the_plain_one_did_not_or_an_ablation_took_it(
    lab, untuned, study
):
    lab.add("none", [50, 51, 52])
    start = lab.add("moe", untuned)
    lab.search(start, lab.add("moe", [80, 81, 82], config="lr", study=study))
    assert lab.answer.headline == "Yes: it adds 30.0 points of F1"
