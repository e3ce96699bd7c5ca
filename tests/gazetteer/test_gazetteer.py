import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemnet.core.errors import InputError
from gemnet.core.keys import file_digest
from gemnet.data import files
from gemnet.data.sentence import Span, tag_set
from gemnet.data.text import TextRule, tokenise
from gemnet.gazetteer import codes, entries
from gemnet.gazetteer.matcher import Matcher, match_matrices
from gemnet.inputs.spec import InputFile


def read_gazetteer(paths):
    return {type_: list(names) for type_, names in entries.read_gazetteer(paths).items()}


@pytest.mark.parametrize(
    "text",
    [
        "name\ttype\nNone\tCW\nN/A\tCW\nAnn, Jr.\tPER\n",
        'Name,Type\r\nNone,cw\r\n,\r\nN/A,CW\r\n"Ann, Jr.",PER\r\n',
        "\ufeffOur names\n\ntype;id;name\nCW;1;None\nCW;2;N/A\nPER;3;Ann, Jr.",
        'name\ttype\nNone\tCW\nname\ttype\nN/A\tCW\n"Ann, Jr."\tPER\n',
        "None\tCW\nN/A\tCW\nAnn, Jr.\tPER\n",
        "Our names\nCW;None\nCW;N/A\nPER;Ann, Jr.\n",
        '7,None,CW,9.50\n8,N/A,CW,\n9,"Ann, Jr.",PER,1\n',
        'SKU,Product Name,Category\n1,None,CW\n2,N/A,CW\n3,"Ann, Jr.",PER\n',
        "entity|label\nNone|CW\nN/A|CW\nAnn, Jr.|PER\n",
        "Artikel\tType\nNone\tCW\nN/A\tCW\nAnn, Jr.\tPER\n",
        "name\ttype\tid\ttitle\nNone\tCW\tQ1\tA\nN/A\tCW\tQ2\t\nAnn, Jr.\tPER\tQ3\tB\n",
        'name,type,note\nNone,CW,"one,\n\ntwo,X"\nN/A,CW,\n"Ann,\r\nJr.",PER,\n',
        'name\ttype\tnote\nNone\tCW\t"one\ntwo"\nN/A\tCW\n"Ann,\nJr."\tPER\n',
        '{"PER": ["Ann, Jr."], "CW": ["None", ""], "LOC": [], "CW": ["N/A"]}',
        '{"pattern": "None", "label": "CW"}\n{"name": "N/A", "type": "cw"}\n'
        '{"name": "Ann, Jr.", "type": "PER", "aliases": []}\n',
    ],
)
def test_tables_as_people_save_them(write, text):
    expected = {"CW": ["None", "N/A"], "PER": ["Ann, Jr."]}
    assert read_gazetteer([write("g.txt", text)]) == expected
    assert read_gazetteer([write("g.gz", gzip.compress(text.encode()))]) == expected


def test_a_type_is_one_however_it_is_typed(write):
    rows = "name,type\na,Caf\u00e9\nb,cafe\u0301\nc,CAF\u00c9.\nd,\uff23af\u00e9\n"
    assert read_gazetteer([write("g.csv", rows)]) == {"CAF\u00c9": ["a", "b", "c", "d"]}


def test_a_folder_has_a_list_for_each_type(write, tmp_path):
    write("per.txt", 'Ann, Jr.\n\n"weird" al\n'), write("README.md", "Our lists")
    write("CW.txt.gz", gzip.compress(b"None\n")), write("LOC.json", '["Rome"]')
    write("prod.csv", 'Stock\nid,name\n1,"Nut, M4"\n'), write("GRP.csv", '"A, B"\nC\n')
    write(".DS_Store", b"\0")
    assert read_gazetteer([tmp_path]) == {
        "CW": ["None"],
        "GRP": ["A, B", "C"],
        "LOC": ["Rome"],
        "PER": ["Ann, Jr.", '"weird" al'],
        "PROD": ["Nut, M4"],
    }
    write("train.txt", "ann\tB-PER\n")
    with pytest.raises(InputError, match=r"train\.txt: it has several columns"):
        read_gazetteer([tmp_path])


@pytest.mark.parametrize("name", ["wikigaz.tsv", "renamed.tsv"])
def test_the_papers_file_with_its_malformed_rows(write, caplog, name):
    rows = [f"Q{n}\tPER\tx{n}y\tann {n}" for n in range(9)]
    rows += ["Q9\tCW", "broken", "Q10,LOC,,rome,,", "Q11\tCW\t\ta\tb", 'Q12\tCW\t\t"heroes']
    rows += ['Q13\tCW\t\t12"']
    assert read_gazetteer([write(name, "\n".join(rows))]) == {
        "CW": ["a b", '"heroes', '12"'],
        "LOC": ["rome"],
        "PER": [f"ann {n}" for n in range(9)],
    }
    assert "left out: 2, the first at line 10" in caplog.text


@pytest.mark.parametrize("text", ["", "name\ttype\n", "{}"])
def test_an_empty_gazetteer_matches_nothing(write, text):
    names = read_gazetteer([write("g.json" if text == "{}" else "g.tsv", text)])
    assert (names, Matcher(names, TextRule()).find(["a"], "all")) == ({}, [])


def test_a_digest_covers_the_encoding_and_the_names_of_lists(write):
    file = write("a/PER.txt", "ann\n")
    assert InputFile.at(file, "UTF8").digest == file_digest(file)
    given = [(file, "utf-8"), (file, "cp1252"), (file.parent, "utf-8")]
    given.append((write("b/LOC.txt", "ann\n").parent, "utf-8"))
    assert len({InputFile.at(*own).digest for own in given}) == 4
    assert (
        InputFile.at(write("c/PER.txt", "ann\n").parent).digest == InputFile.at(file.parent).digest
    )


NAME = st.text("ab é,;|\"'\n", min_size=1, max_size=6).map(lambda text: f"x{text}")


@given(
    rows=st.lists(st.tuples(NAME, st.sampled_from("XY"), NAME), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_csv_and_json_write_reads_back(tmp_path_factory, rows, delimiter, quoting):
    table, expected = io.StringIO(), {}
    csv.writer(table, delimiter=delimiter, quoting=quoting).writerows(
        [("name", "type", "note"), *rows]
    )
    for name, type_, _ in rows:
        expected.setdefault(type_, []).append(name)
    path = tmp_path_factory.getbasetemp() / "written.txt"
    for text in (table.getvalue(), json.dumps(expected)):
        path.write_bytes(text.encode())
        found = {type_: [*map(str.split, own)] for type_, own in read_gazetteer([path]).items()}
        assert found == {type_: [*map(str.split, own)] for type_, own in expected.items()}


def test_several_files_merge_and_quotes_are_text(write):
    first = write("a.tsv", 'name\ttype\n"heroes\tCW\nnan\tPER\n')
    second = write("b.tsv", 'name\ttype\n"weird" al\tPER\n')
    assert read_gazetteer([first, second]) == {"CW": ['"heroes'], "PER": ["nan", '"weird" al']}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ann\nrome\n", "For a plain list, give the folder"),
        ("name\ttype\nann\tPER\nrome\n", "line 3: 'rome': a row needs a name and a type"),
        ("name,type\nann, jr,PER\n", "line 2: .* more cells"),
        ("ann,PER\nbo,PER\nann, jr,PER\n", "line 3: .* more cells"),
        ('name,type\n"ann,PER\nbo,PER\n', "line 2: .* a row needs a name and a type"),
        ('{"ann": "PER", "bo": "PER"}', "is not a name with a type"),
        ('{"ann": ["PER"], "rome": ["LOC"]}', "maps names to types"),
        ('{"PER": ["ann"\n"bo"]}', "line 2: this is not JSON"),
        pytest.param(json.dumps({"X": ["a" * 1_001]}), "limit of 1,000 characters", id="long"),
    ],
)
def test_a_broken_table(write, text, message):
    with pytest.raises(InputError, match=message):
        read_gazetteer([write("g.txt", text)])


def outcome_of(path):
    try:
        return read_gazetteer([path])
    except InputError as error:
        return str(error)


CELLS = st.sampled_from(["a", " b ", "X", "X", "x", "", ";", "name", "Type", '"a, b"', "a" * 1_001])
ROWS = st.lists(CELLS, min_size=2, max_size=3) | st.tuples(CELLS, st.just("X"))


@given(rows=st.lists(ROWS, max_size=6), delimiter=st.sampled_from("\t,"))
def test_a_row_reads_alike_whether_or_not_its_type_is_new(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "rows.txt"
    path.write_text("\n".join(map(delimiter.join, [("name", "type"), ("first", "X"), *rows])))
    together = outcome_of(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", 1)  # So that each row is checked in full.
        assert outcome_of(path) == together


@given(
    st.lists(st.text("aΣ_1 \n\0\u00a0?.'\u2019e\u0301\u00adİß東ก\u0e34") | st.text()),
    st.builds(TextRule, st.booleans(), st.sampled_from([1, 2]), st.booleans()),
)
def test_names_are_spelt_together_as_they_are_alone(names, rule):
    for vocabulary in (None, names[::2]):
        speller = codes.Codes(rule, vocabulary)
        together, unknown = speller.of_names(names), speller.of_word("")
        alone = filter(None, map(speller.of_word, names))
        assert together == [code for code in alone if unknown not in code]


def test_more_atoms_than_an_alphabet_has_letters():
    words = [f"w{number}" for number in range(3 * codes.ALPHABET)]
    matcher = Matcher({"X": [*words[::2], "unused"], "Y": words[::3]}, TextRule())
    steps = {"X": 2, "Y": 3}
    expected = [Span(at, at + 1, t) for at in range(len(words)) for t in "XY" if not at % steps[t]]
    assert matcher.find(words, "all") == expected


def matrices(matcher, sentences):
    found = [(len(words), matcher.find(words, "all")) for words in sentences]
    return match_matrices(found, matcher.types).tolist()


def test_table_3_of_the_paper():
    names = {"PROD": ["Apple iPhone", "iPhone 12"], "CORP": ["Apple"]}
    matcher = Matcher(names, TextRule())
    assert tag_set(matcher.types) == ["O", "B-PROD", "I-PROD", "B-CORP", "I-CORP"]
    words = ["How", "much", "is", "Apple", "iPhone", "12"]
    assert matrices(matcher, [words]) == [
        [1, 0, 0, 0, 0],
        [1, 0, 0, 0, 0],
        [1, 0, 0, 0, 0],
        [0, 1, 0, 1, 0],
        [0, 1, 1, 0, 0],
        [0, 0, 1, 0, 0],
    ]


def brute_force(names, words, overlaps):
    found = {
        Span(start, end, type_)
        for start in range(len(words))
        for end in range(start + 1, len(words) + 1)
        for type_ in names
        if " ".join(words[start:end]) in names[type_]
    }

    def clash(a, b):
        are_rivals = overlaps == "longest" or (overlaps == "longest-per-type" and a.type == b.type)
        return are_rivals and a[:2] != b[:2] and a.start < b.end and b.start < a.end

    kept = []
    while found:
        kept.append(winner := max(found, key=lambda span: (span.end - span.start, -span.start)))
        found = {span for span in found - {winner} if not clash(span, winner)}
    return sorted(kept)


WORDS = st.sampled_from(["a", "b", "ab", "ba"])
NAMES = st.lists(st.lists(WORDS, min_size=1, max_size=3).map(" ".join), max_size=8)


@pytest.mark.parametrize("overlaps", ["all", "longest-per-type", "longest"])
@given(names=st.fixed_dictionaries({"X": NAMES, "Y": NAMES}), words=st.lists(WORDS, max_size=12))
def test_the_matcher_equals_brute_force(overlaps, names, words):
    expected = brute_force(names, words, overlaps)
    assert Matcher(names, TextRule()).find(words, overlaps) == expected
    assert Matcher(names, TextRule(), vocabulary=words).find(words, overlaps) == expected


@given(
    names=st.fixed_dictionaries({"X": NAMES, "Y": NAMES}),
    sentences=st.lists(st.lists(WORDS, max_size=6), max_size=4),
)
def test_matrices_spell_the_matches(names, sentences):
    expected = []
    for words in sentences:
        found = brute_force(names, words, "all")
        for at in range(len(words)):
            tags = {f"{'BI'[at > start]}-{of}" for start, end, of in found if start <= at < end}
            expected.append([tag in (tags or {"O"}) for tag in tag_set([*names])])
    assert matrices(Matcher(names, TextRule()), sentences) == expected


def test_names_match_however_the_text_was_cut_but_only_as_whole_words():
    matcher = Matcher({"X": ["AT&T", "Cafe\u0301"]}, TextRule())
    assert matcher.find(["at", "&", "t", "at&t"], "all") == [Span(0, 3, "X"), Span(3, 4, "X")]
    assert matcher.find(["CAFÉ", "café-bar", "at&t's"], "all") == [Span(0, 1, "X")]
    assert Matcher({"X": ["Rome"]}, TextRule(lowercase=False)).find(["rome"], "all") == []


@pytest.mark.parametrize("listed", ["Beyonc\u00e9", "Beyonce\u0301"])
@pytest.mark.parametrize("typed", ["beyonc\u00e9", "beyonce\u0301"])
def test_names_from_a_file_match_raw_text_and_corpus_words(write, listed, typed):
    file = write("g.csv", f"name,type\nAT&T,CORP\nDr. No,CW\n{listed},PER\n")
    matcher = Matcher(read_gazetteer([file]), TextRule())
    tokens = tokenise(text := f"dr.no, at&t's {typed}!")
    found = [text[slice(*tokens.characters(a, b))] for a, b, _ in matcher.find(tokens.words, "all")]
    assert found == ["dr.no", "at&t", typed]
    words = ["Dr.", "No", "AT&T", typed]
    assert matcher.find(words, "all") == [(0, 2, "CW"), (2, 3, "CORP"), (3, 4, "PER")]
