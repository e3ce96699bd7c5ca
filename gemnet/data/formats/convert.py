"""Converting records to sentences: words with their tags, or text with spans of characters."""

import sys
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from gemnet.core.errors import InputError
from gemnet.data.clusters import normalised
from gemnet.data.faults import Faults
from gemnet.data.formats.fields import content_of, marks_of, tags_of, text_of
from gemnet.data.formats.offsets import Aligner
from gemnet.data.records import NoLabelsError, Record, RecordError, errors_at, writable
from gemnet.data.sentence import MAX_SENTENCE_WORDS, Sentence, Span
from gemnet.data.source import Source
from gemnet.data.tags import Scheme, read_tags
from gemnet.data.text import TextRule, Tokens

_WRITE_TAGS = "Write O, B-TYPE or I-TYPE, or name the field of tags, as in --columns tag=ner"


def sentences_of(
    records: Iterable[Record | None], source: Source, rule: TextRule
) -> Iterator[Sentence]:
    """Yield a sentence for each record that has words and labels."""
    name, faults = source.name, source.faults
    aligner, scheme, count, bare_at = Aligner(faults), Scheme(), 0, ""
    for record in filter(None, records):
        with errors_at(name, record.place):
            content = content_of(record.fields)
            tokens = rule.tokenise(content) if isinstance(content, str) else _spaced(content)
            if not tokens.words:
                continue
            spans = _spans(record, content, tokens, aligner, scheme, faults)
        bare_at = bare_at or (record.place if scheme.bare_types else "")
        if spans is None:
            faults.add("unlabelled_records", record.place)
            faults.unlabelled.add(count + len(faults.unlabelled))
            continue
        domain, count = record.fields.get("domain"), count + 1
        domain = sys.intern(" ".join(writable(domain).split())) if isinstance(domain, str) else ""
        if isinstance(group := record.fields.get("group"), str | int):
            faults.groups.setdefault(normalised(tokens.words), str(group).strip())
        yield Sentence(tokens.words, spans, domain)
    if not count:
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
        spans, strays, marks_beginnings = read_tags(_parsed(tags, len(content), scheme))
        faults.marks_beginnings |= marks_beginnings
        if strays:
            faults.add("ill_formed_tags", record.place, len(strays))
        return spans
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
            "names such as O and B-PER. For a Hugging Face data set, give its Parquet or Arrow "
            "files, or put its dataset_info.json beside this one"
        )
    raise RecordError(f"{scheme.problem(tag)}. {_WRITE_TAGS}")
