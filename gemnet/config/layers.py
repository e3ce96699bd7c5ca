"""Layering a preset, a config file and `--set` options into the config of one trial."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gemnet.config.arms import ARMS, COMMON_SECTIONS, ENCODER_SECTIONS, ROLES, SWITCHED_OFF
from gemnet.config.fields import AUTO, Section
from gemnet.config.schema import COPIES, SAME_FOR_ALL, SECTIONS, ScoringSettings, TrialConfig
from gemnet.core.bounded_yaml import YamlLimitError, parse_yaml
from gemnet.core.errors import InputError, excerpt, unknown
from gemnet.data.files import read_yaml
from gemnet.extensions import offered

CONFIG_FORMAT = 1
PRESETS_VERSION = 3
"""The presets' version. Raise it when their values change, so tables can tell runs apart."""
PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.yaml"))}
_BUILT_IN_SECTIONS = TrialConfig.model_fields.keys() - {"fusion"}


@dataclass(frozen=True)
class Assignment:
    """One value for one setting, from a preset, a config file or an option."""

    section: str
    key: str
    value: object
    source: str
    """The file or option that gave it, for messages."""
    when: str = ""
    """The encoder kind, arm or role that it applies to. It is empty if it applies to all."""

    @classmethod
    def of(cls, name: str, value: object, source: str) -> "Assignment":
        section, _, key = name.partition(".")
        return cls(section, key, value, source)

    @property
    def name(self) -> str:
        return f"{self.section}.{self.key}"

    @property
    def is_option(self) -> bool:
        return self.source.startswith(("--set ", "--vary "))

    def __post_init__(self) -> None:
        if self.section not in SECTIONS:
            raise InputError(f"{self.source}: {unknown('section', self.section, SECTIONS)}")
        if self.key not in (keys := SECTIONS[self.section].model_fields):
            raise InputError(f"{self.source}: {unknown(f'{self.section} key', self.key, keys)}")
        if self.name in COPIES:
            raise InputError(
                f"{self.source}: {self.name} is a copy of {COPIES[self.name]}. "
                "Set the original instead."
            )
        if self.when and self.name.startswith(SAME_FOR_ALL):
            raise InputError(
                f"{self.source}: {self.name} is the same for all trials. Set it outside 'when'."
            )
        if self.when in ROLES and self.name == "data.exclude_domains":
            raise InputError(
                f"{self.source}: {self.name} cannot differ for {self.when}. Set it outside 'when'."
            )


@dataclass(frozen=True)
class Settings:
    """A preset's assignments and the user's, in order. A later one replaces an earlier one."""

    preset: str
    defaults: Sequence[Assignment]
    overrides: Sequence[Assignment]
    roles: tuple[str, ...] = ()

    def resolve(self, encoder_kind: str, arm: str, added: Sequence[str] = ()) -> TrialConfig:
        """Return the trial's config for this encoder kind and arm, with any `added` sections.

        Every section is validated, but only those in use are kept, and so affect the trial's key.
        """
        whole = self.with_all_sections(encoder_kind, arm)
        used = {*COMMON_SECTIONS, *ENCODER_SECTIONS[encoder_kind], *ARMS[arm].sections, *added}
        assert whole.coverage
        if "matcher" in used and whole.coverage.percent is not None:
            used.add("coverage")
        for name, off in SWITCHED_OFF.items():
            section = name.partition(".")[0]
            if attrgetter(name)(whole) != off and SECTIONS[section].needs in ("", *used):
                used.add(section)
        return whole.model_copy(update=dict.fromkeys(_BUILT_IN_SECTIONS - used))

    def with_all_sections(self, encoder_kind: str, arm: str) -> TrialConfig:
        """Return a config that has every section, used or not, except those of other plugins."""
        sections = self.all_sections(encoder_kind, arm)
        values: dict[str, Any] = {name: sections[name] for name in _BUILT_IN_SECTIONS}
        if arm in sections.keys() - _BUILT_IN_SECTIONS:
            values[arm] = sections[arm].model_dump()
        return TrialConfig(fusion=ARMS[arm].fusion, **values)

    def all_sections(self, encoder_kind: str, arm: str) -> dict[str, Section]:
        """Return every section by name, validated, as it is for this encoder kind and arm."""
        applies = self._conditions_for(encoder_kind, arm)
        chosen = {(a.section, a.key): a for a in self.defaults if a.when in applies}
        overrides = {(a.section, a.key): a for a in self.overrides if a.when in applies}
        # An explicit number of epochs is exact, so it turns off the preset's min_updates.
        exact = {
            (section, "min_updates"): Assignment(section, "min_updates", 0, assignment.source)
            for (section, key), assignment in overrides.items()
            if key == "epochs" and "min_updates" in SECTIONS[section].model_fields
            if str(assignment.value).strip().lower() != AUTO
        }
        chosen |= exact | overrides
        values: dict[str, Any] = {section: {} for section in SECTIONS}
        for (section, key), assignment in chosen.items():
            values[section][key] = assignment.value
        if values["coverage"]["percent"] is not None and not self.is_given("matcher.max_coverage"):
            values["matcher"]["max_coverage"] = 1  # Hiding types would lower that coverage.
        for copy, original in COPIES.items():
            (section, key), (source, its_key) = copy.split("."), original.split(".")
            values[section][key] = values[source][its_key]
        sections = {}
        for section, kind in SECTIONS.items():
            try:
                sections[section] = kind(**values[section])
            except ValidationError as error:
                problem = error.errors()[0]
                wrong = chosen[section, str(problem["loc"][0])]
                raise InputError(
                    f"{wrong.source}: {wrong.name} cannot be {wrong.value!r}. "
                    f"{problem['msg'].removeprefix('Value error, ')}."
                ) from None
        return sections

    def _conditions_for(self, encoder_kind: str, arm: str) -> tuple[str, ...]:
        # An arm and the one that it starts from share a network, and so each other's settings.
        return "", encoder_kind, arm, ARMS[arm].starts_from, *self.roles

    @property
    def scoring(self) -> ScoringSettings:
        return self.with_all_sections("bilstm", "none").scoring or ScoringSettings()

    def is_given(self, name: str) -> bool:
        """Return whether the user has set this key, in a config file or with `--set`."""
        return any(item.name == name for item in self.overrides)

    def plus(self, *assignments: Assignment) -> "Settings":
        """Return a copy with these assignments applied last."""
        return replace(self, overrides=[*self.overrides, *assignments])

    def in_role(self, role: str) -> "Settings":
        """Return a copy in which the assignments under `when: ROLE` also apply."""
        return replace(self, roles=(*self.roles, role))

    def refuse_option(self, name: str, other_option: str) -> None:
        """Refuse a `--set` of the key `name`, which `other_option` would silently replace."""
        for item in self.overrides:
            if item.is_option and item.name == name:
                raise InputError(
                    f"{item.source}: {name} is also given by {other_option}. Give it once."
                )

    def unused_options(self, configs: Sequence[TrialConfig]) -> list[str]:
        """Return the `--set` options that none of these trials reads."""
        return [
            item.source
            for item in self.overrides
            # coverage.labels is also used to measure the real gazetteer's coverage.
            for section in ["gazetteer" if item.name == "coverage.labels" else item.section]
            if item.is_option and not any(config.uses(section) for config in configs)
            if (item.name, item.value) not in SWITCHED_OFF.items() and section != "scoring"
        ]

    def overridden(self, encoder_kind: str, arm: str) -> dict[str, dict[str, Any]]:
        """Return, by section, the values in use that do not come from the preset."""
        actual = self.resolve(encoder_kind, arm).model_dump(mode="json")
        sections: dict[str, dict[str, Any]] = {}
        for item in sorted(self.overrides, key=lambda item: item.name):
            if actual.get(item.section) and item.when in self._conditions_for(encoder_kind, arm):
                sections.setdefault(item.section, {})[item.key] = actual[item.section][item.key]
        return sections

    def describe(self, encoder_kind: str, arm: str, config: TrialConfig) -> str:
        """Return the preset's name, followed by each setting in which `config` differs from it."""
        plain = Settings(self.preset, self.defaults, ()).with_all_sections(encoder_kind, arm)
        actual, preset = (c.model_dump() for c in (config, plain))
        changes = [
            f"{COPIES.get(name, name)}={as_typed(actual[section][key])}"
            for section in sorted(SECTIONS)
            for key in sorted(actual.get(section) or ())
            for name in [f"{section}.{key}"]
            if actual[section][key] != preset[section][key]
        ]
        return " ".join([self.preset, *changes])


def load_settings(preset: str, config_file: Path | None, options: Sequence[str]) -> Settings:
    """Read a preset, an optional config file and `--set` options, in rising priority."""
    if preset not in PRESETS:
        raise InputError(f"--preset: {unknown('preset', preset, PRESETS)}")
    overrides = read_assignments(config_file) if config_file else []
    return Settings(preset, _read_preset(preset), [*overrides, *map(_parse_option, options)])


def _read_preset(preset: str) -> list[Assignment]:
    """Read a preset's values from the core and from each extension.

    Unknown sections are skipped, because an extension may set keys of another that was removed.
    """
    files = [
        PRESETS[preset],
        *(folder / f"{preset}.yaml" for folder in offered("settings", "PRESETS")),
    ]
    values = (item for file in files for item in read_assignments(file, only_known=True))
    return sorted(values, key=lambda item: _conditions().index(item.when))


def _conditions() -> list[str]:
    """List the values of `when`, from general to specific. A later one takes priority."""
    return ["", *ENCODER_SECTIONS, *ARMS, *ROLES]


def require_distinct(options: Sequence[str]) -> None:
    """Refuse `--set` options that give one key twice, since only the last would count.

    The keys are not looked up, because this runs before any plugin has added its own.
    """
    earlier: dict[str, str] = {}
    for option in options:
        if (name := option.partition("=")[0].strip()) in earlier:
            raise InputError(
                f"{source_of('--set', option)}: {name} is also given by {earlier[name]}. "
                "Give it once."
            )
        earlier[name] = source_of("--set", option)


def source_of(flag: str, option: str) -> str:
    """Quote an option for messages, cut short if it is long."""
    return f"{flag} {option}" if len(option) <= 200 else f"{flag} {option[:77]}..."


def _parse_option(option: str) -> Assignment:
    source = source_of("--set", option)
    name, equals, value = option.partition("=")
    if not equals or "." not in name:
        raise InputError(f"{source}: write it as section.key=value, such as train.epochs=3.")
    problem = f"{excerpt(value)} is not a YAML value, such as 3, 1e-4, true or [a,b]."
    return Assignment.of(name.strip(), parse_value(value, source, problem), source)


def parse_value(text: str, source: str, problem: str) -> object:
    """Parse an option's value as YAML. Raise with `problem` if it is not valid."""
    try:
        return parse_yaml(text, source)
    except YamlLimitError:
        raise
    except InputError:
        raise InputError(f"{source}: {problem}") from None


def read_assignments(path: Path, *, only_known: bool = False) -> list[Assignment]:
    """Read a config file. With `only_known`, an unknown section is skipped and not refused."""
    sections = _mapping(read_yaml(path), "the file", path)
    if (version := sections.pop("format", CONFIG_FORMAT)) != CONFIG_FORMAT:
        raise InputError(
            f"{path}: format {version!r} is not {CONFIG_FORMAT}, the one that this version reads. "
            "Upgrade gemnet."
        )
    conditional = _mapping(sections.pop("when", None), "when", path)
    conditions = _conditions()
    for when in conditional:
        if when not in conditions[1:]:
            raise InputError(f"{path}: {unknown('condition', when, conditions[1:])}")
    conditional[""] = sections
    return [
        Assignment(section, key, value, str(path), when)
        for when in conditions
        for section, keys in _mapping(conditional.get(when), f"when.{when}", path).items()
        if section in SECTIONS or not only_known
        for key, value in _mapping(keys, section, path).items()
    ]


def _mapping(value: object, name: str, path: Path) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise InputError(
            f"{path}: {name} holds {excerpt(str(value))}, not keys with values. "
            "Write sections with their keys indented below, as in 'train:' and '  epochs: 3'."
        )
    return {str(key): item for key, item in value.items()}


def as_typed(value: object) -> str:
    """Format a value as a user would type it in `--set`."""
    if isinstance(value, tuple):
        return f"[{','.join(value)}]"
    return "null" if value is None else str(value).lower()
