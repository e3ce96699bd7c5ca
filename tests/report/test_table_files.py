"""A table as CSV, Markdown and LaTeX, each read back by its own kind of reader."""

import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from gemnet.report.files import write_table

TEXTS = [
    "<script>alert(1)</script>",
    "=1+1",
    "50% & _x",
    r"\input{x} $a^b$ ~#",
    "a|b `c` *d* &amp;",
]
TEXTS += ["[x](http://y) ![z](w)", "[1] -- two", "*"]


@pytest.fixture
def folder(tmp_path):
    scores = {"a_b%_ner_f1_mean": 80.126, "a_b%_ner_f1_std": 0.34}
    rows = [
        {"sentence": t, "data": "d_1 & <b>", "arm": "moe", "oracle": True} | scores for t in TEXTS
    ]
    write_table(pd.DataFrame(rows), tmp_path, "table")
    return tmp_path


def test_csv_runs_no_formula(folder):
    read = pd.read_csv(folder / "table.csv")
    assert list(read["sentence"]) == [f"'{text}" if text == "=1+1" else text for text in TEXTS]
    assert set(read["a_b%_ner_f1_mean"]) == {80.126}


def test_markdown_renders_as_the_text(folder):
    html = MarkdownIt("commonmark").enable("table").render((folder / "table.md").read_text())
    page = ElementTree.fromstring(f"<div>{html}</div>")
    assert page.find("p").text == "data: d_1 & <b>"
    assert [[cell.text for cell in row] for row in page.iter("tr")] == [
        ["sentence", "arm", "a_b% NER F1"],
        *([text, "moe (oracle)", "80.1 ± 0.3"] for text in TEXTS),
    ]


def test_latex_escapes_what_it_would_run(folder):
    lines = (folder / "table.tex").read_text().splitlines()
    assert r"50\% \& \_x & moe (oracle) & 80.1 $\pm$ 0.3 \\" in lines
    assert not any(r"\input" in line or line.startswith(("[", "*")) for line in lines)


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs pdflatex")
def test_latex_typesets_as_the_text(folder):
    main = r"\documentclass{article}\begin{document}\input{table}\end{document}"
    (folder / "main.tex").write_text(main)
    subprocess.run(["pdflatex", "-halt-on-error", "main.tex"], cwd=folder, check=True)
    text = subprocess.check_output(["pdftotext", "-layout", "main.pdf", "-"], cwd=folder, text=True)
    for expected in ("<script>alert(1)</script>", "=1+1", "50% &", r"\input{x}", "[1] -- two"):
        assert expected in text
