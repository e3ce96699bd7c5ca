import bz2
import gzip
import logging
import lzma
import random
import sys
from contextlib import nullcontext

import pytest
from extensions.builders.dumps import item, page, redirect, wikidata, wikipedia
from support import started, wait_for

from gemnet.core.errors import InputError
from gemnet.extensions.builders import bzip, shards, work
from gemnet.extensions.builders.classes import PACKAGED, read_classes
from gemnet.extensions.builders.wikidata import build_gazetteer
from gemnet.extensions.builders.wikipedia import build_corpus
from gemnet.extensions.builders.work import DumpJob

CLASSES = read_classes(PACKAGED)
RANDOM = random.Random(1)
PEOPLE = [item(100 + at, f"Ada {at}", [77], noise=RANDOM.randbytes(99).hex()) for at in range(900)]
DUMP = wikidata(*PEOPLE[:400], "{damaged", *PEOPLE[400:], item(77, below=[5]))
ROWS = "name\ttype\tid\ttitle\tpopularity\n"
ROWS += "".join(f"Ada {at}\tPER\tQ{100 + at}\t\t0\n" for at in range(900))


def streams(text, size=70_001):
    parts = [text[at : at + size] for at in range(0, len(text), size)]
    return b"".join(bz2.compress(part) + bz2.compress(b"") for part in parts)


FORMS = {
    "dump.json": DUMP,
    "windows.json": b"\xef\xbb\xbf" + DUMP.replace(b"\n", b"\r\n"),
    "lines.json": DUMP[2:-2].replace(b",\n", b"\n"),
    "dump.json.gz": gzip.compress(DUMP, 1),
    "dump.json.xz": lzma.compress(DUMP, preset=0),
    "blocks.json.bz2": bz2.compress(DUMP, 1),
    "streams.json.BZ2": streams(DUMP),
}


class Shards:
    """Small shards, read in this process, until the one numbered `stop`."""

    def __init__(self):
        self.count, self.stop = 0, None

    def reads(self, dump, reader, cut):
        for shard in cut:
            if self.count == self.stop:
                raise KeyboardInterrupt
            self.count += 1
            yield shard, shards.read_shard(dump, reader, shard)


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 9_973)
    monkeypatch.setattr(work, "using_ray", nullcontext)
    monkeypatch.setattr(work, "_read_on_ray", (local := Shards()).reads)
    monkeypatch.setattr(work, "_read_here", local.reads)  # Python may buffer the whole small file.
    return local


def test_bzip2_blocks_are_found_at_every_bit_and_give_what_the_library_gives():
    text = random.Random(2).randbytes(1_300_000).hex().encode()
    data = bz2.compress(text, 1) + bz2.compress(b"") + bz2.compress(b"x")
    starts = bzip.block_starts(data)
    assert {start % 8 for start in starts} == set(range(8))
    assert b"".join(bzip.decompress_blocks(data, 32, 8 * len(data))) == text + b"x"


def test_the_mark_of_a_block_is_not_believed_in_other_data():
    noise = random.Random(3)
    assert not bzip.block_starts(b"".join(b"1AY&SY" + noise.randbytes(8200) for _ in range(300)))


@pytest.mark.parametrize("name", FORMS)
def test_an_interrupted_build_goes_on_and_gives_the_same_file(write, tmp_path, small, name):
    job = DumpJob(write(name, FORMS[name]), tmp_path / "whole.tsv")
    whole, total = build_gazetteer(job, CLASSES), small.count
    assert job.save.read_text() == ROWS and whole[0]["damaged"] == 1
    job, small.count = DumpJob(job.dump, tmp_path / "resumed.tsv"), 0
    for small.stop in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            build_gazetteer(job, CLASSES)
        assert not job.save.exists()
    small.stop = None
    assert build_gazetteer(job, CLASSES) == whole and job.save.read_text() == ROWS
    assert small.count <= total and not list(tmp_path.glob("*.work"))


@pytest.mark.parametrize("size", [5, 64, 1000])
def test_a_shard_may_end_anywhere_in_a_page(write, tmp_path, small, monkeypatch, size):
    pages = [page(f"A{at}", f"It is {at} km² in [[Vell]].") for at in range(12)]
    dump = write("dump.xml", wikipedia(*pages, redirect("Vell", "Port Vell")))
    names = [write("names.tsv", "name\ttype\nPort Vell\tLOC\n")]
    whole = build_corpus(DumpJob(dump, tmp_path / "whole"), names)
    monkeypatch.setattr(shards, "SHARD_BYTES", size)
    assert build_corpus(DumpJob(dump, tmp_path / "cut"), names) == whole
    assert sum(whole["splits"].values()) == 12 and small.count > 1
    for path in (tmp_path / "whole").iterdir():
        assert path.read_bytes() == (tmp_path / "cut" / path.name).read_bytes()


def test_a_dump_in_parts_gives_what_it_gives_whole(run, write, tmp_path, small, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 700)
    pages = [page(f"A{at}", f"It is {at} km² in [[Vell]].") for at in range(12)]
    last, names = redirect("Vell", "Port Vell"), write("names.tsv", "name\ttype\nPort Vell\tLOC\n")
    build_corpus(DumpJob(write("dump.xml", wikipedia(*pages, last)), tmp_path / "whole"), [names])
    first = write("a1.xml", wikipedia(*pages[:7]))
    second = write("a2.xml.gz", gzip.compress(wikipedia(*pages[7:], last)))
    for stop in (1, 2):  # In each of the two parts.
        small.stop = small.count + stop
        with pytest.raises(KeyboardInterrupt):
            build_corpus(DumpJob(first, tmp_path / "parts", further_parts=(second,)), [names])
    small.stop, command = None, ("corpus", "wikipedia", "--gazetteer", names)
    assert run(*command, second, first, first, "--save", "parts")[0] == 0
    for path in (tmp_path / "whole").iterdir():
        assert path.read_bytes() == (tmp_path / "parts" / path.name).read_bytes()
    other = write("b.xml", wikipedia(last).replace(b"Datei", b"Fichier"))
    assert "are from different wikis" in run(*command, first, other, "--save", "mixed")[2]


def test_work_on_another_dump_or_language_is_not_used(write, tmp_path, small, caplog):
    caplog.set_level(logging.INFO)
    job, small.stop = DumpJob(write("dump.json", DUMP), tmp_path / "names.tsv"), 20
    with pytest.raises(KeyboardInterrupt):
        build_gazetteer(job, CLASSES)
    small.stop = None
    with pytest.raises(InputError, match="no name in the language: 901"):
        build_gazetteer(job, CLASSES, "de")
    write("dump.json", DUMP.replace(b"Ada", b"Bea"))
    build_gazetteer(job, CLASSES)
    assert job.save.read_text() == ROWS.replace("Ada", "Bea") and "is not used" in caplog.text


def test_kept_work_serves_other_classes(write, tmp_path, small):
    job = DumpJob(write("dump.json", DUMP), tmp_path / "names.tsv", keep_work=True)
    build_gazetteer(job, CLASSES)
    job.save.unlink()
    small.stop = small.count
    build_gazetteer(job, read_classes(write("own.yaml", "format: 1\ntypes: {POET: [Q77]}")))
    assert job.save.read_text() == ROWS.replace("PER", "POET")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((name, content[: len(content) * 9 // 10]) for name, content in FORMS.items()),
        ("line.json", DUMP.removesuffix(b"]\n")),
        ("bracket.json", DUMP[: DUMP.rindex(b"}]") + 2]),
        ("stream.json.bz2", streams(DUMP[:140_002])),
        ("page.xml", wikipedia(page("A", "a")).removesuffix(b"</mediawiki>\n")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_truncated_dump_is_an_error(write, tmp_path, small, name, content):
    job = DumpJob(write(name, content), tmp_path / "out")
    with pytest.raises(InputError, match="truncated"):
        build_corpus(job, []) if name.endswith("xml") else build_gazetteer(job, CLASSES)
    assert list(tmp_path.iterdir()) == [job.dump]


@pytest.mark.parametrize("name", ["dump.json.gz", "blocks.json.bz2", "streams.json.BZ2"])
def test_a_changed_bit_in_a_compressed_dump_is_an_error(write, tmp_path, small, name):
    marks = [start // 8 + 2 for start in bzip.block_starts(FORMS[name])]
    for at in [len(FORMS[name]) // 2, *marks]:
        content = bytearray(FORMS[name])
        content[at] ^= 4
        with pytest.raises(InputError, match="cannot be read"):
            build_gazetteer(DumpJob(write(name, bytes(content)), tmp_path / "names.tsv"), CLASSES)


def test_an_endless_record_is_refused(write, tmp_path, small, monkeypatch):
    monkeypatch.setattr(shards, "MAX_RECORD_BYTES", 50_000)
    job = DumpJob(write("dump.json", DUMP.replace(b",\n", b",")), tmp_path / "names.tsv")
    with pytest.raises(InputError, match="a record passes the limit"):
        build_gazetteer(job, CLASSES)


@pytest.mark.slow
def test_a_build_on_ray_goes_on_after_kill_9(run, write, tmp_path):
    dump, save, log = write("dump.bz2", streams(DUMP, 3001)), tmp_path / "a.tsv", tmp_path / "log"
    # The first report of progress after 300 records never returns.
    script = """
import time
from gemnet.extensions.builders import shards, work
from gemnet.cli import main
shards.SHARD_BYTES, work.PROGRESS_SECONDS, show = 2000, 0, work._Progress.show
def stall(self, offset, records):
    show(self, offset, records)
    if records > 300:
        print("Stalled", flush=True)
        time.sleep(600)
work._Progress.show = stall
main()
"""
    words = ["gazetteer", "build", str(dump), "--save", str(save)]
    with started([sys.executable, "-c", script, *words], log) as process:
        wait_for(lambda: "Stalled" in log.read_text(), process)
        assert any("raylet" in child.name() for child in process.children())
        status, _, messages = run(*words)
        assert status == 2 and "another command is building it" in messages
    assert "% of the dump" in log.read_text() and not save.exists()
    status, _, messages = run(*words)
    assert status == 0 and "Resuming after 3" in messages
    assert save.read_text() == ROWS and set(tmp_path.iterdir()) == {dump, save, log}
