from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from gemnet.data.conll import read_conll
from gemnet.data.joining import Joiner, Joining
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence
from gemnet.data.text import tokenise

CORPUS = (
    "x-men hip-hop e-mail 1,000 2,500 7,100 o'neil o'hara d'arc a&b , . paris paris paris paris"
)
CORPUS += " Inc. 's paris," * 3 + "".join(f" @user{number}" for number in range(30))


def cut(text, joining):
    tokens = tokenise(text)
    return tuple("".join(tokens.words[a:b]) for a, b in pairwise(Joiner(joining).borders(tokens)))


def learned(words):
    joining = Joining.of(Packed.of([Sentence(("a", *words), ())]))
    return joining.model_copy(update={"punctuation": None})


def test_raw_text_is_cut_as_the_corpus_was():
    text = "Spider-Man's 9,999 o'shea,paris, at&t INC. inc.com (@ann) - a"
    expected = "Spider-Man 's 9,999 o'shea , paris , at & t INC. inc . com ( @ann ) - a"
    assert cut(text, learned(CORPUS.split())) == tuple(expected.split())


@given(st.text("ab1 -'.,@s\u0301", max_size=30))
def test_joining_loses_nothing_and_a_corpus_of_raw_text_teaches_none(text):
    words = cut(text, learned(CORPUS.split()))
    assert "".join(words) == "".join(text.split()) and all(word in text for word in words)
    assert learned(tokenise(text).words * 3) == Joining()


def test_most_real_sentences_get_their_own_words_back(real_data):
    train, dev = (
        read_conll(real_data / f"multiconer-en/en_{s}.conll.gz") for s in ("train", "dev")
    )
    same = [
        sum(cut(" ".join(sentence.words), joining) == sentence.words for sentence in dev) / len(dev)
        for joining in (Joining(), Joining.of(Packed.of(train)))
    ]
    assert same[0] < 0.85 and same[1] > 0.93
