import json

import pytest
from extensions.builders.dumps import page, redirect, wikipedia

from gemnet.data.conll import read_conll
from gemnet.data.reading import read_corpus
from gemnet.data.text import tokenise
from gemnet.extensions.builders.shards import Found
from gemnet.extensions.builders.wikipedia import SplitSizes, build_corpus
from gemnet.extensions.builders.wikipedia_pages import Pages
from gemnet.extensions.builders.work import DumpJob

TITLES = {
    "Port Vell": "LOC",
    "Orlia": "LOC",
    "South Orlia": "LOC",
    "Ada Venn": "PER",
    "J. R. Venn": "PER",
    "Tide (film)": "CW",
    "Egg boiler": "PROD",
    "IPod": "PROD",
    "R&B Works Inc.": "CORP",
}
TITLED = "name\ttype\tid\ttitle\n" + "".join(f"x\t{of}\tQ1\t{at}\n" for at, of in TITLES.items())
FILLER = page("Filler", " ".join(f"Filler {n} of [[Orlia]] is filler." for n in range(3)))
REDIRECTS = [
    redirect("Vell", "Vell Harbour"),
    page("Vell Harbour", "#redirect [[port_Vell]]"),
    redirect("Ring", "Round"),
    redirect("Round", "Ring"),
    redirect("Captain Reed", "Tide (film)#Cast"),
]


def shown(sentence):
    words = list(sentence.words)
    for start, end, type_ in sentence.spans:
        words[start] = f"[{words[start]}"
        words[end - 1] += f"]{type_}"
    return " ".join(words)


def sentences_in(folder):
    return {split: read_conll(folder / f"{split}.conll") for split in SplitSizes._fields}


@pytest.fixture
def built(write, tmp_path):
    """The sentences of one article's markup, and the reasons for which others were dropped."""

    def build(markup, gazetteer=TITLED):
        talk = page("Talk:A", "We met in [[Port Vell]] today.", namespace=1)
        dump = write("dump.xml", wikipedia(page("A", markup), FILLER, talk, *REDIRECTS))
        record = build_corpus(DumpJob(dump, tmp_path / "out"), [write("names.tsv", gazetteer)])
        found = [shown(each) for split in sentences_in(tmp_path / "out").values() for each in split]
        assert record["sentences"] == len(found) + sum(record["dropped"].values())
        reasons = [reason for reason, count in record["dropped"].items() for _ in range(count)]
        return sorted(text for text in found if "filler" not in text), reasons

    return build


IN_VELL = "it is in [port vell]LOC ."


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("It is in [[port_Vell]].", IN_VELL),
        ("It is in [[ port_Vell#Docks | Port Vell]].", IN_VELL),
        ("It is in [[Vell]].", "it is in [vell]LOC ."),
        ("It is in [[:Port&nbsp;Vell]].", IN_VELL),
        ("It is in [[Port Vell|Misty City]].", "it is in [misty city]LOC ."),
        ("He sold [[egg boiler]]s in May.", "he sold [egg boilers]PROD in may ."),
        ("[[iPod]] sales rose.", "[ipod]PROD sales rose ."),
        ("''[[Tide (film)|Tide]]'''s '''end''' is sad.", "[tide]CW ' s end is sad ."),
        ("It hired [[R&B Works Inc.]] twice.", "it hired [r & b works inc .]CORP twice ."),
        ("It is<ref name=a/> in [[Port Vell]].<ref>By [[Ada Venn]]. {{x</ref>", IN_VELL),
        ("It is{{citation needed|date=May}} in<!-- X --> [[Port Vell]].{{any note}}", IN_VELL),
        ("{{Infobox|a=It was in [[Orlia]].}}\nIt is\nin [[Port Vell]].\n[[Kategorie:X]]", IN_VELL),
        (
            "==Placement==\n[[Datei:a.jpg|thumb|It shows [[Orlia]].]] It is in [[Port Vell]].",
            IN_VELL,
        ),
        ("{|\n|It was in [[Orlia]].\n|}\nIt is in [[Port Vell]].\n* It was in [[Orlia]].", IN_VELL),
        (" It was in [[Orlia]].\n:It was in [[Orlia]].\n\nIt is in [[Port Vell]].", IN_VELL),
    ],
)
def test_markup_becomes_a_labelled_sentence(built, markup, expected):
    assert built(markup) == ([expected], [])


@pytest.mark.parametrize(
    ("markup", "reason"),
    [
        ("It is a town.", "no link"),
        ("It is {{convert|5|km}} from [[Orlia]].", "a template or other markup"),
        ("It is <math>x</math> in [[Orlia]].", "a template or other markup"),
        ("It shows [[File:a.svg|9px]] in [[Orlia]].", "a template or other markup"),
        ("It is in [[Orlia]] [http://a.example b].", "a template or other markup"),
        ("It is in [[Orlia]] or [[a.", "a template or other markup"),
        ("The towns of [[Orlia]] are:\n* one.", "not a whole sentence"),
        ('He said of [[Orlia]]: "it is small.', "not a whole sentence"),
        ("In [[Orlia]].", "too short or too long"),
        ("He met Reed in [[Orlia]].", "an unlinked name"),
        ("Reed was born in [[Orlia]].", "an unlinked name"),
        ("He sold an eReader in [[Orlia]].", "an unlinked name"),
        ("It is in [[Orlia]] and [[Atlantis]].", "an unresolved link"),
        ("It is in [[Ring]].", "an unresolved link"),
        ("It is in [[Port vell]].", "an unresolved link"),
        ("He played [[Captain Reed]].", "an unresolved link"),
        ("He is [[Orlia]]n by birth.", "a link's text is not its name"),
        ("He is [[South Orlia|South Orlian]] by birth.", "a link's text is not its name"),
        ("[[Ada Venn|The poet]] left early.", "a link's text is not its name"),
        ("He met [[Tide (film)#Cast|Captain Reed]].", "a link's text is not its name"),
    ],
)
def test_sentences_are_dropped_with_a_reason(built, markup, reason):
    assert built(markup) == ([], [reason])


def test_sentences_end_at_stops_but_not_at_abbreviations(built):
    markup = (
        "It cost approx. 3.5 coins in [[Orlia]] (c. 1900). Boats go to [[Port Vell]]! "
        '[[J. R. Venn]] called the boats "slow." Then [[Ada Venn]] vs. [[J. R. Venn]]?'
    )
    assert built(markup)[0] == [
        '[j . r . venn]PER called the boats " slow . "',
        "boats go to [port vell]LOC !",
        "it cost approx . 3 . 5 coins in [orlia]LOC ( c . 1900 ) .",
        "then [ada venn]PER vs . [j . r . venn]PER ?",
    ]


def test_without_titles_only_a_capitalised_name_of_one_type_resolves(built):
    names = "name\ttype\norlia\tLOC\nPort Vell\tLOC\nTide\tCW\ntide\tPROD\nInertia\tCW\n"
    markup = "It is in [[Vell]]. He saw [[Tide]] twice. It has no [[inertia]]."
    assert built(markup, names) == (["it is in [vell]LOC ."], ["an unresolved link"] * 2)


def test_titles_are_found_in_a_table_that_a_spreadsheet_saved(built):
    table = 'My names\r\n\r\nTitle;Name;Type\r\nOrlia;o;loc\r\n;;\r\n"Port Vell";"a;b";LOC\r\n'
    assert built("It is in [[Port Vell]].", table) == ([IN_VELL], [])


def test_splits_are_seeded_and_share_no_sentence(run, write, tmp_path):
    texts = [f"It sold {n % 50} [[iPod]]s, or # {n % 50}, in [[Orlia]]." for n in range(80)]
    pages = [page(f"A{at}", text) for at, text in enumerate(texts)]
    pages.insert(3, page("Broken", "x").replace("</text>", ""))
    dump, names = write("dump.xml", wikipedia(*pages)), write("names.tsv", TITLED)

    def build(save, *words):
        return run("corpus", "wikipedia", dump, "--gazetteer", names, "--save", save, *words)

    status, _, messages = build("a")
    assert status == 0 and "--set gazetteer.oracle=true" in messages and "'Broken'" in messages
    build("b")
    build("c", "--seed", 2)
    build("d", "--sizes", "7,5,5")
    a, b, c, d = (sentences_in(tmp_path / name) for name in "abcd")
    corpus = read_corpus(tmp_path / "a")
    assert [len(getattr(corpus, split).sentences) for split in SplitSizes._fields] == [40, 5, 5]
    plain = {text.replace("[", "").replace("]", "").lower() for text in texts}
    assert {each.words for split in a.values() for each in split} == {
        tokenise(text).words for text in plain
    }
    assert a == b != c and d == a | {"train": a["train"][:7]}
    counts = json.loads((tmp_path / "d/counts.json").read_text())
    assert (counts["dropped"]["a repeat"], counts["dropped"]["not sampled"]) == (30, 33)
    assert counts["pages"] == {"articles": 80, "redirects": 0, "other pages": 0, "damaged": 1}

    before = set(tmp_path.iterdir())
    for words, message in [
        (["a"], "exists"),
        (["e", "--sizes", "80/10/10"], "three numbers"),
        (["e", "--sizes", "49,1,1"], "51 sentences of 50"),
        (["e", "--gazetteer", "missing.tsv"], "no such file"),
    ]:
        status, _, messages = build(*words)
        assert status == 2 and message in messages
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("mark", "damaged"),
    [("<b c", 1), ("{{a|b", 1), ("[[a", 1), ("<b>c</b><br>{{a}}<ref name=a/><x/>", 0)],
)
def test_a_page_full_of_unclosed_markup_counts_as_damaged(mark, damaged):
    Pages((), ()).read(page("A", f"a {mark} " * 501).encode(), found := Found())
    assert found.counts["damaged"] == damaged


def test_a_file_of_another_kind_is_refused(run, write):
    names = write("names.tsv", TITLED)
    for content in ("", "[\n{}\n]", "<html></html>"):
        dump = write("dump.xml", content)
        status, _, messages = run("corpus", "wikipedia", dump, "--gazetteer", names, "--save", "a")
        assert status == 2 and "not a MediaWiki XML dump" in messages
    write("dump.xml", wikipedia(FILLER))
    write("names.tsv", "name\ttype\ttitle\nOrlia\tLOC\t\n")
    status, _, messages = run("corpus", "wikipedia", dump, "--gazetteer", names, "--save", "a")
    assert status == 2 and "holds no title" in messages
