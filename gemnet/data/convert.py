"""Converting records to sentences: words with their tags, or text with spans of characters."""

import sys
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from gemnet.core.errors import InputError
from gemnet.data.clusters import normalised
from gemnet.data.faults import Faults
from gemnet.data.records import Record, RecordError, content_of, tags_of, text_of, writable
from gemnet.data.sentence import MAX_SENTENCE_WORDS, Sentence, Span
from gemnet.data.spans import Aligner, marks_of
from gemnet.data.tags import Scheme, read_tags
from gemnet.data.text import TextRule, Tokens

_WRITE_TAGS = "Write O, B-TYPE or I-TYPE, or name the field of tags, as in --columns tag=ner"


class NoLabelsError(InputError):
    """A file's records have texts, but no labels."""


def sentences_of(
    records: Iterable[Record | None],
    name: str,
    faults: Faults,
    rule: TextRule,
    groups: dict[str, str] | None = None,
) -> Iterator[Sentence | None]:
    """Yield a sentence for each record that has words, or None if it has no labels.

    `groups` is filled with the records' `group`, by their normalised text.
    """
    aligner, scheme, is_empty, bare_at = Aligner(faults), Scheme(), True, ""
    for record in filter(None, records):
        faults.columns += record.columns
        try:
            content = content_of(record.fields)
            tokens = rule.tokenise(content) if isinstance(content, str) else _spaced(content)
            if not tokens.words:
                continue
            spans = _spans(record, content, tokens, aligner, scheme, faults)
        except RecordError as error:
            raise InputError(f"{name}, {record.place}: {error}.") from None
        bare_at = bare_at or (record.place if scheme.bare_types else "")
        if spans is None:
            faults.add("unlabelled_records", record.place)
            yield None
            continue
        domain, is_empty = record.fields.get("domain"), False
        domain = sys.intern(" ".join(writable(domain).split())) if isinstance(domain, str) else ""
        if groups is not None and isinstance(group := record.fields.get("group"), str | int):
            groups.setdefault(normalised(tokens.words), str(group).strip())
        yield Sentence(tokens.words, spans, domain)
    if is_empty:
        raise NoLabelsError(
            f"{name}: holds no labelled record. Give each one 'tokens' and 'tags', or 'text' and "
            "'spans', or name the fields, as in --columns text=body,tag=marks."
        )
    if scheme.lacks_outside:
        raise InputError(f"{name}, {bare_at}: {scheme.lacks_outside}. {_WRITE_TAGS}.")


def _spaced(words: tuple[str, ...]) -> Tokens:
    return Tokens(words, tuple(accumulate((len(word) + 1 for word in words), initial=0))[:-1])


def _spans(
    record: Record,
    content: str | tuple[str, ...],
    tokens: Tokens,
    aligner: Aligner,
    scheme: Scheme,
    faults: Faults,
) -> tuple[Span, ...] | None:
    fields = record.fields
    if str(fields.get("answer")).strip().lower() in ("reject", "ignore"):
        return None
    if len(tokens.words) > MAX_SENTENCE_WORDS:
        raise RecordError(
            f"the record passes the limit of {MAX_SENTENCE_WORDS:,} words. Split it into sentences"
        )
    if isinstance(content, tuple) and (tags := tags_of(fields)):
        reading = read_tags(_parsed(tags, len(content), scheme))
        faults.marks_beginnings |= reading.marks_beginnings
        if reading.strays:
            faults.add("ill_formed_tags", record.place, len(reading.strays))
        return reading.spans
    if not (marks := marks_of(fields)):
        return None if marks is None else ()
    if text_of(fields) is None:
        raise RecordError(
            "beside tokens alone, spans could count characters or words. Add the 'text' whose "
            "characters they count, or give 'tags'"
        )
    text = content if isinstance(content, str) else " ".join(content)
    return aligner.spans(text, tokens, marks, record.place)


def _parsed(tags: list[Any], length: int, scheme: Scheme) -> tuple[str, ...]:
    if len(tags) != length:
        raise RecordError(f"{length} tokens, but {len(tags)} tags. Give each token one tag")
    parsed = tuple(scheme.parse(writable(str(tag))) or "" for tag in tags)
    if "" not in parsed:
        return parsed
    if (tag := str(tags[parsed.index("")])).lstrip("-").isdecimal():
        raise RecordError(
            f"the tag {tag} is a number, and the file does not say what it stands for. Write "
            "names such as O and B-PER. Of a Hugging Face data set, give its Parquet or Arrow "
            "files, or put its dataset_info.json beside this one"
        )
    raise RecordError(f"{scheme.problem(tag)}. {_WRITE_TAGS}")
