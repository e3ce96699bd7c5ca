"""The lookup tables in Rasa's training data, with its synonyms as their aliases."""

from collections.abc import Iterator
from typing import Any

from gemnet.core.errors import InputError, excerpt
from gemnet.gazetteer.names import Collector
from gemnet.gazetteer.objects import add_objects, shown

_JSON = "rasa_nlu_data"
_YAML_SECTIONS = ("nlu", "stories", "rules", "responses", "intents")


def is_rasa(document: dict[str, Any]) -> bool:
    """A gazetteer may have a type such as `stories`, but then has no version."""
    nlu = document.get("nlu")
    return (
        isinstance(document.get(_JSON), dict)
        or (isinstance(nlu, list) and any(isinstance(item, dict) for item in nlu))
        or (isinstance(document.get("version"), str) and any(map(document.get, _YAML_SECTIONS)))
    )


def add_lookups(document: dict[str, Any], place: str, names: Collector) -> int:
    """Returns the number of tables."""
    if isinstance(data := document.get(_JSON), dict):
        tables = list(_lists(data.get("lookup_tables"), "name", "elements", place))
        synonyms = list(_lists(data.get("entity_synonyms"), "value", "synonyms", place))
    else:
        tables = list(_lists(document.get("nlu"), "lookup", "examples", place))
        synonyms = list(_lists(document.get("nlu"), "synonym", "examples", place))
    others = {value.lower(): examples for value, examples in synonyms}
    value_of = {example.lower(): value for value, examples in synonyms for example in examples}
    for type_, listed in tables:
        known = {name.lower() for name in listed}
        entries = (
            {
                "name": name,
                "canonical": value_of.get(name.lower()),
                "aliases": [a for a in others.get(name.lower(), ()) if a.lower() not in known],
            }
            for name in listed
        )
        add_objects(entries, type_, f"{place}, under {excerpt(type_)}", names)
    return len(tables)


def _lists(items: Any, title: str, content: str, place: str) -> Iterator[tuple[str, list[str]]]:
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and title in item:
            listed = item.get(content) or []
            if isinstance(listed, str) and content == "examples":
                lines = filter(None, map(str.strip, listed.split("\n")))
                listed = [_example(line, place) for line in lines if not line.startswith("#")]
            elif isinstance(listed, list):
                listed = [one.get("text") if isinstance(one, dict) else one for one in listed]
            texts = [item[title], *listed] if isinstance(listed, list) else [None]
            if not all(type(text) in (str, int) for text in texts):
                raise InputError(
                    f"{place}: {shown(item)} does not list its {content} as text. If they are in "
                    "another file, name that for its type, and give its folder."
                )
            yield str(item[title]), [str(text).strip() for text in listed]


def _example(line: str, place: str) -> str:
    if not line.startswith("-"):
        raise InputError(f"{place}: the example {excerpt(line)} does not start with '- '. Add it.")
    return line[1:]
