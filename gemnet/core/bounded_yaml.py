"""Parsing users' YAML within limits, since a few hundred bytes can expand to billions of values."""

from typing import Any, NamedTuple

import yaml

from gemnet.core.errors import InputError, excerpt, first_line

MAX_DEPTH = 50
MAX_ALIASED_CHARACTERS = 100_000
"""The total size that a document's aliases may expand to."""
_MAX_DIGITS = 100
_TOO_DEEP = f"the YAML's nesting passes the limit of {MAX_DEPTH} levels. Flatten it"
_TOO_LONG = f"the YAML's aliases pass the limit of {MAX_ALIASED_CHARACTERS:,} characters. Use fewer"


class YamlLimitError(InputError):
    pass


class _TooLarge(yaml.MarkedYAMLError):
    pass


class _Extent(NamedTuple):
    """The size and depth of a node, with its aliases expanded."""

    characters: int
    depth: int


class _Limits(yaml.BaseLoader):
    """A loader that enforces the limits and refuses a repeated key, which YAML would overwrite."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = self._aliased = 0
        self._extents: dict[int, _Extent] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        mark = event.start_mark
        if self._depth == MAX_DEPTH:
            raise _TooLarge(problem=_TOO_DEEP, problem_mark=mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._extents[id(node)] = self._measured(node)
            return node
        extent = self._extents.get(id(node))  # None for an alias inside its own anchor.
        if extent is None or self._depth + extent.depth > MAX_DEPTH:
            raise _TooLarge(problem=_TOO_DEEP, problem_mark=mark)
        self._aliased += extent.characters
        if self._aliased > MAX_ALIASED_CHARACTERS:
            raise _TooLarge(problem=_TOO_LONG, problem_mark=mark)
        return node

    def _measured(self, node: Any) -> _Extent:
        if isinstance(node, yaml.ScalarNode):
            return _Extent(1 + len(node.value), 1)
        children = node.value
        if isinstance(node, yaml.MappingNode):
            _check_keys(node)
            children = [child for pair in node.value for child in pair]
        extents = [self._extents[id(child)] for child in children]
        return _Extent(
            1 + sum(extent.characters for extent in extents),
            1 + max((extent.depth for extent in extents), default=0),
        )


def _check_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault("a list or mapping is used as a key", key)
        if key.value in seen:
            problem = f"{excerpt(key.value)} is repeated; put all that it holds in one place"
            raise _fault(problem, key)
        seen.add(key.value)


def _fault(problem: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=at.start_mark)


class _Typed(_Limits, yaml.SafeLoader):
    """A loader that converts numbers and booleans, but leaves dates and huge integers as text."""

    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": lambda loader, node: node.value,
        "tag:yaml.org,2002:int": lambda loader, node: (
            node.value if len(node.value) > _MAX_DIGITS else loader.construct_yaml_int(node)
        ),
    }
    yaml_implicit_resolvers = yaml.SafeLoader.yaml_implicit_resolvers


def parse_yaml(text: str, name: str, as_text: bool = False) -> Any:
    """Parse YAML from the source `name`.

    With `as_text`, values such as `no` and `1.10` stay text.
    """
    try:
        return yaml.load(text.removesuffix("\n"), _Limits if as_text else _Typed)
    # PyYAML lets the others out for a tag that does not fit its value, as in `!!int a`.
    except (yaml.YAMLError, ValueError, LookupError, TypeError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}, line {mark.line + 1}" if mark and not name.startswith("--") else name
        problem = getattr(error, "problem", None) or first_line(error)
        if isinstance(error, _TooLarge):
            raise YamlLimitError(f"{place}: {problem}.") from None
        raise InputError(f"{place}: not valid YAML ({problem[:300]}). Correct it.") from None
