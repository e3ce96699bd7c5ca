"""What tools and libraries export, as plain records: text and spans, or words and tags."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from gemnet.core.errors import excerpt, unknown
from gemnet.data.columns import Columns
from gemnet.data.files import whole
from gemnet.data.marks import exact_mark, marks_of
from gemnet.data.markup import of_markup, of_parts
from gemnet.data.parquet import features_beside, read_parquet, shards_in, with_names
from gemnet.data.records import (
    CHARACTER_SPAN_KEYS,
    JSON_SUFFIXES,
    TAG_KEYS,
    TEXT_KEYS,
    TOKEN_KEYS,
    JsonRecord,
    RecordError,
    as_word,
    in_lower_case,
    is_json,
    of_pair,
    placing,
    read_records,
    tags_of,
)
from gemnet.data.source import CorpusFile
from gemnet.data.splits import PARTITIONS

MAX_LITERAL_CHARACTERS = 1_000_000
"""Python's parser takes a few hundred bytes for each."""

MARKED_KEYS = ("annot_utt", "answer_annotation", "answer_from_anno", "sentence_annotation")
"""MASSIVE's, HWU64's two, and SLURP's."""
_JSON_PAIRS = re.compile(r'\s*+(?:\[\s*+){1,2}"(?:[^"\\]|\\.)*+"\s*+,\s*+\{')
_PYTHON_PAIRS = re.compile(r"""\s*+(?:\w++ *+= *+)?\[\s*+\(\s*+["']""")

_Fields = dict[str, Any]


def holds_json(source: CorpusFile) -> bool:
    start = source.start
    return source.suffix in JSON_SUFFIXES or is_json(start) or bool(_JSON_PAIRS.match(start))


def read_json(source: CorpusFile) -> Iterator[JsonRecord | None]:
    features = features_beside(source.path) if source.path else None
    for record in read_records(source.pieces, source.name):
        if record is None:
            yield None
            continue
        with placing(source.name, record.place):
            inner = _unwrapped(record.fields)
        if inner is None:
            fields = with_names(record.fields, features) if features else record.fields
            yield plain(source, fields, record.line, record.place)
        for number, fields in enumerate(inner or (), start=1):
            yield plain(source, fields, record.line, f"{record.place}, example {number}")


def _unwrapped(fields: _Fields) -> list[_Fields] | None:
    """The records within an object that is a whole data set. None if it is a record itself."""
    if isinstance(fields.get("text"), str) or "tokens" in fields:
        return None
    if "rasa_nlu_data" in fields:
        return [{"entities": [], **own} for own in _all(fields, "rasa_nlu_data", "common_examples")]
    if "classes" in fields and isinstance(pairs := fields.get("annotations"), list):
        return [of_pair(pair) for pair in pairs if pair]  # ner-annotator
    if "paragraphs" in fields:  # spaCy 2
        return [_of_spacy_2(own) for own in _all(fields, "paragraphs", "sentences")]
    if isinstance(intents := fields.get("intents"), dict):  # SNIPS's data sets
        return _all({"all": list(intents.values())}, "all", "utterances") or None
    lists = [value for value in fields.values() if isinstance(value, list) and value]
    if fields and len(lists) == len(fields) and all(_is_snips(own[0]) for own in lists):
        return _all({"all": [own for of_intent in lists for own in of_intent]}, "all")
    return None


def _all(fields: _Fields, *keys: str) -> list[_Fields]:
    """The objects below these keys, each of which holds one or a list of them."""
    found = [fields]
    for key in keys:
        values = [own.get(key) or [] for own in found]
        found = [own for value in values for own in (value if isinstance(value, list) else [value])]
        if wrong := [own for own in found if not isinstance(own, dict)]:
            raise RecordError(f"{excerpt(str(wrong[0]))} stands where an object should. Remove it")
    return found


def _of_spacy_2(sentence: _Fields) -> _Fields:
    tokens = _all(sentence, "tokens")
    words, tags = ([token.get(key, "-") for token in tokens] for key in ("orth", "ner"))
    return {"tokens": words} | ({} if "-" in tags else {"tags": tags})


def _is_snips(utterance: object) -> bool:
    parts = utterance.get("data") if isinstance(utterance, dict) else None
    return isinstance(parts, list) and all(
        isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts
    )


def _is_gliners(fields: _Fields) -> bool:
    """Beside its spans, a `label` lists the types to look for, and no tags."""
    spans = fields.get("ner")
    has_spans = isinstance(spans, list) and all(isinstance(span, list) for span in spans)
    is_tagged = tags_of(fields) and not has_spans
    return "tokenized_text" in fields and "spans" not in fields and not is_tagged


def _of_gliner(fields: _Fields) -> _Fields:
    """Its spans count words, and hold their last."""
    tokens, spans = fields["tokenized_text"], fields.get("ner")
    if not isinstance(tokens, list) or not isinstance(spans, list | None):
        raise RecordError("'tokenized_text' and 'ner' must be lists. Write them as GLiNER does")
    words = list(map(as_word, tokens))
    starts, marks = [0, *accumulate(len(word) + 1 for word in words)], []
    for span in spans or ():
        match span:
            case [int(first), int(last), type_] if 0 <= first <= last < len(words):
                marks.append(exact_mark(starts[first], starts[last + 1] - 1, type_))
            case _:
                raise RecordError(
                    f"{excerpt(str(span))} is no span of {len(words):,} words. "
                    'Write [FIRST, LAST, "TYPE"], and count words from 0'
                )
    return {"tokens": words, "text": " ".join(words), "spans": None if spans is None else marks}


def plain(source: CorpusFile, fields: _Fields, line: int, place: str) -> JsonRecord:
    with placing(source.name, place):
        fields = _chosen(in_lower_case(fields), source.columns)
        kept = {"id": fields.get("id"), "domain": fields.get("domain")}
        marked = [fields[key] for key in MARKED_KEYS if isinstance(fields.get(key), str)]
        if marked and not (tags_of(fields) or ("text" in fields and marks_of(fields))):
            if (partition := f"partition={fields.get('partition')}") in PARTITIONS:
                kept["domain"] = partition
            fields = kept | of_markup(marked[0])
        elif _is_gliners(fields):
            fields = kept | _of_gliner(fields)
        elif _is_snips(fields) and "text" not in fields:
            parts = ((p["text"], p.get("slot_name") or p.get("entity")) for p in fields["data"])
            fields = kept | of_parts(parts)
    return JsonRecord(fields, line, place)


def _chosen(fields: _Fields, columns: Columns) -> _Fields:
    """With the fields that `--columns` names in place of those that are usually read."""
    if columns.word is None and columns.tag is None:
        return fields

    def value_of(column: int | str) -> Any:
        for at, (key, value) in enumerate(fields.items(), start=1):
            if column in (at, key):
                return value
        raise RecordError(f"--columns: {unknown('field', str(column), fields)[:-1]}")

    chosen = dict(fields)
    task = in_lower_case(data) if isinstance(data := fields.get("data"), dict) else {}
    if columns.word in task:  # Label Studio's
        chosen["data"] = {"text": task[str(columns.word)]}
    elif columns.word is not None:
        chosen = _without(chosen, (*TEXT_KEYS, *TOKEN_KEYS)) | {"text": value_of(columns.word)}
    if columns.tag is not None:
        labels = value_of(columns.tag)
        chosen = _without(chosen, (*TAG_KEYS, *CHARACTER_SPAN_KEYS, *MARKED_KEYS))
        chosen[MARKED_KEYS[0] if isinstance(labels, str) else "ner"] = labels
    return chosen


def _without(fields: _Fields, keys: Iterable[str]) -> _Fields:
    return {key: fields[key] for key in fields if key not in keys}


def holds_python(source: CorpusFile) -> bool:
    return source.suffix == ".py" or bool(_PYTHON_PAIRS.match(source.start))


def read_python(source: CorpusFile) -> Iterator[JsonRecord]:
    """spaCy's training pairs, as its tutorials write them. Nothing in the file is run."""
    with placing(source.name, "as Python"):
        pairs = literal(whole(source.pieces, source.name, MAX_LITERAL_CHARACTERS))
    for number, pair in enumerate(pairs, start=1):
        with placing(source.name, place := f"pair {number}"):
            yield JsonRecord(of_pair(pair), number, place)


def literal(text: str) -> list[Any]:
    """One list, which may be given a name. Its tuples become lists."""
    try:
        with warnings.catch_warnings(action="ignore"):
            (statement,) = ast.parse(text.strip()).body
        value = json.loads(json.dumps(ast.literal_eval(statement.value)))  # type: ignore[attr-defined]
        if isinstance(value, list):
            return value
    except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError):
        pass
    raise RecordError(f"{excerpt(text)} is not one list of plain values. Write it as JSON")


def read_arrow(source: CorpusFile) -> Iterator[JsonRecord]:
    """Parquet or Arrow, or the folder of one split that `save_to_disk` wrote."""
    assert source.path
    files = shards_in(source.path) if source.path.is_dir() else [source.path]
    rows = (row for file in files for row in read_parquet(file))
    for number, row in enumerate(rows, start=1):
        yield plain(source, row, number, f"row {number}")
