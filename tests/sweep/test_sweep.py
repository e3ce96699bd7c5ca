"""The ablation from the command line, with real MLflow. `test_survival` runs it on Ray."""

import json
import os
import shutil
import signal
from statistics import fmean, stdev
from types import SimpleNamespace
from urllib.request import urlopen

import pytest
from support import (
    client_of,
    command,
    curve_of,
    free_port,
    here,
    is_listening,
    runs_of,
    scores_of,
    started,
    sweep_options,
    table,
    wait_for,
)

from gemnet.core.keys import file_digest

pytestmark = pytest.mark.slow

ARMS = ["none", "subtagger", "moe-2stage"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, brief_demo, tiny_bert):
    """A sweep of two arms, and then the same with `none` as well."""
    folder = tmp_path_factory.mktemp("sweep")
    lab = SimpleNamespace(data=folder / "=data", out=folder / "my runs é", log=folder / "log")
    shutil.copytree(brief_demo, lab.data)
    # So that a random encoder scores above zero.
    (config := folder / "lab.yaml").write_text("when: {transformer: {train: {head_lr: 0.03}}}")
    options = sweep_options(lab.data, lab.out, ["bilstm", tiny_bert], ARMS[1:], seeds=2)
    lab.first = here("sweeps/ablation.py", *options, "--config", config)
    lab.options = [*options, "--config", config, "--arm", "none"]
    here("sweeps/ablation.py", *lab.options)
    return lab


def test_each_trial_is_one_run_that_says_what_it_is(lab, run):
    parent = min(runs_of(lab.out, "sweep"), key=lambda own: own.info.start_time)
    runs = [own for own in runs_of(lab.out) if own.data.params["arm"] != "control"]
    names = {f"s{s}a {a} bilstm" for a in ARMS for s in (1, 2)}
    names |= {f"s{s}b {a} tiny-bert" for a in ARMS for s in (1, 2)}
    assert sorted(own.info.run_name for own in runs) == sorted(names)
    assert {own.info.status for own in (parent, *runs)} == {"FINISHED"}
    one = next(own for own in runs if own.info.run_name == "s2a moe-2stage bilstm")
    params, metrics, tags = one.data.params, one.data.metrics, one.data.tags
    assert tags["mlflow.parentRunId"] == parent.info.run_id and tags["code.digest"]
    assert (params["arm"], params["seed"], params["cgr.hidden"]) == ("moe-2stage", "2", "8")
    assert params["digest.gazetteer"] == file_digest(lab.data / "demo-names.tsv")
    assert curve_of(lab.out, one, "curve/stage") == [(1, 1), (2, 1), (3, 2), (4, 2), (5, 2)]
    assert metrics["dev/ner_f1"] == max(f1 for _, f1 in curve_of(lab.out, one, "curve/dev_f1"))

    stored = client_of(lab.out).download_artifacts(one.info.run_id, "", str(lab.log.parent))
    assert (lab.log.parent / "model" / "weights.safetensors").exists(), stored
    (predictions,) = lab.log.parent.glob("evaluations/*/test.txt")
    rescored = json.loads(run("score", lab.data / "test.txt", predictions, "--json")[1])
    assert rescored["ner_f1"] == metrics["test/ner_f1"] > 0
    assert not list((lab.out / "trials").iterdir())


def test_the_table_is_the_mean_of_the_runs_and_is_rebuilt_from_mlflow_alone(lab, tmp_path):
    rows = table(lab.out, "ablation")
    assert list(rows["arm"]) == ["none", "control", *ARMS[1:]] * 2 and set(rows["seeds"]) == {2}
    assert set(rows["data"]) == {"'=data"}
    for _, row in rows.iterrows():
        cell = {"arm": row["arm"], "encoder": row["encoder"]}.items()
        f1 = [
            r.data.metrics["queries/ner_f1"]
            for r in runs_of(lab.out)
            if cell <= r.data.params.items()
        ]
        assert row["queries_ner_f1_mean"] == pytest.approx(fmean(f1), abs=1e-4)
        assert row["queries_ner_f1_std"] == pytest.approx(stdev(f1), abs=1e-4)

    # Elsewhere, with the original out of reach.
    shutil.copy(lab.out / "mlflow.db", tmp_path)
    (lab.out / "artifacts").rename(tmp_path / "artifacts")
    try:
        here("analysis/make_tables.py", "--out", tmp_path)
    finally:
        (tmp_path / "artifacts").rename(lab.out / "artifacts")
    for name in ("tables/scores.csv", "tables/ablation.csv"):
        assert (tmp_path / name).read_text() == (lab.out / name).read_text()


def test_export_takes_the_best_on_dev_and_tags_as_the_sweep_scored(lab, run, write, tmp_path):
    rows = table(lab.out, "scores").query("metric == 'ner_f1' and arm != 'control'")
    f1 = rows.pivot(index=["encoder", "arm", "run_id"], columns="test_set", values="value")
    best = f1["dev"].groupby(["encoder", "arm"]).mean().idxmax()
    (bert,) = set(rows["encoder"]) - {"bilstm"}
    for name, cell, filters in [
        ("best", best, []),
        ("bert", (bert, "moe-2stage"), ["--encoder", "tiny-bert", "--arm", "moe-2stage"]),
    ]:
        assert run("export", "--out", lab.out, "--save", name, *filters)[0] == 0
        origin = json.loads((tmp_path / name / "gemnet.json").read_text())["origin"]
        assert origin["run_id"] == f1.loc[cell]["dev"].idxmax()
        _, tagged, _ = run("tag", name, lab.data / "test.txt", "--format", "conll")
        _, scored, _ = run("score", lab.data / "test.txt", write("tagged", tagged), "--json")
        stored = client_of(lab.out).get_run(origin["run_id"]).data.metrics["test/ner_f1"]
        assert json.loads(scored)["ner_f1"] == stored > 0

    other = write("other.tsv", "name\ttype\nann\tPER\n")
    for words, message in [
        (["--arm", "moe-2stage", "--gazetteer", other], "changed since moe-2stage"),
        (["--arm", "concat"], "among the finished runs, unknown arm 'concat'"),
        (["--run", "f00"], "is not a trial"),
    ]:
        status, _, err = run("export", "--out", lab.out, "--save", "refused", *words)
        assert status == 2 and message in err and not (tmp_path / "refused").exists()


def test_the_same_command_again_warns_alike_and_starts_no_ray(lab, run):
    before = scores_of(lab.out)
    again = here("sweeps/ablation.py", *lab.options, ray=True)
    warning, *rest = again.stderr.splitlines()
    assert "sentences are shared between splits" in warning and warning in lab.first.stderr
    assert rest == [
        f"{count} are done already."
        for count in ("12 of 12 trials", "4 of 4 trials of the control")
    ]
    assert "moe-2stage" in again.stdout and scores_of(lab.out) == before
    assert len(runs_of(lab.out)) == 16 and len(runs_of(lab.out, "sweep")) == 2
    assert "0 to run" in run("sweep", "ablation", *lab.options, "--dry-run")[1]


def test_the_ui_serves_the_store_on_loopback(lab):
    port = free_port()
    with started(command("ui", "--out", lab.out, "--port", port), lab.log) as server:
        wait_for(lambda: is_listening(port), server)
        run = runs_of(f"http://127.0.0.1:{port}")[0]
        address = f"http://127.0.0.1:{port}/get-artifact?run_uuid={run.info.run_id}"
        with urlopen(f"{address}&path=model/training.json") as reply:
            assert json.load(reply)["format"] == 1
        members = (server, *server.children(recursive=True))
        assert {c.laddr.ip for p in members for c in p.net_connections()} == {"127.0.0.1"}
        os.killpg(server.pid, signal.SIGINT)
        server.wait(60)


def test_edited_inputs_get_new_results_and_a_failure_stops_no_other_trial(lab, write):
    """Last, because it changes the lab."""
    old = table(lab.out, "scores").query("encoder == 'bilstm' and seed == 1")
    (lab.data / "test_new.txt").write_text("zel\tB-=ODD(TYPE)\nnews\tO\n")
    with (lab.data / "demo-names.tsv").open("a") as gazetteer:
        gazetteer.write("zel\tPER\n")
    config = write("nan.yaml", "when: {binary: {train: {head_lr: 1.0e+30}}}")
    options = sweep_options(lab.data, lab.out, arms=["none", "binary", "moe-2stage"])
    done = here("sweep", "ablation", *options, "--config", config, status=1)

    rows = table(lab.out, "ablation").set_index("arm")
    assert rows["status"].to_dict() == {
        "none": "finished",
        "control": "finished",
        "binary": "failed",
        "moe-2stage": "finished",
    }
    assert "Failed: the loss became" in done.stdout
    assert "15 trial(s) used other versions of the input files" in done.stdout
    new = table(lab.out, "scores")
    run_ids = [scores.groupby("arm")["run_id"].first() for scores in (old, new)]
    assert run_ids[0]["moe-2stage"] != run_ids[1]["moe-2stage"]
    # The baseline reads no gazetteer, so it was only scored again, from its stored weights.
    assert run_ids[0]["none"] == run_ids[1]["none"]
    assert "none bilstm seed 1: finished\n" in done.stderr
    dev = [s.query("arm == 'none' and test_set == 'dev'")["value"].tolist() for s in (old, new)]
    assert dev[0] == dev[1]
    assert "ner_f1/=ODD(TYPE)" in set(new.query("test_set == 'test_new'")["metric"])
