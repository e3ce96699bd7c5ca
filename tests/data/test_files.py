import io
import lzma
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemnet.core.errors import InputError
from gemnet.data import files
from gemnet.data.files import Encodings, read_lines


@given(
    text=st.text("aé😀 \n\r\u2028\x85", max_size=12),
    size=st.integers(1, 7),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_reading_in_blocks_gives_the_lines_that_python_does(tmp_path_factory, text, size, encoding):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes(text.encode(encoding))
    with path.open(encoding=encoding) as file, pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", size)
        expected = [line.removesuffix("\n") for line in file]
        assert list(read_lines(path, encoding.removesuffix("-sig"))) == [*enumerate(expected, 1)]


def test_a_wrong_encoding_names_the_line_and_the_option(write):
    path = write("a.txt.xz", lzma.compress("a\r\ncafé\n".encode("cp1252")))
    with pytest.raises(InputError, match=r"line 2: this is not UTF-8 .*--encoding"):
        list(read_lines(path))
    assert list(read_lines(path, "cp1252")) == [(1, "a"), (2, "café")]


def test_an_endless_line_is_refused_at_the_limit():
    with pytest.raises(InputError, match="f, line 2: passes the limit of 20,000,000"):
        list(files.lines_in(chain_of("a\n", "a" * 2**16), "f"))


def chain_of(first, repeated):
    yield first
    while True:
        yield repeated


def test_a_workbook_is_named_as_one(write):
    with pytest.raises(InputError, match="Save the sheet as CSV"):
        list(read_lines(write("names.xlsx", b"PK\3\4")))


def test_an_encoding_for_one_kind_wins_over_that_for_all():
    assert Encodings.parse(None) == Encodings("utf-8", "utf-8", "utf-8")
    parsed = Encodings.parse(["Data=UTF8", "windows-1252"])
    assert parsed == Encodings("utf-8", "cp1252", "cp1252", "cp1252")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["ansi-ish"], "is not a text encoding"),
        (["base64"], "is not a text encoding"),
        (["idna"], "is not a text encoding"),
        (["data="], "is not a text encoding"),
        (["gazeteer=cp1252"], "Did you mean 'gazetteer'"),
        (["cp1252", "utf-16"], "both cp1252 and utf-16"),
    ],
)
def test_a_bad_encoding_option(options, message):
    with pytest.raises(InputError, match=message):
        Encodings.parse(options)


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_a_zip_is_its_one_file_whatever_notes_and_litter_lie_beside_it(write):
    beside = {"in/": "", "readme.txt": "x", "__MACOSX/in/._a.csv": "x"}
    path = write("a.zip", zipped(beside | {"in/a.CSV": "a\r\nb"}))
    assert (list(read_lines(path)), files.suffix_of(path)) == ([(1, "a"), (2, "b")], ".csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.txt": "a", "b.txt": "b"}), "holds 2 files, not one: 'a.txt, b.txt'"),
        (zipped({"a.xlsx": "a"}), "Save the sheet as CSV"),
        (zipped({"a.txt": "a"})[:-30], "cannot be read"),
        (zipped({"é.txt": "a"}).replace("é".encode(), b"\xff\xff"), "cannot be read"),
    ],
    ids=range(4),
)
def test_a_zip_that_is_not_one_text(write, content, message):
    with pytest.raises(InputError, match=message):
        list(read_lines(write("a.zip", content)))
