import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemnet.core.errors import InputError
from gemnet.data.conll import read_conll, write_conll
from gemnet.data.formats import read_packed
from gemnet.data.sentence import Sentence, Span

CLEAN = "new B-LOC\nyork I-LOC\nrain O\n\nann B-PER\n"
EXPECTED = [
    Sentence(("new", "york", "rain"), (Span(0, 2, "LOC"),)),
    Sentence(("ann",), (Span(0, 1, "PER"),)),
]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", " _ _ "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n"),
        CLEAN.replace("\n\n", "\n \t\n\n\n"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "-DOCSTART- -X- O O\n\n" + CLEAN,
        "# id 7\n" + CLEAN,
        CLEAN.replace("B-", "I-"),
        CLEAN.replace("B-", "b-").replace(" O", " o"),
        CLEAN.replace("I-LOC", "E-LOC").replace("B-PER", "S-PER"),
        CLEAN.replace("I-LOC", "L-LOC").replace("B-PER", "U-PER"),
        "B-LOC new\nI-LOC york\nO rain\n\nB-PER ann\n",
        "1 new B-LOC\n2 york I-LOC\n3 rain O\n\n1 ann B-PER\n",
        "0\tnew\tJJ\tB-LOC\n1\tyork\tNN\tI-LOC\n2\train\tNN\tO\n\n0\tann\tNN\tB-PER\n",
        CLEAN.replace(" ", " NN\t"),
        re.sub(r"(\S+) (\S+)", r'"\1"\t"\2"', CLEAN),
        CLEAN.replace(" ", ","),
        "Our queries;\n;\nWord;Tag\n" + CLEAN.replace(" ", ";").replace("\n\n", "\n;\n"),
        "token\tlabel\n" + CLEAN.replace(" ", "\t"),
        "pos,word,tag,note\nJJ,new,B-LOC,sure\nNN,york,I-LOC,\nNN,rain,O,\n,,,\nNN,ann,B-PER,\n",
        CLEAN.replace("\n", "\r"),
    ],
)
def test_every_usual_form_gives_the_same_sentences(write, text):
    assert read_conll(write("a.txt", text)) == EXPECTED


def test_compressed(write):
    assert read_conll(write("a.txt.gz", gzip.compress(CLEAN.encode()))) == EXPECTED


def test_hashes_and_odd_spaces_are_words_and_only_headers_are_comments(write):
    text = "# id 1\tdomain=web\n# _ _ O\n#tag _ _ B-creative-work\na\u00a0b _ _ O\n"
    expected = Sentence(("#", "#tag", "a\u00a0b"), (Span(1, 2, "creative-work"),), "web")
    assert read_conll(write("a.txt", text)) == [expected]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('1 O\n2 O\n" O\n, O\n', ("1", "2", '"', ",")),
        ('""""\tO\nnew york\tO\n"\tO\n', ('"', "new york", '"')),
        ('",",O\n"""",O\na b,O\n', (",", '"', "a b")),
        ("1 _ _ O\n", ("1",)),
        ("1 1,000 O\n2 , O\n3 a O\n", ("1,000", ",", "a")),
        ('"\t"\tO\na\tDT\tO\n', ('"', "a")),
    ],
)
def test_words_that_look_like_layout(write, text, words):
    assert read_conll(write("a.txt", text)) == [Sentence(words, ())]


def test_written_predictions_read_back(tmp_path):
    predicted = [[Span(0, 1, "PER"), Span(1, 3, "PER")], []]
    write_conll(tmp_path / "p.txt", EXPECTED, predicted)
    assert [list(s.spans) for s in read_conll(tmp_path / "p.txt")] == predicted


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a O\nb\n", r"line 2: 'b': a row needs a word and a tag"),
        ("a O\n,\nb O\n", r"line 2: ',': a row needs a word and a tag"),
        ("a B-X\nb PER\n", r"line 2: .*'PER' is not a tag like 'B-X' above"),
        ("a O\nb O c O\n", r"line 2: .*4 columns, but other rows have 2"),
        ("a O\ncaf\xe9 O\n".encode("latin-1"), "line 2: this is not UTF-8"),
        ("a O\n".encode("utf-16"), "line 1: this is not UTF-8"),
        ("\n\n", "holds no sentence"),
        ("a O\nb PER\nc B-X\n", "line 3: .*'B-X' has a prefix, but 'PER' above has none"),
        ("a O\n" * 5_001, "limit of 5,000 words"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_named_with_its_line(write, content, message):
    with pytest.raises(InputError, match=rf"a\.txt.*{message}"):
        read_conll(write("a.txt", content))


def test_a_truncated_archive_is_an_error(write):
    with pytest.raises(InputError, match="cannot be read"):
        read_conll(write("a.gz", gzip.compress(CLEAN.encode() * 50)[:-12]))


@pytest.mark.parametrize(
    ("tags", "found"),
    [
        ("B-X O I-X I-Y", {"ill_formed_tags": (2, "line 3")}),
        ("S-X O E-X", {"ill_formed_tags": (1, "line 3")}),
        ("I-X B-X O I-Y", {}),
    ],
    ids=["IOB2", "BIOES", "IOB1"],
)
def test_stray_tags_are_counted_unless_the_scheme_is_iob1(write, tags, found):
    assert (
        read_packed(write("a.txt", "".join(f"w {tag}\n" for tag in tags.split()))).faults == found
    )


WORDS = st.sampled_from(["a", "#", "#tag", "O", "B-X", ",", ";", '"', "1", "2", "a\u00a0b", "é"])
PARTS = st.tuples(st.lists(WORDS, min_size=1, max_size=3), st.sampled_from([None, "X", "a-b"]))


@given(
    sentences=st.lists(st.lists(PARTS, min_size=1, max_size=4), min_size=1, max_size=3).filter(
        lambda own: not all(word in "12" for parts in own for words, _ in parts for word in words)
    ),
    prefixes=st.sampled_from(["BIIB", "BIES", "BILU"]),
    between=st.sampled_from([" ", "\t", " _ _ "]),
    end=st.sampled_from(["\n", "\r\n", " \n"]),
)
def test_any_scheme_and_layout_reads_back(tmp_path_factory, sentences, prefixes, between, end):
    (begin, inside, last, unit), expected, lines = prefixes, [], []
    for parts in sentences:
        words, spans = [], []
        for own, type_ in parts:
            marks = begin + inside * (len(own) - 2) + last if len(own) > 1 else unit
            tags = [f"{mark}-{type_}" if type_ else "O" for mark in marks]
            lines += [word + between + tag for word, tag in zip(own, tags, strict=True)]
            spans += [Span(len(words), len(words) + len(own), type_)] * bool(type_)
            words += own
        lines.append("")
        expected.append(Sentence(tuple(words), tuple(spans)))
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_bytes(end.join(lines).encode())
    assert read_conll(path) == expected
