import bz2

import pytest

from gemnet.core.errors import InputError
from gemnet.data.vectors import read_vectors


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_glove_and_word2vec(write, header):
    path = write("v.txt", header + "The 1 2\na\u00a0b 3.5 -4 \nthe 9 9\n")
    vectors = read_vectors(path, {"the", "a\u00a0b"}, lowercase=True)
    assert vectors.table(["a\u00a0b", "the", "new"]).tolist() == [[3.5, -4], [1, 2], [0, 0]]


@pytest.mark.parametrize("row", ["b 1", "b 1 x", "b nan 1", "b 0.5 1 2"])
def test_a_broken_row(write, row):
    with pytest.raises(InputError, match=r"v\.txt, line 2: .* is not a word and 2 numbers"):
        read_vectors(write("v.txt", f"a 1 2\n{row}\n"), {"b"}, lowercase=True)


def test_every_word_can_be_kept_from_a_compressed_file_in_another_encoding(write):
    path = write("v.vec.bz2", bz2.compress("2 2\r\nCafé 1 2\r\n. . . 3 4\r\n".encode("cp1252")))
    vectors = read_vectors(path, None, lowercase=True, encoding="cp1252")
    assert {word: [*row] for word, row in vectors.of_word.items()} == {
        "café": [1, 2],
        ". . .": [3, 4],
    }
