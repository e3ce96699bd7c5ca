"""The benchmarks' native formats. The sentences are invented."""

import pytest

from gemnet.core.errors import InputError
from gemnet.data.reading import read_corpus, read_target
from gemnet.data.sentence import Sentence, Span

ROWS = [("Mira", "(PERSON*"), ("Tol", "*)"), ("saw", "*"), ("Velmar", "(GPE)"), ("#", "*")]
SENTENCE = Sentence(
    ("Mira", "Tol", "saw", "Velmar", "#"), (Span(0, 2, "PERSON"), Span(3, 4, "GPE"))
)


def document(rows=ROWS, name="nw/wsj/00/wsj_0001", predicates=1):
    lines = [
        f"{name}   0  {at}  {word:>8} NNP (S* - - - Ann {tag} {'(ARG0*) ' * predicates}(7)"
        for at, (word, tag) in enumerate(rows)
    ]
    return "\n".join([f"#begin document ({name}); part 000", *lines, "", "#end document", ""])


def test_the_tree_of_conll_2012_gives_its_english_labelled_sentences(write, tmp_path):
    for split in ("train", "development", "test"):
        english = f"v4/{split}/data/english/annotations"
        write(f"{english}/nw/wsj_0001.v4_gold_conll", document() + document(predicates=3))
        write(f"{english}/nw/wsj_0001.v4_gold_skel", document([("[WORD]", "*")]))
        write(f"{english}/nw/wsj_0001.v4_auto_conll", document())
        write(f"{english}/pt/nt_4001.v4_gold_conll", document([("Amen", "*")], "pt/nt/40/nt_4001"))
        write(f"v4/{split}/data/chinese/annotations/a.v4_gold_conll", document([("你", "*")]))
    write("v4/training notes/readme.txt", "not a split")
    corpus = read_corpus(tmp_path / "v4")
    for split in (corpus.train, corpus.dev, corpus.test):
        assert list(split.sentences) == [SENTENCE] * 2


def test_documents_joined_in_one_file_are_read_too(write):
    joined = write("onto.test.conll", "\ufeff\n" + (document() * 2).replace("\n", "\r\n"))
    assert list(read_target(joined).test.sentences) == [SENTENCE] * 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "*"), ("b", "B-PER")], r"line 3: .*11th column"),
        ([("a", "(ORG*"), ("b", "*")], r"line 3: .*ends inside a ORG"),
        ([("a", "*)")], r"line 2: .*was not opened"),
        ([("a", "(ORG*"), ("b", "(GPE)")], r"line 3: .*opens inside a ORG"),
        ([("[WORD]", "*")], r"line 2: .*skeleton2conll"),
    ],
)
def test_a_fault_is_told_with_its_line(write, rows, message):
    with pytest.raises(InputError, match=message):
        read_target(write("test.conll", document(rows)))


def test_conll_2003_is_read_with_its_own_file_names_and_iob1(write, tmp_path):
    text = "-DOCSTART- -X- O O\n\nTol NNP I-NP I-PER\nMira NNP I-NP B-PER\n. . O O\n\n"
    for name in ("eng.train", "eng.testa", "eng.testb"):
        write(f"conll03/{name}", text)
    corpus = read_corpus(tmp_path / "conll03")
    expected = Sentence(("Tol", "Mira", "."), (Span(0, 1, "PER"), Span(1, 2, "PER")))
    assert [list(s.sentences) for s in (corpus.train, corpus.dev, corpus.test)] == [[expected]] * 3
