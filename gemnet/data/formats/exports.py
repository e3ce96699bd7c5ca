"""Converting the exports of tools and libraries to records of text and spans, or words and tags."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from gemnet.core.errors import excerpt, unknown
from gemnet.data.columns import Column, Columns, ColumnUse, column_uses
from gemnet.data.files import whole
from gemnet.data.formats.fields import (
    CHARACTER_SPAN_KEYS,
    MARKED_KEYS,
    TAG_KEYS,
    TOKEN_KEYS,
    as_word,
    is_label_studio_spans,
    marks_of,
    record_from_parts,
    record_from_words,
    tags_of,
    text_of,
)
from gemnet.data.formats.layouts import has_word_rows
from gemnet.data.formats.markup import TOP_START, parse_markup
from gemnet.data.parquet import features_beside, read_parquet, with_names
from gemnet.data.records import (
    TEXT_KEYS,
    Fields,
    Record,
    RecordError,
    errors_at,
    in_lower_case,
    read_records,
    record_from_pair,
)
from gemnet.data.source import Source
from gemnet.data.splits import PARTITIONS, shards_in
from gemnet.data.tags import parse_tag

MAX_LITERAL_CHARACTERS = 1_000_000
"""The limit for a Python file. Its parser takes a few hundred bytes for each character."""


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


def _inner_records(fields: Fields) -> list[Fields] | None:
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


def _objects_under(fields: Fields, *keys: str) -> list[Fields]:
    """Follow `keys` down, and list the objects there. Each key holds an object or a list."""
    found = [fields]
    for key in keys:
        values = [own.get(key) or [] for own in found]
        found = [own for value in values for own in (value if isinstance(value, list) else [value])]
        if wrong := [own for own in found if not isinstance(own, dict)]:
            raise RecordError(f"{excerpt(str(wrong[0]))} stands where an object should. Remove it")
    return found


def _from_spacy_2(sentence: Fields) -> Fields:
    tokens = _objects_under(sentence, "tokens")
    words, tags = ([token.get(key, "-") for token in tokens] for key in ("orth", "ner"))
    return {"tokens": words} | ({} if "-" in tags else {"tags": tags})


def _is_snips(utterance: object) -> bool:
    parts = utterance.get("data") if isinstance(utterance, dict) else None
    return isinstance(parts, list) and all(
        isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts
    )


def _is_gliner(fields: Fields) -> bool:
    """Whether a record is GLiNER's, whose `label` holds the types to look for and not tags."""
    spans = fields.get("ner")
    has_spans = isinstance(spans, list) and all(isinstance(span, list) for span in spans)
    is_tagged = tags_of(fields) and not has_spans
    return "tokenized_text" in fields and "spans" not in fields and not is_tagged


def _from_gliner(fields: Fields) -> Fields:
    """Convert a record of GLiNER's, whose spans count words and include their last."""
    tokens, spans = fields["tokenized_text"], fields.get("ner")
    if not isinstance(tokens, list) or not isinstance(spans, list | None):
        raise RecordError("'tokenized_text' and 'ner' must be lists. Write them as GLiNER does")
    for span in spans or ():
        match span:
            case [int(first), int(last), _] if 0 <= first <= last < len(tokens):
                continue
        raise RecordError(
            f"{excerpt(str(span))} is not a span of {len(tokens):,} words. "
            'Write [FIRST, LAST, "TYPE"], and count words from 0'
        )
    record = record_from_words(list(map(as_word, tokens)), spans or ())
    return record | {"spans": None} if spans is None else record


def _from_ground_truth(fields: Fields, jobs: list[str]) -> Fields:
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


def _ground_truth_jobs(fields: Fields) -> list[str]:
    if "source" not in fields and "source-ref" not in fields:
        return []
    jobs = {key: job.get("annotations") for key, job in fields.items() if isinstance(job, dict)}
    return [key for key, found in jobs.items() if isinstance(found, dict) and "entities" in found]


def _from_dataturks(fields: Fields) -> Fields:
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


def _from_marked_text(fields: Fields, marked: str) -> Fields:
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


def standard_record(source: Source, fields: Fields, line: int, place: str) -> Record:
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


def columns_of(fields: Fields, given: Columns) -> list[ColumnUse]:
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


def _with_chosen_fields(fields: Fields, columns: Columns) -> Fields:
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


def _without(fields: Fields, keys: Iterable[str]) -> Fields:
    return {key: fields[key] for key in fields if key not in keys}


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


def read_arrow(source: Source) -> Iterator[Record] | None:
    """Read a Parquet or Arrow file, unless it has a word in each row."""
    return None if has_word_rows(source) else read_shards(source)


def read_shards(source: Source) -> Iterator[Record]:
    """Yield the records of Parquet or Arrow, or of a split's folder that `save_to_disk` wrote."""
    assert source.path
    files = shards_in(source.path) if source.folder else [source.path]
    for number, row in enumerate(chain.from_iterable(map(read_parquet, files)), start=1):
        yield standard_record(source, row, number, f"row {number}")
        source.faults.columns = source.faults.columns or columns_of(row, source.columns)
