"""Reducing a run's predictions to the counts that tables need, once for each run."""

from contextlib import suppress
from functools import cache, lru_cache

import numpy as np

from gemnet.core.documents import Versioned
from gemnet.core.files import replacing
from gemnet.core.keys import digest
from gemnet.data.clusters import cluster_names, numbered
from gemnet.evaluation.entities import Entities, looked_up
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.significance import grouped
from gemnet.gazetteer.codes import spelling
from gemnet.report.record import Record
from gemnet.report.summary import Summary
from gemnet.tracking.profile import Profile
from gemnet.tracking.results import Result

SEEN, LISTED = 1, 2
"""Bit flags for a name: `SEEN` if it is an entity in train, `LISTED` if the gazetteer has it."""
TALLY_VERSION = 5


class Tally(Versioned, frozen=True):
    """One run's counts for each set. A row is the numbers of right, predicted and gold entities."""

    groups: dict[str, list[list[int]]]
    """A row for each group of texts that the bootstrap resamples. Dev's sets are `dev/NAME`."""
    kinds: dict[str, list[list[int]]]
    """A row for each combination of `SEEN` and `LISTED`. Empty without a profile."""
    alarms: dict[str, tuple[int, int]]
    """How many texts with no entity were given one, and how many such texts there are."""


def tallies_of(record: Record, model: Summary) -> list[Tally]:
    """Return the tally of each of a model's finished seeds."""
    return [tally(record, result, record.profile_of(model)) for result in model.finished]


@lru_cache(maxsize=32)
def counts_of(record: Record, model: Summary) -> dict[str, np.ndarray]:
    """Return each set's counts in the form that `difference` takes. Dev's sets are `dev/NAME`."""
    seeds = [seed.groups for seed in tallies_of(record, model)]
    names = (name for name in seeds[0] if all(name in groups for groups in seeds))
    return {name: np.array([groups[name] for groups in seeds]) for name in names}


def tally(record: Record, result: Result, profile: Profile | None) -> Tally:
    """Count a run's predictions, with a cache on disk, as a large test set is slow to read."""
    key = digest(result.run_id, result.entry.evaluation_key, profile and profile.key, TALLY_VERSION)
    if kept := Tally.read_cached(path := record.cache / "tallies" / f"{key}.json"):
        return kept
    groups: dict[str, list[list[int]]] = {}
    kinds: dict[str, list[list[int]]] = {}
    alarms: dict[str, tuple[int, int]] = {}
    for predictions, sets in record.predictions(result, profile):
        counts, split = predictions.counts(), "dev" if "dev" in sets else "test"
        stored = profile.clusters.get(split) if profile else None
        clusters = np.array(stored) if stored else numbered(cluster_names(predictions.gold, {}))
        kinds |= _kinds(predictions, sets, profile) if profile else {}
        parts = profile.dev_sets() if profile and "dev" in sets else {}
        for name, at in (sets | {f"dev/{name}": at for name, at in parts.items()}).items():
            groups[name] = grouped(counts[at], clusters[at]).tolist()
            found = counts[at][counts[at, 2] == 0, 1]
            alarms[name] = int(np.count_nonzero(found)), len(found)
    made = Tally(groups=groups, kinds=kinds, alarms=alarms)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as aside:
            aside.write_text(made.model_dump_json(), encoding="utf-8")
    return made


def _kinds(
    predictions: Predictions, sets: dict[str, np.ndarray], profile: Profile
) -> dict[str, list[list[int]]]:
    seen, listed = set(profile.seen), set(profile.listed)

    @cache
    def kind_of(words: tuple[str, ...]) -> int:
        name = spelling(words, profile.rule)
        return (SEEN if name in seen else 0) + (LISTED if name in listed else 0)

    def kinds_of(entities: Entities, chosen: np.ndarray) -> np.ndarray:
        return np.fromiter((kind_of(tuple(words)) for words in entities.names(chosen)), np.int8)

    found, wanted, tables = predictions.found, predictions.wanted, {}
    for name, at in sets.items():
        in_set, gold = (entities.are_in(looked_up(at)) for entities in (found, wanted))
        guessed = kinds_of(found, in_set)
        columns = guessed[predictions.is_right[in_set]], guessed, kinds_of(wanted, gold)
        tables[name] = np.stack([np.bincount(c, minlength=4) for c in columns], axis=1).tolist()
    return tables
