"""Reading spaCy's binary corpora, `.spacy`. It needs spaCy, which knows their built-in words."""

import zlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from gemnet.core.errors import InputError, first_line
from gemnet.data.files import open_bytes
from gemnet.data.formats.fields import exact_mark
from gemnet.data.records import Record
from gemnet.data.source import Source

MAX_DOCBIN_BYTES = 2**30


def read_docbin(source: Source) -> Iterator[Record]:
    """Yield a record for each document, or for each of its sentences if it marks them."""
    assert source.path
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise InputError(
            f"{source.name}: is a spaCy DocBin. To read it, pip install 'gemnet-ner[spacy]'."
        ) from None
    packed = _within_limit(source.path)
    try:
        for number, doc in enumerate(DocBin().from_bytes(packed).get_docs(Vocab()), start=1):
            for fields in _sentences(doc):
                yield Record(fields, number, f"document {number}")
    except Exception as error:  # spaCy raises many kinds of error for a damaged file.
        raise InputError(
            f"{source.name}: cannot be read as a spaCy DocBin ({first_line(error)}). "
            "Write it with DocBin.to_disk."
        ) from None


def _within_limit(path: Path) -> bytes:
    """Read the file, and refuse it if it unpacks past the limit. spaCy would not check."""
    unpacker, blocks, size = zlib.decompressobj(), [], 0
    with open_bytes(path) as file:
        while not unpacker.eof and (block := file.read(2**14)):
            blocks.append(block)
            if (size := size + max(len(block), len(unpacker.decompress(block)))) > MAX_DOCBIN_BYTES:
                raise InputError(f"{path}: unpacks to more than the limit of 1 GiB. Split it.")
    return b"".join(blocks)


def _sentences(doc: Any) -> Iterator[dict[str, Any]]:
    starts = [
        token.i for token in doc if not token.i or (token.is_sent_start and token.ent_iob != 1)
    ]
    entities = list(doc.ents)[::-1]
    for first, end in pairwise([*starts, len(doc)]):
        offset, marks = doc[first].idx, []
        while entities and entities[-1].start < end:
            own = entities.pop()
            marks.append(exact_mark(own.start_char - offset, own.end_char - offset, own.label_))
        is_labelled = marks or any(token.ent_iob for token in doc[first:end])
        yield {"text": doc[first:end].text, "spans": marks if is_labelled else None}
