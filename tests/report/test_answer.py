"""The first screen's verdict, choice and command, on made-up models of known skill."""

import re
import shlex
from dataclasses import replace

import pytest
from report.lab import COMMAND, GOLD, Lab
from support import COMMANDS, ROOT

from gemnet.core.errors import InputError
from gemnet.evaluation.significance import Interval
from gemnet.report.answer import span
from gemnet.report.comparisons import compare, significance_table
from gemnet.report.page.plot import gain_plot
from gemnet.studies.shipping.choice import RunFilter, choose


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


AGAIN = "gemnet sweep ablation --data 'my corpus' --gazetteer n.tsv OUT --seeds auto"
SAVE = "gemnet export OUT --save my-model"


@pytest.mark.parametrize(
    ("dev", "test", "headline", "command"),
    [
        ([70, 71, 72], None, "Yes: it adds 20.0 points of F1", SAVE),
        ([70], None, "Not yet: one seed is not enough to tell", AGAIN),
        ([30], None, "Not yet: one seed is not enough to tell", AGAIN),
        ([30, 31, 32], None, "No: it costs 20.0 points of F1", SAVE),
        ([40, 41, 42], [70, 71, 72], "Not yet: test shows a gain, but dev does not", SAVE),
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
    assert (lab.answer.headline, lab.commands()[0]) == (headline, command)


@pytest.mark.parametrize(
    ("low", "shown"), [(-0.03, "-0.03"), (0.03, "+0.03"), (-0.001, "-0.00"), (-0.0, "+0.0")]
)
def test_a_bound_is_shown_on_its_own_side_of_zero(low, shown):
    assert span(Interval(1.5, low, 3.04)) == f"{shown} to +3.0"


def test_a_dropped_arm_is_not_chosen_although_its_mean_is_higher(lab):
    lab.add("none", [60, 61, 62])
    lab.add("moe", [70, 71, 72])
    lab.add("binary", [72, 73], control=None, dropped=True)
    assert lab.answer.chosen.entry.arm == "moe"


def test_an_arm_dropped_after_one_seed_is_not_chosen_and_only_widens_the_intervals(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72])
    lab.add("binary", [71.5], control=None, dropped=True)
    assert lab.answer.chosen.entry.arm == "moe"
    assert [(c.model.entry.arm, c.family) for c in compare(lab.record)] == [("moe", 2)]
    assert gain_plot(lab.answer).dropped == ["binary"]


def test_a_gain_that_is_surely_under_a_point_is_a_no(lab):
    lab.add("none", [50, 50, 50])
    lab.add("moe", [50, 50, 50], control=None)
    assert lab.answer.headline == "No: it adds less than 1 point of F1"


def test_an_arm_that_gains_on_test_forbids_a_no(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72], [30, 31, 32])
    lab.add("binary", [60, 61, 62], [70, 71, 72])
    reason = "the best arm on dev has no gain on test, but another has"
    assert lab.answer.headline == f"Not yet: {reason}"


def test_an_answer_from_filled_templates_says_so(lab):
    lab.add("none", [50, 51, 52], synthetic=["dev", "test"])
    lab.add("moe", [70, 71, 72], synthetic=["dev", "test"])
    assert lab.answer.headline == "Yes: it adds 20.0 points of F1, on synthetic texts"
    assert "gemnet suggest" in lab.answer.warning


def test_an_oracle_answers_as_an_upper_bound_until_a_real_list_does(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [90, 91, 92], oracle=True, command=f"{COMMAND} --set gazetteer.oracle=true")
    assert lab.answer.headline == "Yes: it adds 40.0 points of F1 (an upper bound)"
    assert lab.answer.use == "With such a gazetteer, use moe with bilstm"
    assert gain_plot(lab.answer)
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
        ("ablation.py --arm none --arm moe --arm NONE", "ablation OUT --arm none --arm moe"),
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
    ("typed", "labels", "expected"),
    [
        ("--data d", {"inputs": {}}, "--data d --vectors none"),
        ("--data d", {"inputs": {"vectors /v.txt": "0"}}, "--data d --vectors /v.txt"),
        ("--data d --vectors=none", {"inputs": {}}, "--data d --vectors=none"),
        ("--data d", {"inputs": {}, "encoder": "bert"}, "--data d"),
        ("--arm moe", {"inputs": {}}, "--arm moe"),
    ],
)
def test_a_suggested_sweep_has_the_word_vectors_of_the_stored_one(lab, typed, labels, expected):
    lab.add("moe", [70], command=f"ablation.py {typed}", **labels)
    assert lab.commands()[0].startswith(f"gemnet sweep ablation {expected} OUT")


def test_a_gain_that_the_control_has_too_is_not_the_lists(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70.5, 71, 72], control=(70, 71, 72))
    assert lab.answer.verdict != "yes"
    assert (
        "The baseline is the control (moe with an empty gazetteer), and the arm none scores 51.0"
    ) in lab.answer.finding


def test_the_gain_is_measured_from_the_better_on_dev_of_none_and_the_control(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72], control=(60, 61, 62))
    assert lab.answer.headline == "Yes: it adds 10.0 points of F1"
    assert set(significance_table(compare(lab.record))["baseline"]) == {"control"}


def test_a_control_that_only_test_shows_to_be_better_is_the_baseline_too(lab):
    """So it is with slotted queries, a dev set of sentences and a test set of queries."""
    lab.add("none", [50, 51, 52])
    lab.add("moe-robust", [60, 61, 62], [80, 81, 82], control=[(49, 50, 51), (70, 71, 72)])
    assert lab.answer.headline == "Yes: it adds 10.0 points of F1"


def test_a_control_is_never_the_chosen_model(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [60, 61, 62], control=(70, 71, 72))
    assert choose(lab.record, RunFilter())[0].entry.arm == lab.answer.chosen.entry.arm == "moe"


def test_a_study_with_no_control_gives_no_yes_and_is_sent_to_the_ablation(lab):
    study = {"study": "low-resource", "command": "low_resource.py --data d --train-percent 100"}
    lab.add("none", [50, 51, 52], **study)
    lab.add("moe", [70, 71, 72], control=None, **study)
    assert lab.answer.headline == "Not yet: the control has not been trained"
    assert lab.commands() == ["gemnet sweep ablation --data d OUT --arm moe --arm none --seeds 3"]


def test_dev_alone_gives_no_verdict(lab):
    lab.splits, study = (
        ("dev",),
        {"study": "lists", "command": "lists.py --data d --list o.tsv --list new=n.tsv"},
    )
    lab.add("none", [50, 51, 52], **study)
    lab.add("moe", [70, 71, 72], gazetteer="n.tsv", **study)
    assert lab.answer.headline == "Not yet: there is no test set"
    assert set(significance_table(compare(lab.record))["verdict"]) == {"no verdict"}
    assert lab.commands() == ["gemnet sweep ablation --data d OUT --gazetteer n.tsv --seeds 3"]


def test_a_few_texts_give_no_verdict_however_often_they_are_repeated(lab):
    lab.gold = [sentence for sentence in GOLD[:10] for _ in range(20)]
    lab.add("none", [10, 10, 10], control=None)
    lab.add("moe", [100, 100, 100], control=(10, 10, 10))
    assert lab.answer.headline == "Not yet: there are too few test texts"


def test_a_test_file_pasted_ten_times_in_another_case_gives_the_same_interval(tmp_path):
    def interval(name, gold):
        (lab := Lab(tmp_path / name)).gold = gold
        lab.add("none", [50, 51, 52])
        lab.add("moe", [60, 61, 62])
        return lab.answer.evidence.gain.interval

    copies = [s._replace(words=(word,)) for s in GOLD for word in (*s.words, s.words[0].upper())]
    pasted = interval("pasted", [sentence for sentence in copies for _ in range(5)])
    assert vars(pasted) == pytest.approx(vars(interval("once", GOLD)))


def test_arms_that_were_cut_short_are_told_of_first_and_can_be_trained_out(lab):
    short = {"rise": 3, "command": f"{COMMAND} --set train.epochs=9"}
    lab.add("none", [50, 51, 52], **short)
    lab.add("moe", [70, 71, 72], **short)
    assert lab.answer.warning.startswith("Training was cut short by train.epochs=9: none, control")
    assert lab.commands()[0] == AGAIN.replace(" OUT --seeds auto", " --seeds=3 OUT")


def test_a_key_that_a_stored_command_repeats_is_suggested_once_with_its_last_value(lab):
    sets = "--set=train.lr=0.1 --set 'train.lr =0.2' --set train.lr=0.3 --set train.epochs=9"
    lab.add("none", [50, 51, 52], rise=3, command=f"{COMMAND} {sets}")
    lab.add("moe", [70, 71, 72], rise=3, command=f"{COMMAND} {sets}")
    assert [word for word in lab.commands()[0].split() if "train.lr" in word] == ["train.lr=0.3"]


def test_arms_that_were_trained_out_answer_before_those_that_were_not(lab):
    lab.add("none", [50, 51, 52], rise=3, config="short")
    lab.add("moe", [80, 81, 82], rise=3, config="short")
    lab.add("none", [60, 61, 62])
    lab.add("moe", [75, 76, 77])
    assert (lab.answer.warning, lab.answer.headline) == ("", "Yes: it adds 15.0 points of F1")


def test_a_stop_at_the_budget_is_told_of_first_with_what_more_time_would_settle(lab):
    lab.add("none", [50, 51])
    lab.leave_undone(lab.add("moe", [70], control=None), seed=2)
    assert lab.answer.warning == (
        "The sweep stopped at its time budget with 1 trial left (moe). About 4 min more would "
        "finish them. A verdict needs two seeds each of the arm none, another arm and its control."
    )
    assert lab.commands()[0].endswith("--seeds=3 --budget 5m OUT")


def test_where_more_seeds_would_settle_it_the_command_adds_that_many(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [52, 70, 61])
    more = int(re.search(r"about (\d+) more seed", lab.answer.finding)[1])
    assert lab.commands() == [
        AGAIN.replace("--seeds auto", f"--arm moe --arm none --seeds {3 + more}")
    ]


def test_where_no_seeds_would_settle_it_no_command_adds_any(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [41, 62, 51.5])
    assert "only more labelled texts can" in lab.answer.finding
    assert lab.commands() == [SAVE, "gemnet suggest my-model QUERIES"]


def test_each_studys_command_and_script_exist_with_their_options(lab):
    for command in lab.record.commands:
        assert f'"{command.name}"' in (ROOT / "sweeps" / command.script).read_text()
        parameters = COMMANDS.commands["sweep"].commands[command.name].params
        assert {*command.options, *command.flags} <= {flag for p in parameters for flag in p.opts}


@pytest.fixture
def tied(lab):
    lab.add("none", [50, 51, 52, 58], work=10)
    lab.add("subtagger", [69, 72], work=5, dropped=True)
    lab.add("binary", [60, 76, 66, 70], work=20)
    lab.add("concat", [72, 69, 71, 70], work=45)
    lab.add("moe", [70, 71, 72, 71], work=90)
    lab.add("moe-2stage", [71, 72, 71, 70], work=99)
    return lab


def test_the_cheapest_is_by_work_among_the_tied_models_that_are_as_good(tied):
    assert tied.answer.reasons == [
        "Of 6 models it shares first place with moe-2stage, with F1 71.0 on dev (71.0 on test).",
        "Tied with it, as their difference on dev may be noise: moe-2stage at 71.0, "
        "concat at 70.5 and binary at 68.0. The cheapest that is as good is concat, which needs "
        "50% of the compute to train.",
    ]
    assert tied.commands() == [SAVE, "gemnet export OUT --arm concat --save my-model"]


def test_a_dropped_arm_is_not_tied_and_its_gain_adds_up_with_the_baseline_above_it(tied):
    baseline, dropped, *_ = gain_plot(tied.answer).rows
    assert (dropped.marks, dropped.badges) == ("dropped after 2 seeds", [])
    start, gain = baseline.gains["test"].baseline_f1, dropped.gains["test"].interval.gain
    assert (start, start + gain) == pytest.approx((52.75, 70.5))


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
    lab.add("none", [50, 51], control=None)
    lab.add("moe", [10, 95], control=None)
    assert "interval of -50.5 to +49.5" in lab.answer.finding


def test_a_cheap_arm_that_test_puts_behind_is_not_offered(lab):
    lab.add("none", [50, 51, 52])
    lab.add("binary", [72, 69, 71], [60, 61, 62], work=20)
    lab.add("moe", [70, 71, 72], [80, 81, 82])
    assert "cheapest" not in lab.answer.reasons[-1]
    assert lab.commands() == [SAVE]


def test_the_command_for_another_config_of_the_same_arm_saves_that_config(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72])
    cheap = lab.add("moe", [72, 69, 71], work=5, config="quick train.epochs=1")
    assert "as good is moe (train.epochs=1)" in lab.answer.reasons[-1]
    words = shlex.split(lab.answer.steps[-1].command)
    assert choose(lab.record, RunFilter(run=words[words.index("--run") + 1]))[0] == cheap[0]


def test_each_encoder_is_measured_against_its_own_baseline(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72])
    lab.add("none", [85, 86, 87], encoder="a/bert")
    assert lab.answer.verdict == "yes"
    assert (
        "71.0 with the gazetteer (the arm moe with bilstm) and 51.0 without" in lab.answer.finding
    )
    assert "none with bert, with F1 86.0 against 51.0" in lab.answer.caveats[0]
    assert lab.answer.use == "Use no gazetteer, with bert"


def test_a_baseline_with_other_settings_is_told_of(lab):
    lab.add("none", [50, 51], config="long")
    lab.add("moe", [70, 71])
    assert "The baseline has other settings (train.lr=long)" in lab.answer.caveats[0]


def test_a_config_with_one_seed_leaves_the_verdict_to_one_with_more(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 72])
    lab.add("moe", [80], config="other", control=(50,))
    assert lab.answer.headline == "Yes: it adds 20.0 points of F1"
    assert lab.answer.use == "Use moe with bilstm (other)"


def test_another_study_changes_no_interval_of_the_ablation(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [60, 61, 63])
    before = significance_table(compare(lab.record))
    lab.add("none", [50, 51, 52, 30, 70], study="lists")
    lab.add("moe", [60, 61, 63, 90, 20], study="lists")
    lab.add("binary", [90, 95, 80], study="mine")
    after = significance_table(compare(lab.record))
    assert after[after["arm"] == "moe"].reset_index(drop=True).equals(before)
    assert lab.answer.headline == "Yes: it adds 10.3 points of F1"


def test_an_ablation_of_another_list_changes_no_interval_and_the_answer_names_its_list(lab):
    lab.add("none", [50, 51, 52])
    lab.add("moe", [70, 71, 73], gazetteer="real.tsv")
    before = lab.answer.evidence.gain
    lab.add("moe", [40, 51, 60], gazetteer="gibberish.tsv")
    assert lab.answer.evidence.gain == before
    assert lab.answer.headline == "Yes: it adds 20.3 points of F1, for real.tsv"


def test_a_gain_with_a_weaker_encoder_is_told_of_and_disputes_nothing(lab):
    lab.add("none", [50, 50, 50])
    lab.add("moe", [70, 70, 70], control=(50, 50, 50))
    lab.add("none", [85, 85, 85], encoder="a/bert")
    lab.add("moe", [85, 85, 85], encoder="a/bert", control=None)
    assert lab.answer.headline == "No: it adds less than 1 point of F1"
    assert "moe with bilstm, does gain over its own baseline: +20.0" in lab.answer.finding


def test_a_search_leaves_a_settled_answer_as_it_was(lab):
    lab.add("none", [50] * 6)
    start = lab.add("moe", [53] * 6)
    before = lab.answer
    lab.results += [replace(result, study="confirm") for result in start[:3]]
    tuned = {"study": "confirm", "command": "search.py", "control": None}
    finalists = [
        lab.add("moe", [48, 58, 64 - n], config=f"lr{n}", note=f"search {n}", **tuned)
        for n in range(1, 9)
    ]
    lab.search(start, *finalists)

    after = lab.answer
    assert before.verdict == "yes" and after.headline == before.headline
    assert after.evidence.gain == before.evidence.gain
    assert after.chosen.entry == finalists[0][-1].entry
    assert after.use == "Use moe with bilstm (search 1)"
    assert after.reasons[0].startswith("A hyperparameter search found its settings.")
    assert [row.badges[:1] for row in gain_plot(after).rows] == [[], ["tied"], ["chosen"]]


def test_a_tuned_config_answers_where_an_ablation_took_it(lab):
    lab.add("none", [50, 51, 52])
    start = lab.add("moe", [60, 61, 62])
    lab.search(start, lab.add("moe", [80, 81, 82], config="lr"))
    assert lab.answer.headline == "Yes: it adds 30.0 points of F1"


def test_export_does_not_take_none_because_it_finished_first(lab):
    lab.add("none", (50, 51))
    lab.results += [replace(r, status="missing", evaluation=None) for r in lab.add("moe", (9, 9))]
    lab.results = [r for r in lab.results if r.entry.arm == "none" or not r.evaluation]
    with pytest.raises(
        InputError, match=r"no arm with a gazetteer has finished: moe .* --arm none"
    ):
        choose(lab.record, RunFilter())
    assert choose(lab.record, RunFilter(arm="none"))[0].entry.arm == "none"

    lab.add("concat", (60, 61))
    result, notes = choose(lab.record, RunFilter())
    assert result.entry.arm == "concat"
    assert notes == [
        "These arms had not finished when it was chosen: moe with bilstm (0 of 2 seeds)."
    ]
