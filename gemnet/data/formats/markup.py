"""Entities that are marked inside the text: `[city : rome]`, `[rome](city)` and `rome|B-LOC`."""

import json
import re
from collections.abc import Iterator

from gemnet.core.bounded_yaml import parse_yaml
from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import whole
from gemnet.data.formats.fields import record_from_parts
from gemnet.data.formats.word_rows import has_tagged_rows
from gemnet.data.records import Fields, Record, RecordError, errors_at
from gemnet.data.source import Source
from gemnet.data.table import Dialect, refusal
from gemnet.data.tags import parse_any_tag

MARKUP = re.compile(
    r"\[(?P<text>[^\[\]]++)\](?:\((?P<type>[^\s():][^():]*+)(?::(?!//)[^()]*+)?\)"
    r"|(?P<json>\{[^{}]*+\}|\[(?:\s*+\{[^{}]*+\}\s*+,?)++\s*+\]))"
    r"|\[\s*+(?P<slot>[^\W\d][\w./-]*+(?:(?: [\w./-]++)++(?=\s:))?)\s*+"
    r":(?!//)(?P<value>[^\[\]]*+)\]"
)
TOP_START = re.compile(r"\s*+\[IN:[A-Z][A-Z_0-9]*+(?=\s)(?=.*\[SL:|[^\]]*+\]\s*+$)")
_TOP_SLOT = re.compile(r"\[SL:([^\s\[\]]++)([^\[\]]*+)\]")
_BROKEN = re.compile(r"\[\s*+[^\W\d][\w./-]*+\s*+:(?!//)|\]\{|\]\([\w.-]*+(?: |$)")
_SECTION = re.compile(r"## *(intent|synonym|regex|lookup) *:")
_ITEM = re.compile(r"\s*[-*+] +")
_TAGGED_WORD = re.compile(r".+[|/](?:O|[BIESLUM]-[^|]+|(?P<bare>[A-Z][A-Z_]+))")


def parse_top(parse: str) -> Fields:
    """Read a flat TOP parse, whose slots are the entities. Its intent is not read::

    [IN:GET_FLIGHT flights to [SL:LOC new york ] ]
    """
    body = TOP_START.sub("", parse, count=1).rstrip()
    pieces = _TOP_SLOT.split(body.removesuffix("]"))
    if not body.endswith("]") or re.search(r"\[(IN|SL):", "".join(pieces)):
        raise RecordError(
            f"the parse {excerpt(parse)} is not closed, or has a nested intent or slot. "
            "Only flat parses are read: remove the others"
        )
    parts: list[tuple[str, object]] = []
    for at, text in enumerate(pieces):  # In turn: the words before a slot, its type, and its words.
        if at % 3 != 1 and text.strip():
            parts += [(" ", None), (text.strip(), pieces[at - 1] if at % 3 else None)]
    return record_from_parts(parts[1:])


def parse_markup(marked: str) -> Fields:
    """Take the markup out of a text, and return the plain text and its spans."""
    if TOP_START.match(marked):
        return parse_top(marked)
    parts: list[tuple[str, object]] = []
    at = 0
    for found in MARKUP.finditer(marked):
        parts.append((marked[at : found.start()], None))
        if found["slot"]:
            parts.append((found["value"].strip(), found["slot"]))
        else:
            parts.append((found["text"], found["type"] or _entity(found["json"])))
        at = found.end()
    parts.append((marked[at:], None))
    if broken := next((text for text, _ in parts if _BROKEN.search(text)), None):
        raise RecordError(
            f"the markup in {excerpt(broken)} is not closed, or is nested. "
            "Write [TYPE : name] or [name](TYPE)"
        )
    return record_from_parts(parts)


def _entity(annotation: str) -> object:
    """Return the type in Rasa's `{"entity": ...}`, or the first of several."""
    try:
        found = json.loads(annotation)
        if entity := (found[0] if isinstance(found, list) else found).get("entity"):
            return entity
    except (ValueError, RecursionError):
        pass
    raise RecordError(f'{excerpt(annotation)} gives no type. Write [name]{{"entity": "TYPE"}}')


def read_marked_lines(source: Source) -> Iterator[Record] | None:
    """Read a marked text on each line, or those under `## intent:NAME` in Rasa's Markdown.

    Among texts to tag, a third of the lines must have markup.
    """
    lines = source.first_lines
    marked = sum(bool(MARKUP.search(line)) for line in lines)
    is_enough = 3 * marked >= len(lines) or not source.may_be_text
    return _marked_lines(source) if marked and is_enough and not has_tagged_rows(source) else None


def _marked_lines(source: Source) -> Iterator[Record]:
    lines = source.first_lines
    marks = ",;\t" if source.suffix in (".csv", ".tsv") else "\t"
    if mark := next((m for m in marks if all(m in line.strip() for line in lines)), ""):
        rows = [Dialect(mark).split(line) for line in lines]
        at = max(at for row in rows for at, cell in enumerate(row) if not at or MARKUP.search(cell))
        remedy = f"Say which holds the marked text, as in --columns text={at + 1}"
        raise refusal(source.name, "its lines have markup, and several columns", rows, remedy)
    is_markdown, section = any(map(_SECTION.match, lines)), ""
    for number, line in source.lines():
        if is_markdown:
            section = found[1] if (found := _SECTION.match(line)) else section
            if section != "intent" or not (item := _ITEM.match(line)):
                continue
            line = line[item.end() :].partition("<!--")[0]
        with errors_at(source.name, place := f"line {number}"):
            yield Record(parse_markup(line), number, place)


def read_rasa(source: Source) -> Iterator[Record]:
    """Read the intents' examples in Rasa's YAML, without its synonyms and lookup tables."""
    document = parse_yaml(whole(source.pieces, source.name), source.name, as_text=True)
    blocks = document.get("nlu") if isinstance(document, dict) else None
    if not isinstance(blocks, list):
        raise InputError(
            f"{source.name}: has no list 'nlu'. The only YAML corpus that is read is Rasa's."
        )
    count = 0
    for block in blocks:
        if not (isinstance(block, dict) and "intent" in block):
            continue
        examples = block.get("examples", "")
        if not isinstance(examples, list):
            lines = re.findall(r"(?m)^[ \t]*+([^#\s].*)", str(examples))
            examples = [line[1:] if line[0] == "-" else [line] for line in lines]
        for number, example in enumerate(examples, start=1):
            place = f"intent {excerpt(str(block['intent']))}, example {number}"
            text = example.get("text") if isinstance(example, dict) else example
            with errors_at(source.name, place):
                if not isinstance(text, str):
                    raise RecordError(
                        f"{excerpt(str(example))} is not an example. Start it with '-'"
                    )
                yield Record(parse_markup(text.strip()), count := count + 1, place)


def read_tagged_words(source: Source) -> Iterator[Record] | None:
    """Read a sentence on each line, as spaCy's `Rome|NNP|B-LOC` or Stanford's `Rome/LOCATION`."""
    lines = [line.split() for line in source.first_lines[:5]]
    words = [word for line in lines for word in line]
    tagged = [
        found for word in words if len(word) < 1_000 and (found := _TAGGED_WORD.fullmatch(word))
    ]
    is_plain = all(found["bare"] for found in tagged)  # Such as `AC/DC`.
    fits = len(words) > len(lines) and 10 * len(tagged) > 9 * len(words) and not is_plain
    return _tagged_words(source, words) if fits else None


def _tagged_words(source: Source, first: list[str]) -> Iterator[Record]:
    mark = max("|/", key=lambda mark: sum(mark in word for word in first))
    cuts = min(word.count(mark) for word in first if mark in word)
    for number, line in source.lines():
        items = line.split()
        rows = [item.rsplit(mark, cuts) for item in items]
        for item, row in zip(items, rows, strict=True):
            if len(row) <= cuts or not (parse_any_tag(row[-1]) or row[-1].isupper()):
                raise InputError(
                    f"{source.name}, line {number}: {excerpt(item)} lacks a part or a tag. "
                    f"Write each word like {excerpt(first[0])}."
                )
        fields = {"tokens": [row[0] for row in rows], "tags": [row[-1] for row in rows]}
        yield Record(fields, number, f"line {number}")
