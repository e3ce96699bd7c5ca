"""What the page calls a model, and what it says of each arm."""

from collections.abc import Sequence

from gemnet.config.arms import BUILT_IN_ARMS
from gemnet.report.summary import Summary


def meaning_of(model: Summary) -> str:
    if arm := model.entry.control_of:
        return f"The baseline: {arm} with an empty gazetteer"
    built_in = BUILT_IN_ARMS.get(model.entry.arm)
    return built_in.summary if built_in else "Your own arm"


def name_of(model: Summary) -> str:
    return f"{model.entry.arm} with {model.entry.short_encoder}"


def gazetteer_digest(model: Summary) -> str | None:
    """Return the digest of the model's gazetteer."""
    return model.settings.get("digest.gazetteer")


def marks_of(model: Summary, among: Sequence[Summary]) -> str:
    """Return the settings that distinguish a model from others with its arm and encoder."""
    entry = model.entry
    rivals = [other for other in among if name_of(other) == name_of(model)]
    others = [rival.entry for rival in rivals if rival.key != model.key]
    if others and entry.note:
        return entry.note
    marks = [entry.vectors] if any(other.vectors != entry.vectors for other in others) else []
    if any(gazetteer_digest(rival) != gazetteer_digest(model) for rival in rivals):
        # Two lists may have one file name, but then their study has named them.
        named = [f"{axis}: {v}" for axis, v in entry.axes.items() if isinstance(v, str)]
        marks += named or [entry.gazetteer]
    configs = [other.config.split(" ") for other in others]
    marks += [word for word in entry.config.split(" ") if any(word not in c for c in configs)]
    return " ".join(filter(None, marks))


def label_of(model: Summary, among: Sequence[Summary]) -> str:
    """Return the shortest name that distinguishes a model from the others."""
    has_one_encoder = len({other.entry.encoder for other in among}) == 1
    name, marks = model.entry.arm if has_one_encoder else name_of(model), marks_of(model, among)
    return f"{name} ({marks})" if marks else name


def listed(words: Sequence[str], most: int = 6) -> str:
    """Join words as in "a, b and c", and abbreviate a long list."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
