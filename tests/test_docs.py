"""The manual's links, and its commands' options."""

import re
from urllib.parse import unquote

import pytest
import typer
from markdown_it import MarkdownIt
from support import ROOT

from gemnet.cli import make_app
from gemnet.extensions import EXTENSIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXTENSION_OF = {"dumps.md": "builders", "templates.md": "builders", "ace.md": "ace"}
EXTENSION_OF |= {"embeddings.md": "embeddings", "robust.md": "adaptation", "teacher.md": "teacher"}
COMMANDS_OF = {"corpus": "builders", "gazetteer build": "builders", "sweep ace": "ace"}
CHECKED = [page for page in PAGES if EXTENSION_OF.get(page.name) in (None, *EXTENSIONS)]
"""The pages of a deleted extension name files and commands that are gone."""
SCRIPTS = {
    "analysis/make_report.py": "report",
    "analysis/make_tables.py": "tables",
    "sweeps/coverage_grid.py": "sweep coverage",
    "sweeps/low_resource.py": "sweep low-resource",
}


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def anchors_of(page):
    """As GitHub makes them."""
    tokens = tokens_of(page)
    headings = [tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", text.content.lower()).replace(" ", "-") for text in headings}


def links_of(page):
    for token in (child for line in tokens_of(page) for child in line.children or ()):
        link = unquote(token.attrGet("href") or token.attrGet("src") or "")
        if link and not link.startswith("https://"):
            file, _, anchor = link.partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


@pytest.mark.parametrize("page", CHECKED, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert not broken


def test_the_contents_name_every_page():
    contents = ROOT / "docs/README.md"
    assert set(PAGES[1:]) - {file for file, _ in links_of(contents)} == {contents}


def test_each_page_that_the_code_names_exists():
    files = [*ROOT.glob("*.yaml"), *ROOT.glob("benchmarks/*.py"), *ROOT.glob("gemnet/**/*.*")]
    texts = (file.read_text() for file in files if file.suffix in (".py", ".yaml", ".jinja"))
    named = {page for text in texts for page in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named and not [page for page in named if not (ROOT / page).exists()]


def test_each_command_and_its_options_exist():
    blocks = [t.content for page in CHECKED for t in tokens_of(page) if t.info == "sh"]
    text = "\n".join(blocks).replace("\\\n", " ")
    for script, command in SCRIPTS.items():
        text = text.replace(f"python {script}", f"gemnet {command}")
    text = re.sub(r"python sweeps/(\w+)\.py", r"gemnet sweep \1", text)
    lines, top = (
        re.findall(r"(?m)(?:^|[|&] )gemnet ([^#|&'\n]*)", text),
        typer.main.get_command(make_app()),
    )
    assert len(lines) > 40
    for line in lines:
        if any(line.startswith(w) and e not in EXTENSIONS for w, e in COMMANDS_OF.items()):
            continue
        command, words = top, line.split()
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        offered = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= offered, line
