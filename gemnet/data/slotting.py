"""Templates such as `<PROD> price`, and filling their slots with names."""

from collections.abc import Callable, Sequence

from gemnet.data.sentence import Sentence, Span

Template = tuple[str, ...]
"""A sequence of words and slots."""


def slot(type_: str) -> str:
    return f"<{type_}>"


def type_of(part: str) -> str:
    """Return a slot's type, or "" for a word. A lone `<` is a word."""
    return part[1:-1] if part.startswith("<") else ""


def slot_types(template: Sequence[str]) -> list[str]:
    return list(filter(None, map(type_of, template)))


def fill(
    template: Sequence[str], choose: Callable[[str], tuple[str, Sequence[str]]], domain: str = ""
) -> Sentence:
    """Fill a template. `choose` takes a slot's type, and gives the entity's type and words."""
    words: list[str] = []
    spans = []
    for part in template:
        if wanted := type_of(part):
            type_, name = choose(wanted)
            spans.append(Span(len(words), len(words) + len(name), type_))
            words += name
        else:
            words.append(part)
    return Sentence(tuple(words), tuple(spans), domain)
