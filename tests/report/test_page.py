"""The report of a store with many studies, as it is printed, lined up and pasted from."""

import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from dataclasses import replace
from io import StringIO
from pathlib import Path

import pytest
from promises.commands import RELEASE_1
from promises.test_release import unpack
from rich.console import Console
from screens import new_page, unfold
from support import here

from gemnet.report.ablation import ablation_table
from gemnet.report.page import write_page
from gemnet.report.presentation import blocks_of, note_letter
from gemnet.report.tables import rebuild
from gemnet.report.terminal import print_configs
from gemnet.studies.kinds import REPORTS
from gemnet.tracking.store import Store

OUT = Path("my work/runs")

_LEFT_EDGES = """cells => cells.map(cell => {
  const range = document.createRange(), text = cell.firstChild;
  range.setStart(text, text.data.indexOf("."));
  range.setEnd(text, text.data.indexOf(".") + 1);
  return [cell.getBoundingClientRect().left, range.getBoundingClientRect().left].map(Math.round);
})"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    unpack(RELEASE_1, (home := tmp_path_factory.mktemp("home")) / OUT.parent)
    return home


@pytest.fixture(scope="module")
def rebuilt(home):
    with chdir(home):
        return rebuild(Store(OUT, None, create=False), OUT, REPORTS)


@pytest.fixture(scope="module")
def ablation(rebuilt):
    """The stored ablation, whose first row gets the next two rows' results as two more seeds."""
    view = next(view for _, view in rebuilt.studies if view.name == "ablation")
    first, *others = view.results
    more = [replace(other, entry=first.entry) for other in others[:2]]
    return replace(view, results=[*view.results, *more])


@pytest.fixture(scope="module")
def page(home, rebuilt, ablation):
    tables = rebuilt.tables | {"ablation": ablation_table(ablation.results)}
    with chdir(home), new_page() as page:
        page.goto(write_page(replace(rebuilt, tables=tables), OUT).resolve().as_uri())
        yield page


@pytest.fixture
def screen(page):
    """The page as it opens."""
    page.set_viewport_size({"width": 1_280, "height": 800})
    page.emulate_media(media="null")
    page.reload()
    return page


def printed(view, **options):
    print_configs(view, console := Console(file=StringIO(), color_system=None, **options))
    return console.file.getvalue().splitlines()


def rows_in(lines):
    return [line for line in lines if line.startswith(("bilstm", "bert"))]


def test_the_terminal_lines_up_means_with_and_without_a_deviation(ablation):
    rows = rows_in(printed(ablation))
    assert {"±" in row for row in rows} == {True, False}
    places = {tuple(mean.end() for mean in re.finditer(r"(?<!±) \d+\.\d", row)) for row in rows}
    assert len(places) == 1


def test_the_terminal_marks_footnotes_with_letters(ablation):
    lines = printed(ablation)
    marks = {mark for row in rows_in(lines) for mark in row.split()[-1].strip("[]").split(",")}
    assert all(map(str.isalpha, marks))
    assert marks == {line[1 : line.index("]")] for line in lines if line.startswith("[")}


def test_footnote_letters_go_on_after_z():
    assert list(map(note_letter, [0, 25, 26, 27, 702])) == ["a", "z", "aa", "ab", "aaa"]


def test_a_narrow_terminal_gets_every_score_in_lines_that_fit(ablation):
    def scores(rows):
        return sorted(re.findall(r"\d+\.\d", " ".join(rows)))

    narrow = rows_in(printed(ablation, force_terminal=True, width=80, height=24))
    assert max(map(len, narrow)) <= 80
    assert scores(narrow) == scores(rows_in(printed(ablation)))


def test_a_dropped_arm_says_so_as_its_status(ablation):
    (block,) = blocks_of(ablation_table(ablation.results)[:2].assign(dropped=["false", "true"]))
    assert [row[block.headers.index("status")] for row in block.rows] == ["finished", "dropped"]
    assert "dropped" not in block.headers


def test_the_page_lines_up_means_with_and_without_a_deviation(screen):
    unfold(screen)
    cells = screen.locator("#table-ablation td[data-h='test NER F1']")
    assert {"±" in text for text in cells.all_inner_texts()} == {True, False}
    assert len({point for _, point in cells.evaluate_all(_LEFT_EDGES)}) == 1


def test_on_a_phone_a_score_has_the_same_place_in_every_card(screen):
    unfold(screen)
    screen.set_viewport_size({"width": 390, "height": 800})
    cells = screen.locator("#table-ablation td[data-h='test NER F1']")
    assert len({edge for edge, _ in cells.evaluate_all(_LEFT_EDGES)}) == 1


def test_print_shows_what_is_folded(screen):
    hidden = "all => all.filter(one => !one.checkVisibility()).length"
    parts = screen.locator("h2, table, .example")
    assert parts.evaluate_all(hidden) > 0
    screen.emulate_media(media="print")
    assert parts.evaluate_all(hidden) == 0


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_a_tall_plot_starts_on_the_first_printed_page(screen):
    pdf = screen.pdf(format="A4", page_ranges="1")
    assert b"Gain in F1 of each arm" in subprocess.check_output(["pdftotext", "-", "-"], input=pdf)


def test_the_errors_link_to_their_file(home, screen):
    link = screen.locator(".errors").get_by_role("link", name="errors.csv")
    assert link.evaluate("link => link.href") == (home / OUT / "tables/errors.csv").as_uri()


def commands_on(page):
    return [shlex.split(text)[1:] for text in page.locator("code").all_text_contents()]


def test_every_command_that_opens_the_store_names_it(screen):
    commands = [words for words in commands_on(screen) if words[0] != "suggest"]
    assert {"export", "advise", "ui"} <= {words[0] for words in commands}
    assert all(f"--out {shlex.quote(str(OUT))}" in shlex.join(words) for words in commands)


def test_the_commands_for_advice_work_when_pasted(home, screen):
    with chdir(home):
        for words in commands_on(screen.locator(".section", has_text="Names to add or remove")):
            here(*words)
    assert (home / "advice/advice.csv").exists()


def test_the_contrasts_show_one_row_for_each_pair_of_models(page, rebuilt):
    pairs = rebuilt.tables["contrasts"]["runs"].nunique()
    assert page.locator("#table-contrasts tbody tr").count() == pairs > 5
