"""Converting the exports of tools and libraries to records of text and spans, or words and tags."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from gemnet.core.errors import excerpt, unknown
from gemnet.data.columns import Column, Columns, ColumnUse, column_uses
from gemnet.data.files import whole
from gemnet.data.markup import TOP_START, parse_markup, record_from_parts
from gemnet.data.parquet import features_beside, read_parquet, shards_in, with_names
from gemnet.data.records import (
    CHARACTER_SPAN_KEYS,
    JSON_SUFFIXES,
    TAG_KEYS,
    TEXT_KEYS,
    TOKEN_KEYS,
    Record,
    RecordError,
    as_word,
    errors_at,
    in_lower_case,
    is_json,
    read_records,
    record_from_pair,
    tags_of,
    text_of,
)
from gemnet.data.source import Source
from gemnet.data.spans import exact_mark, is_label_studio_spans, marks_of
from gemnet.data.splits import PARTITIONS
from gemnet.data.tags import parse_tag

MAX_LITERAL_CHARACTERS = 1_000_000
"""Python's parser takes a few hundred bytes for each."""

MARKED_KEYS: tuple[str, ...] = (
    "annot_utt",
    "answer_annotation",
    "answer_from_anno",
    "sentence_annotation",
)
MARKED_KEYS += ("semantic_parse", "seqlogical")
"""The fields that hold a text with markup: MASSIVE's, HWU64's two, SLURP's, and TOP's two."""
_JSON_PAIRS = re.compile(r'\s*+(?:\[\s*+){1,2}"(?:[^"\\]|\\.)*+"\s*+,\s*+\{')
_PYTHON_PAIRS = re.compile(r"""\s*+(?:\w++ *+= *+)?\[\s*+\(\s*+["']""")

_Fields = dict[str, Any]


def holds_json(source: Source) -> bool:
    start = source.start
    return source.suffix in JSON_SUFFIXES or is_json(start) or bool(_JSON_PAIRS.match(start))


def read_json(source: Source) -> Iterator[Record | None]:
    """Yield the records of JSON or JSON Lines, and None when the input pauses."""
    features = features_beside(source.path) if source.path else None
    for record in read_records(source.pieces, source.name):
        if record is None:
            yield None
            continue
        with errors_at(source.name, record.place):
            inner = _inner_records(record.fields)
        if inner is None:
            fields = with_names(record.fields, features) if features else record.fields
            yield standard_record(source, fields, record.line, record.place)
        for number, fields in enumerate(inner or (), start=1):
            yield standard_record(source, fields, record.line, f"{record.place}, example {number}")


def _inner_records(fields: _Fields) -> list[_Fields] | None:
    """Return the records in an object that is a whole data set. None if it is one record."""
    if isinstance(fields.get("text"), str) or "tokens" in fields:
        return None
    if "rasa_nlu_data" in fields:
        return [
            {"entities": [], **own}
            for own in _objects_under(fields, "rasa_nlu_data", "common_examples")
        ]
    if "classes" in fields and isinstance(pairs := fields.get("annotations"), list):
        return [record_from_pair(pair) for pair in pairs if pair]  # ner-annotator
    if "paragraphs" in fields:  # spaCy 2
        return [_from_spacy_2(own) for own in _objects_under(fields, "paragraphs", "sentences")]
    if isinstance(intents := fields.get("intents"), dict):  # SNIPS's data sets
        return _objects_under({"all": list(intents.values())}, "all", "utterances") or None
    lists = [value for value in fields.values() if isinstance(value, list) and value]
    if fields and len(lists) == len(fields) and all(_is_snips(own[0]) for own in lists):
        return _objects_under({"all": [own for of_intent in lists for own in of_intent]}, "all")
    return None


def _objects_under(fields: _Fields, *keys: str) -> list[_Fields]:
    """Follow `keys` down, and list the objects there. Each key holds an object or a list."""
    found = [fields]
    for key in keys:
        values = [own.get(key) or [] for own in found]
        found = [own for value in values for own in (value if isinstance(value, list) else [value])]
        if wrong := [own for own in found if not isinstance(own, dict)]:
            raise RecordError(f"{excerpt(str(wrong[0]))} stands where an object should. Remove it")
    return found


def _from_spacy_2(sentence: _Fields) -> _Fields:
    tokens = _objects_under(sentence, "tokens")
    words, tags = ([token.get(key, "-") for token in tokens] for key in ("orth", "ner"))
    return {"tokens": words} | ({} if "-" in tags else {"tags": tags})


def _is_snips(utterance: object) -> bool:
    parts = utterance.get("data") if isinstance(utterance, dict) else None
    return isinstance(parts, list) and all(
        isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts
    )


def _is_gliner(fields: _Fields) -> bool:
    """Whether a record is GLiNER's. Its `label` lists the types to look for, and is no tags."""
    spans = fields.get("ner")
    has_spans = isinstance(spans, list) and all(isinstance(span, list) for span in spans)
    is_tagged = tags_of(fields) and not has_spans
    return "tokenized_text" in fields and "spans" not in fields and not is_tagged


def _from_gliner(fields: _Fields) -> _Fields:
    """Convert a record of GLiNER's, whose spans count words and include their last."""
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


def _from_ground_truth(fields: _Fields, jobs: list[str]) -> _Fields:
    """Convert a line of SageMaker Ground Truth's manifest. Of several jobs, the last is read::

    {"source": "to rome", "JOB": {"annotations": {"entities": [
        {"label": "LOC", "startOffset": 3, "endOffset": 7}]}}}
    """
    if "source" not in fields:
        raise RecordError("its text is in another file. Put the text in the field 'source'")
    return {
        "text": fields["source"],
        "spans": _objects_under(fields, jobs[-1], "annotations", "entities"),
    }


def _ground_truth_jobs(fields: _Fields) -> list[str]:
    if "source" not in fields and "source-ref" not in fields:
        return []
    jobs = {key: job.get("annotations") for key, job in fields.items() if isinstance(job, dict)}
    return [key for key, found in jobs.items() if isinstance(found, dict) and "entities" in found]


def _from_dataturks(fields: _Fields) -> _Fields:
    """Convert a line of DataTurks's export, in which `end` is a span's last character::

    {"content": "to rome", "annotation": [
        {"label": ["LOC"], "points": [{"start": 3, "end": 6, "text": "rome"}]}]}
    """
    spans = [
        point | {"label": annotation["label"], "end": end + 1 if type(end) is int else None}
        for annotation in _objects_under(fields, "annotation")
        if annotation.get("label")
        for point in _objects_under(annotation, "points")
        for end in [point.get("end")]
    ]
    return {"text": fields["content"], "spans": None if fields["annotation"] is None else spans}


def _from_marked_text(fields: _Fields, marked: str) -> _Fields:
    """Convert a record whose text has markup. MASSIVE's split becomes its domain."""
    converted, text = parse_markup(marked), text_of(fields)
    if text and text != marked and TOP_START.match(marked):
        letters = [re.sub(r"\W", "", own) for own in (converted["text"], text)]
        if len(letters[0]) < len(letters[1]):
            raise RecordError(
                f"the parse {excerpt(marked)} leaves out words of {excerpt(text)}. "
                "Give the parses that have every word, and not the decoupled ones"
            )
    partition = f"partition={fields.get('partition')}"
    return converted | ({"domain": partition} if partition in PARTITIONS else {})


def standard_record(source: Source, fields: _Fields, line: int, place: str) -> Record:
    """Convert any tool's record to one with `text` and `spans`, or with `tokens` and `tags`."""
    with errors_at(source.name, place):
        fields = _with_chosen_fields(in_lower_case(fields), source.columns)
        kept = {"id": fields.get("id"), "domain": fields.get("domain")}
        marked = [fields[key] for key in MARKED_KEYS if isinstance(fields.get(key), str)]
        if marked and not (tags_of(fields) or ("text" in fields and marks_of(fields))):
            fields = kept | _from_marked_text(fields, marked[0])
        elif jobs := _ground_truth_jobs(fields):
            fields = kept | _from_ground_truth(fields, ["ner"] if "ner" in jobs else jobs)
        elif "content" in fields and isinstance(fields.get("annotation", ""), list | None):
            fields = kept | _from_dataturks(fields) if marks_of(fields) is None else fields
        elif [key for key in fields if not isinstance(fields[key], dict)] == ["source"]:
            fields = {"text": fields["source"]}  # Ground Truth's, with no labels yet.
        elif _is_gliner(fields):
            fields = kept | _from_gliner(fields)
        elif _is_snips(fields) and "text" not in fields:
            parts = ((p["text"], p.get("slot_name") or p.get("entity")) for p in fields["data"])
            fields = kept | record_from_parts(parts)
    return Record(fields, line, place)


def columns_of(fields: _Fields, given: Columns) -> list[ColumnUse]:
    """Say what becomes of each cell of a table's row, given as a record's fields."""
    keys = list(fields := in_lower_case(fields))

    def first(column: Column | None, usual: Iterable[str]) -> list[str]:
        if column is None:
            return [key for key in usual if key in fields][:1]
        return [key for at, key in enumerate(keys, start=1) if column in (at, key)]

    lists = [key for key in keys if isinstance(fields[key], list)]
    roles = {key: key for key in ("id", "domain", "group")}
    if marked := first(None, MARKED_KEYS) if given.tag is None else []:
        roles |= dict.fromkeys(marked, "text with markup")
    else:
        words = first(given.word, [*(key for key in TOKEN_KEYS if key in lists), *TEXT_KEYS])
        spans = [key for key in lists if is_label_studio_spans(fields[key])]
        labels = first(given.tag, [*spans, *TAG_KEYS, *CHARACTER_SPAN_KEYS])
        roles |= dict.fromkeys(labels, "labels") | dict.fromkeys(words, "text")
    places = {keys.index(key): role for key, role in roles.items() if key in fields}
    return column_uses(keys, [[str(value)[:80] for value in fields.values()]], places)


def _with_chosen_fields(fields: _Fields, columns: Columns) -> _Fields:
    """Put the fields that `--columns` names in place of those that are usually read."""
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
        if isinstance(labels, str) and labels.strip() and all(map(parse_tag, labels.split())):
            labels = labels.split()
            if len(labels) == 1 and not columns.has_texts:
                raise RecordError(
                    "it holds one word and its tag. Save such rows as CSV or as one Parquet file, "
                    "or if each is a whole text, name its field with --columns text=FIELD"
                )
        chosen = _without(chosen, (*TAG_KEYS, *CHARACTER_SPAN_KEYS, *MARKED_KEYS))
        chosen[MARKED_KEYS[0] if isinstance(labels, str) else "ner"] = labels
    return chosen


def _without(fields: _Fields, keys: Iterable[str]) -> _Fields:
    return {key: fields[key] for key in fields if key not in keys}


def holds_python(source: Source) -> bool:
    return source.suffix == ".py" or bool(_PYTHON_PAIRS.match(source.start))


def read_python(source: Source) -> Iterator[Record]:
    """Read spaCy's training pairs as its tutorials write them. Nothing in the file is run."""
    with errors_at(source.name, "as Python"):
        pairs = parse_python_list(whole(source.pieces, source.name, MAX_LITERAL_CHARACTERS))
    for number, pair in enumerate(pairs, start=1):
        with errors_at(source.name, place := f"pair {number}"):
            yield Record(record_from_pair(pair), number, place)


def parse_python_list(text: str) -> list[Any]:
    """Parse a Python list, which may be assigned to a name. Its tuples become lists."""
    try:
        with warnings.catch_warnings(action="ignore"):
            (statement,) = ast.parse(text.strip()).body
        value = json.loads(json.dumps(ast.literal_eval(statement.value)))  # type: ignore[attr-defined]
        if isinstance(value, list):
            return value
    except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError):
        pass
    raise RecordError(f"{excerpt(text)} is not one list of plain values. Write it as JSON")


def read_arrow(source: Source) -> Iterator[Record]:
    """Yield the records of Parquet or Arrow, or of a split's folder that `save_to_disk` wrote."""
    assert source.path
    files = shards_in(source.path) if source.path.is_dir() else [source.path]
    rows = (row for file in files for row in read_parquet(file))
    for number, row in enumerate(rows, start=1):
        record = standard_record(source, row, number, f"row {number}")
        yield record._replace(columns=columns_of(row, source.columns)) if number == 1 else record
