"""The control, and the answers that it must keep from being a yes."""

import random
import string
from dataclasses import replace

import pytest
from support import FEW_QUERIES, here, needs, repeated, sweep_options, table
from trials import design_of, log_of, trained

from gemnet.data import demo as today
from gemnet.report.answer import answers
from gemnet.report.comparisons import compare
from gemnet.report.tables import read_record
from gemnet.studies.kinds import REPORTS
from gemnet.tracking.store import Store
from gemnet.training.prepare import Preparer

BRIEF = ["--config", today.SMALL, *repeated("--set", ["train.epochs=2", "train.min_updates=0"])]
"""So brief that the two-stage arm gains by its extra updates alone."""


def record_of(out):
    return read_record(Store(out, None, create=False), out, REPORTS)


def answer_of(record):
    (answer,) = answers(record, compare(record))
    return answer


@pytest.fixture(scope="module")
def gibberish(tmp_path_factory):
    """An ablation of the demo's corpus, with as many made-up names as its list has."""
    today.write_demo(data := tmp_path_factory.mktemp("demo"))
    rng, (header, *rows) = random.Random(0), (data / today.GAZETTEER).read_text().splitlines()
    made_up = [
        f"{''.join(rng.choices(string.ascii_lowercase, k=9))}\t{r.split()[-1]}" for r in rows
    ]
    (data / today.GAZETTEER).write_text("\n".join([header, *made_up]))
    out, arms = tmp_path_factory.mktemp("runs"), ["--arm", "none", "--arm", "moe-2stage"]
    files = ["--data", data, "--gazetteer", data / today.GAZETTEER, "--out", out]
    here("sweep", "ablation", *files, "--encoder", "bilstm", *arms, *BRIEF, "--seeds", 4)
    return out


def test_a_list_of_gibberish_gets_no_yes_although_its_arm_beats_none(gibberish):
    scores = table(gibberish, "ablation").set_index("arm")["test_ner_f1_mean"]
    assert scores["moe-2stage"] > scores["none"] + 2
    assert answer_of(record_of(gibberish)).verdict != "yes"


def test_the_control_is_the_chosen_arm_with_its_seeds_and_no_gazetteer(gibberish):
    row = table(gibberish, "ablation").fillna({"gazetteer": ""}).set_index("arm").loc["control"]
    assert (row["control_of"], row["seeds"], row["gazetteer"]) == ("moe-2stage", 4, "")


@pytest.mark.parametrize("late_seeds_are_ours", [True, False])
def test_an_arm_against_itself_under_other_seeds_gets_no_yes(gibberish, late_seeds_are_ours):
    record, relabelled = record_of(gibberish), []
    entries = {(r.entry.arm, r.entry.seed): r.entry for r in record.results}
    for result in (result for result in record.results if result.entry.arm == "moe-2stage"):
        is_ours = (result.entry.seed > 2) == late_seeds_are_ours
        for arm in ["moe-2stage"] if is_ours else ["none", "control"]:
            own = {"evaluation_key": result.entry.evaluation_key}
            entry = entries[arm, result.entry.seed].model_copy(update=own)
            relabelled.append(replace(result, entry=entry))
    answer = answer_of(replace(record, results=relabelled))
    assert answer.evidence.leading.is_controlled
    assert answer.verdict != "yes"


def test_a_control_is_not_exported(gibberish, tmp_path):
    run = table(gibberish, "scores").query("arm == 'control'")["run_id"].iloc[0]
    done = here("export", "--out", gibberish, "--run", run, "--save", tmp_path / "m", status=2)
    assert "is a control" in done.stderr


def test_where_none_is_chosen_there_is_no_control(demo, tmp_path, write):
    idle = write("idle.yaml", "when: {binary: {train: {max_grad_norm: 1.0e-15}}}")
    options = sweep_options(demo, tmp_path, arms=["none", "binary"], settings=["train.fraction=1"])
    here("sweep", "ablation", *options, "--config", idle)
    assert list(table(tmp_path, "ablation")["arm"]) == ["none", "binary"]


@pytest.mark.parametrize(
    "arm", ["subtagger", "moe", pytest.param("moe-adapt", marks=needs("adaptation"))]
)
def test_a_control_learns_the_same_whichever_names_the_list_holds(arm, demo, tmp_path, write):
    def losses(data, name):
        brief, log = ["train.epochs=1", *FEW_QUERIES], log_of(demo, tmp_path)
        design = design_of(data, tmp_path, *brief, arm=arm, unlabelled=[log])
        control = replace(design.cells[0], is_control=True).trial(1)
        preparer, models = Preparer(tmp_path / name, design.corpora), {}
        for trial in (*control.needs, control):
            folder = tmp_path / name / trial.key
            training, scores = trained(
                preparer.prepare(trial.spec).with_earlier_results(models), folder
            )
            models[trial.key] = folder / "model"
        return training.epochs, scores

    header, *rows = (demo / "demo-names.tsv").read_text().splitlines()
    for split in demo.glob("*.txt"):
        write(f"other/{split.name}", split.read_bytes())
    other = write("other/demo-names.tsv", "\n".join([header, *(f"zq{row}" for row in rows)]))
    assert losses(demo, "real") == losses(other.parent, "made-up")
