import io
import tarfile

import pytest

from gemnet.core.storage import unpack_flat


def packed(name, kind=tarfile.REGTYPE):
    member, file = tarfile.TarInfo(name), io.BytesIO()
    member.type, member.size, member.linkname = kind, 2, "other"
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(b"ab"))
    file.seek(0)
    return file


def test_a_folder_is_unpacked_without_the_filter_that_python_3_11_2_lacks(tmp_path, monkeypatch):
    monkeypatch.delattr(tarfile.TarFile, "extractall")
    unpack_flat(packed("a.npy"), tmp_path)
    assert (tmp_path / "a.npy").read_bytes() == b"ab"


@pytest.mark.parametrize("member", [("../a",), ("b/a",), ("..",), ("a", tarfile.SYMTYPE)])
def test_nothing_but_a_plain_file_is_written(tmp_path, member):
    (folder := tmp_path / "in").mkdir()
    with pytest.raises(tarfile.TarError, match="not a file of a flat folder"):
        unpack_flat(packed(*member), folder)
    assert list(tmp_path.rglob("*")) == [folder]
