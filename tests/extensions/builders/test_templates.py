"""`gemnet corpus templates`: mining a log, and filling the templates."""

import gzip
import random
from collections import Counter
from itertools import combinations, product

import pytest

from gemnet.core.errors import InputError
from gemnet.data import queries
from gemnet.data.conll import read_conll
from gemnet.data.queries import QueryLog
from gemnet.data.reading import read_corpus
from gemnet.extensions.builders.template_counts import counted, spill
from gemnet.extensions.builders.template_file import read_templates, write_templates
from gemnet.gazetteer.finder import Mention

TYPES = ["CW", "LOC", "PER", "PROD"]
NAMES = {t: [f"{t.lower()}{n}" + " bay" * (n % 2) for n in range(100)] for t in TYPES}
TEXTS = ['"velvet harbor" lyrics', "price, at 10:30", "who is ada", "maps", "café hours"]


@pytest.fixture
def build(run, write, tmp_path):
    """Gives the folder, and what the command said."""

    def build_corpus(log=(), *options, names=NAMES, save="out", status=0):
        rows = "".join(f"{name}\t{type_}\n" for type_, own in names.items() for name in own)
        words = ["--gazetteer", write("names.tsv", f"name\ttype\n{rows}"), "--save", save]
        words += [write("log.txt", "\n".join(log))] if log else []
        code, _, said = run("corpus", "templates", *words, *options)
        assert code == status, said
        return tmp_path / save, said

    return build_corpus


def kept(folder, types=TYPES):
    counts = read_templates(folder / "templates.txt", "utf-8", types)
    return {" ".join(template): count for template, count in counts.items()}


def template_of(sentence):
    words = list(sentence.words)
    for start, end, type_ in reversed(sentence.spans):
        words[start:end] = [f"<{type_}>"]
    return " ".join(words)


def splits_of(folder):
    return [read_conll(folder / f"{name}.txt") for name in ("train", "dev", "test")]


def uses(pattern, type_, count, first=0):
    return [pattern.format(name) for name in NAMES[type_][first : first + count]]


def test_frequent_templates_are_filled_in_the_log_s_proportions(build):
    log = uses("{} Price?", "PROD", 60) + uses("who sang {}", "CW", 20) + uses("{} age", "PER", 4)
    log += [f"{a} to {b}" for a, b in zip(NAMES["LOC"][:10], NAMES["LOC"][50:], strict=False)]
    folder, said = build([*log, *["no name here"] * 9])
    expected = {"<PROD> price ?": 60, "who sang <CW>": 20, "<LOC> to <LOC>": 10}
    assert kept(folder) == expected
    splits = splits_of(folder)
    assert list(map(len, splits)) == [72, 9, 9]
    assert Counter(template_of(s) for split in splits for s in split) == expected
    for words, spans, _ in (sentence for split in splits for sentence in split):
        assert all(" ".join(words[start:end]) in NAMES[type_] for start, end, type_ in spans)
    assert read_corpus(folder).train.types == ["CW", "LOC", "PROD"]
    assert "--set gazetteer.oracle=true" in said

    def files(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    again = ["--templates", folder / "templates.txt"]
    assert files(build((), *again, save="same")[0]) == files(folder)
    assert files(build((), *again, "--seed", 2, save="other")[0]) != files(folder)


def test_splits_share_no_name_and_no_sentence_and_test_has_new_templates(build, write):
    # `<CW>` and `<LOC> bay` can spell the same words, and a name may have two types.
    names = NAMES | {"CW": [f"{name} bay" for name in NAMES["LOC"]] + NAMES["PER"]}
    lines = ["150\t<CW>", "150\t<LOC> bay", "20\tno slot", *(f"5\t<PER> w{n}" for n in range(100))]
    folder, _ = build((), "--templates", write("own.txt", "\n".join(lines)), names=names)
    splits = splits_of(folder)
    for a, b in combinations(splits, 2):
        assert {s.words for s in a}.isdisjoint(s.words for s in b)
        in_a, in_b = ({s.words[i:j] for s in split for i, j, _ in s.spans} for split in (a, b))
        assert in_a.isdisjoint(in_b)
    train, dev, test = splits
    assert all(len({s.words for s in split}) == len(split) for split in (dev, test))
    assert Counter(map(template_of, train))["no slot"] == 20
    trained = set(map(template_of, train))
    assert all((template_of(s) in trained) == (s.domain == "seen-templates") for s in test)
    assert len(read_corpus(folder).test_sets["unseen-templates"]) == 40


def test_a_loose_gazetteer_s_ordinary_words_are_not_names(build):
    rng = random.Random(0)
    common = [f"word{n}" for n in range(60)]
    names = NAMES | {"CW": [*NAMES["CW"], *common, "how", "price", "the cost", "is", "texas"]}
    names["LOC"] = [*NAMES["LOC"], "texas", "georgia", *(f"x{n} county" for n in range(20))]
    names["GRP"] = [f"a b{n}" for n in range(90)] + [f"rare{n}" for n in range(10)]
    log = [f"the {rng.choice(common)} other{n} is" for n in range(600)]
    log += [f"{word} more{n}" for word, n in product(["texas", "georgia"], range(9))]
    log += uses("how old is {}", "PER", 30) + uses("{} price", "PROD", 20)
    log += uses("the cost of {}", "PROD", 8, 20) + uses("{} county", "LOC", 6, 30)
    log += [*uses("{} map", "LOC", 10), "texas map", "georgia map"]
    log += [*uses("hotels {}", "LOC", 10, 10), "hotels texas", *uses("{} georgia", "LOC", 6, 20)]
    log += [f"define rare{n}" for n in range(10)] + ["per1 bay login"] * 9
    log += [f"loc{n} prod{n}" for n in range(50, 60)] + [f"loc{n} prod{n}" for n in range(60, 70)]
    folder, said = build(log, names=names)
    assert kept(folder) == {
        "how old is <PER>": 30,
        "<PROD> price": 20,
        "<LOC> map": 11,
        "hotels <LOC>": 11,
        "the cost of <PROD>": 8,
    }
    text = (folder / "templates.txt").read_text()
    for reason, row in {
        "part of a longer name": "6\t<LOC> county",
        "a name may be unlabelled": "6\t<LOC> georgia",
        "a slot held single words": "10\tdefine <GRP>",
        "a slot held few names": "9\t<PER> login",
        "two types side by side": "10\t<LOC> <PROD>",
    }.items():
        assert f"{reason}. Delete a row's # to use it.\n#{row}\n" in text
    assert "'is'" in said
    unfiltered, _ = build(log, "--no-filter", names=names, save="all")
    assert kept(unfiltered, names)["<CW> old <CW> <PER>"] == 30


def test_frequent_names_of_a_narrow_log_are_still_names(build):
    patterns = ["{} price", "buy {}", "{} review", "{} manual", "cheap {}", "fix my {}"]
    log = [query for pattern in patterns for query in uses(pattern, "PROD", 3)] * 2
    folder, _ = build(log, names=NAMES | {"LOC": ["price"]})
    assert kept(folder) == {pattern.format("<PROD>"): 6 for pattern in patterns}


def test_counts_equal_brute_force_and_a_slot_s_other_names_settle_a_type(tmp_path):
    rng = random.Random(0)
    drawn = [(rng.choice("<>ab"), f"w{rng.randrange(150)}", rng.choice("AB")) for _ in range(3000)]
    found = [((a, "name", b), [Mention(1, 2, (type_,))]) for a, b, type_ in drawn]
    found += [((f"n{n}", "map"), [Mention(0, 1, ("A",) if n else ("A", "B"))]) for n in range(3)]
    spill(found, tmp_path)
    expected = Counter((a, f"<{type_}>", b) for a, b, type_ in drawn) + Counter({("<A>", "map"): 3})
    mined = {template: uses.queries for template, uses in counted(tmp_path, 3)}
    assert mined == {template: count for template, count in expected.items() if count >= 3}


def test_a_tagger_finds_the_entities_and_the_output_trains_a_model(build, run, write, tmp_path):
    own = write("own.txt", "<prod> price\nwho is <PER>\n")
    folder, _ = build((), "--templates", own, save="first")
    small = ["bilstm.hidden=16", "train.epochs=4", "train.lr=0.02", "train.precision=fp32"]
    options = [word for setting in small for word in ("--set", setting)]
    code, _, said = run("train", "--data", folder, "--save", "model", "--threads", 1, *options)
    assert code == 0, said
    log = uses("{} price", "PROD", 30) + uses("who is {}", "PER", 12)
    unlisted = {type_: [f"z{type_}{n}" for n in range(50)] for type_ in ("PROD", "PER")}
    folder, _ = build(log, "--tagger", "model", names=unlisted)
    assert kept(folder) == {"<PROD> price": 30, "who is <PER>": 12}
    _, said = build(log, "--tagger", "model", names={"X": ["a"]}, save="no", status=2)
    assert "the tagger finds PER, PROD" in said


def quoted(text):
    return '"{}"'.format(text.replace('"', '""')) if {",", '"'} & set(text) else text


@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("", "{text}"),
        ("Query\n", "  {text}\r\n"),
        ("", "{n}\t{text}"),
        ("", "{n}:4:{text}"),
        ("", "{n}:{text}"),
        ("", "{n}\t{text}\tD{n}\thttp://example.org/a"),
        ("", "{text}\t{n}"),
        ("My log\n\nqid\ttext\n", "{n}\t{quoted}"),
        ("user,Query\n,\n", "a b,{quoted}"),
        ("", "{n};{quoted}"),
        ("Top queries,Clicks,CTR,Position\n", "{quoted},{n},0%,1.5"),
        ("Top queries;Clicks;CTR\n", "{quoted};{n};1,5%"),
        ("date,search\n", "2024-01-01,{quoted}"),
        ("", "q{n},{quoted}"),
        ("", "2024-01-01 10:31:02,ann,{quoted}"),
        ("", "10:31:0{n} {text}"),
        ('"id"\t"query"\n', '{n}\t"{doubled}"'),
    ],
)
def test_logs_are_read_however_they_are_laid_out(write, top, line):
    lines = [
        line.format(n=n, text=text, quoted=quoted(text), doubled=text.replace('"', '""'))
        for n, text in enumerate(TEXTS)
    ]
    path = write("log.gz", gzip.compress((top + "\n".join(lines)).encode("cp1252")))
    log = QueryLog([path], "cp1252", None)
    assert ["".join(words) for words in log.queries(5)] == [t.replace(" ", "") for t in TEXTS]
    assert not log.unusable


def test_an_unclear_column_is_asked_for_and_odd_lines_are_counted(write):
    path = write("log", f"a b\tc d\nlone\ne f\t{'g' * 301}\n")
    with pytest.raises(InputError, match=r"rows are 'a b \| c d'.* --log-column 1"):
        QueryLog([path], "utf-8", None)
    log = QueryLog([path], "utf-8", 2)
    assert list(log.queries(1)) == [("c", "d")]
    assert list(log.unusable.values()) == [1, 1]


def test_a_csv_file_has_columns_and_a_query_like_a_heading_is_a_query(write):
    texts = [*["red shoes"] * 10, "questions", "blue hat"]
    path = write("log.csv", "".join(f"ann,{text}\n" for text in texts))
    assert list(map(" ".join, QueryLog([path], "utf-8", None).queries(12))) == texts


def test_the_sample_of_a_sorted_log_is_even_and_bounded(write, monkeypatch):
    monkeypatch.setattr(queries, "SAMPLE_QUERIES", 200)
    monkeypatch.setattr(queries, "MAX_VOCABULARY", 50)
    path = write("log", "".join(f"{'ab'[n // 1000]} q{n}\n" for n in range(2000)))
    lines, sample, vocabulary = QueryLog([path], "utf-8", None).survey()
    assert (lines, len(sample), vocabulary) == (2000, 200, None)
    assert 80 < sum(words[0] == "b" for words in sample) < 120


@pytest.mark.parametrize(
    "text",
    [
        "1200\t<PROD> price, new\n100\t<PER>'s age",
        "# mine\n\n<prod> Price, new\t1,200\r\n< PER >'s age\n0\tunused <CW>",
        '"note"\t"template"\t"count"\n---\n"x"\t"<PROD> price, new"\t1200\n\t"<PER>\'s age"',
        "600    <PROD> price, new\n<PROD> price, new  600\n<PER>\u2019s age",
        "Shop templates\n;\nTemplate;Count\n<PROD> price, new;1200\n<PER>'s age;100\n;",
        '1200,"<PROD> price, new"\n100,<PER>\'s age',
        'count\ttemplate\n1200\t"<PROD> price, new"\n\t<PER>\'s age',
    ],
)
def test_template_files_as_people_save_them(write, text):
    assert read_templates(write("own", text), "utf-8", TYPES) == {
        ("<PROD>", "price", ",", "new"): 1200,
        ("<PER>", "'", "s", "age"): 100,
    }


def test_any_mined_template_is_read_back(tmp_path):
    parts = ["<", ">", "#", '"', ",", ";", "7", "cw", "count", "<CW>"]
    counts = {(*some, "<PER>", some[0]): 1000 for some in product(parts, repeat=3)}
    write_templates(tmp_path / "all", counts, {}, {})
    assert read_templates(tmp_path / "all", "utf-8", TYPES) == counts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<PER>\n<PRODUCT> price", "line 2: '<PRODUCT> price': for this gazetteer, unknown type"),
        ("<PER>\n<PROD price", "line 2: '<PROD price': write a slot between"),
        ("{PROD} price", "write a slot between"),
        ("-3\t<PER>", "must be a whole number"),
        ("count\ttemplate\n30 <PER>", "write a count, a tab and a template"),
        ("30 <PER>\n12 <PROD> price", "line 1: '30 <PER>': write a count, a tab"),
        ("price", "no template has a slot"),
        ("# gemnet templates, format 2\n<PER>", "Upgrade gemnet"),
        ("<GRP> tour", "has 2 usable names of the type GRP"),
        ("1\t<PER>\n99\tplain", "Raise --sentences"),
    ],
)
def test_bad_templates_are_explained_and_nothing_is_written(build, write, tmp_path, text, message):
    names = NAMES | {"GRP": ["a", "A", "b", "?"]}
    _, said = build((), "--templates", write("own.txt", text), names=names, status=2)
    assert message in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["names.tsv", "own.txt"]


def test_bad_requests_are_explained(build, write):
    assert "give a file of queries" in build(status=2)[1]
    assert "no entity found: 1" in build(["nothing here"], status=2)[1]
    assert "is JSON" in build(['{ "query": "a" }'], status=2)[1]
    mine = write("mine/train.txt", "mine")
    assert "is not overwritten" in build(["a"], save="mine", status=2)[1]
    assert mine.read_text() == "mine"


def test_the_published_query_files_are_read_whole(real_data):
    paths = sorted((real_data / "queries").glob("topics.*"))  # Those whose lines have an id.
    lines = sum(len(gzip.decompress(path.read_bytes()).splitlines()) for path in paths)
    log = QueryLog(paths, "latin-1", None)
    first_words = [words[0] for words in log.queries(lines)]
    assert len(first_words) == lines
    assert sum(map(str.isdigit, first_words)) < lines / 50  # No id was taken for text.
