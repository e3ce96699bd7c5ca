"""The commands of docs/research.md, in order, with a tiny network and a search of two trials."""

import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from random import Random
from types import SimpleNamespace

import pytest
from support import ROOT, SMALL, here, repeated, table

from gemnet.config.plugins import uninstall

PAGE = (ROOT / "docs/research.md").read_text()
FILES = {"python": "lowrank.py", "yaml": "space.yaml", "latex": "paper.tex"}
TINY = [setting for setting in SMALL if not setting.startswith("train.lr")]
TINY += ["train.epochs=1", "train.fraction=1", "train.batch_size=8"]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


def write_inputs(home):
    """Half the words are entities, so that a few updates give scores above zero."""
    draw, words = Random(0), [f"w{number}" for number in range(60)]
    (home / "names.tsv").write_text("".join(f"{word}\tLOC\n" for word in words[10:35]))
    rows = [f"{word} {'B-LOC' if at < 30 else 'O'}\n" for at, word in enumerate(words)]
    (home / "my-corpus").mkdir()
    for split in ("train", "dev", "test"):
        sentences = ("".join(draw.sample(rows, 4)) for _ in range(48))
        (home / f"my-corpus/{split}.txt").write_text("\n".join(sentences))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    write_inputs(home := tmp_path_factory.mktemp("research"))
    for language, name in FILES.items():
        (home / name).write_text(blocks(language)[0])
    *sweeps, latex = (shlex.split(block.replace("\\\n", "")) for block in blocks("sh"))
    results = {}
    with chdir(home):
        for _, *words in sweeps:
            here(*words, *repeated("--set", TINY), *(["--tune", 2] if "--tune" in words else []))
        uninstall("lowrank")  # A notebook has not run the plugin's file.
        exec(blocks("python")[1], results)
        yield SimpleNamespace(home=home, latex=latex, **results)


def test_the_grid_trains_the_fusion_at_each_rank_and_the_others_once(page):
    rows = table(page.home / "grid", "ablation").query("arm != 'control'")
    places = list(zip(rows["arm"], rows["lowrank.rank"].fillna(0), strict=True))
    assert places == [("none", 0), ("moe", 0), ("lowrank", 4), ("lowrank", 32)]
    assert len(list(page.home.glob("grid/figures/grid-lowrank.rank-*.png"))) == 1


def test_the_grid_measures_each_rank_from_moe(page):
    rows = table(page.home / "grid", "contrasts").query("arm == 'lowrank' and test_set == 'test'")
    assert list(zip(rows["lowrank.rank"], rows["baseline"], strict=True)) == [
        (4, "moe"),
        (32, "moe"),
    ]


def test_each_arm_searches_the_settings_that_it_uses(page):
    searched = table(page.home / "tuned", "search").groupby("arm")["setting"].agg(list).to_dict()
    rate = ["train.lr"]
    assert searched == {"none": rate, "moe": rate, "lowrank": ["lowrank.rank", *rate]}


def test_the_tuned_contrast_is_the_difference_of_the_tables_means(page):
    f1 = table(page.home / "tuned", "ablation").set_index("arm")["test_ner_f1_mean"]
    written = table(page.home / "tuned", "contrasts").set_index(["arm", "test_set"])["gain"]
    compared = page.gains.set_index("test_set")["gain"]
    assert f1["lowrank"] != f1["moe"]
    assert compared["test"] == pytest.approx(f1["lowrank"] - f1["moe"], abs=0.01)
    assert written["lowrank", "test"] == pytest.approx(compared["test"], abs=0.01)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
def test_the_paper_compiles_and_its_tables_fit(page):
    subprocess.run(page.latex, cwd=page.home, check=True, input=b"", capture_output=True)
    assert "Overfull" not in (page.home / "paper.log").read_text(errors="replace")


def test_a_run_is_trained_again_only_with_its_plugin_and_an_edit_is_named(page, write):
    rows = page.grid.scores
    words = [
        "rerun",
        rows[rows["lowrank.rank"] == 4]["run_id"].iloc[0],
        "--out",
        page.home / "grid",
    ]
    assert "Give the arm's file as --plugin" in here(*words, status=2).stderr
    edited = write("edited.py", blocks("python")[0] + "# Edited.\n")
    said = here(*words, "--plugin", edited).stdout
    assert said.endswith("same, despite this:\n- Code: the file of the arm lowrank has changed.\n")


def test_an_edit_of_the_plugin_trains_its_arm_again(page, write):
    edited = write("edited.py", blocks("python")[0] + "# Edited.\n")
    _, *words = shlex.split(blocks("sh")[0].replace("\\\n", "").replace("lowrank.py", str(edited)))
    assert "8 trials, 4 to run." in here(*words, *repeated("--set", TINY), "--dry-run").stdout
