"""Filling templates with names, into splits that share no name and no sentence."""

import logging
import random
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate, pairwise
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.conll import write_conll
from gemnet.data.queries import Words, words_of
from gemnet.data.sentence import Sentence
from gemnet.data.slotting import Template, fill, slot_types
from gemnet.evaluation.synthetic import SEEN, TEMPLATES, UNSEEN
from gemnet.gazetteer.entries import Gazetteer

log = logging.getLogger(__name__)

SPLITS = ("train", "dev", "test")
MIN_SENTENCES = 10
MAX_NAME_WORDS = 12
HOLD_OUT_FROM_TEMPLATES = 50
"""The fewest distinct templates at which some are kept for test alone."""
ATTEMPTS = 30
"""The most times that a template is filled in search of a sentence that is not a repeat."""

_Plan = dict[str, Counter[Template]]
"""How often each split fills each template."""


def write_splits(
    folder: Path,
    counts: Mapping[Template, int],
    gazetteer: Gazetteer,
    spellings: Mapping[str, str],
    size: int,
    seed: int,
) -> tuple[dict[str, int], Counter[str]]:
    """Write train, dev and test. Return each split's size, and the entities of each type.

    `spellings` maps each slot's type to the label that is written for it.
    """
    rng = random.Random(seed)
    plan = _plan(dict(sorted(counts.items())), size, rng)
    slots = Counter[str]()
    for template, count in sum(plan.values(), Counter()).items():
        slots.update(slot_types(template) * count)
    names = _share_names(gazetteer, slots, rng)
    owners: dict[int, str] = {}  # Of each sentence, by its hash.
    sizes, entities = dict.fromkeys(SPLITS, 0), Counter[str]()

    def sentences(split: str) -> Iterator[Sentence]:
        def choose(type_: str) -> tuple[str, Words]:
            return spellings[type_], next(drawn[type_])

        drawn = {type_: _endless(of_type, rng) for type_, of_type in names[split].items()}
        order = list(plan[split].elements())
        rng.shuffle(order)
        spent = set()
        for template in order:
            in_test = SEEN if template in plan["train"] else UNSEEN
            domain = in_test if split == "test" else TEMPLATES
            for _ in range(1 if template in spent else ATTEMPTS):
                sentence = fill(template, choose, domain)
                if (owner := owners.get(key := hash(sentence.words))) is None:
                    break
            else:
                spent.add(template)
            if owner is None or owner == split == "train":  # A repeat would narrow the intervals.
                owners[key] = split
                sizes[split] += 1
                entities.update(span.type for span in sentence.spans)
                yield sentence

    for split in SPLITS:
        write_conll(folder / f"{split}.txt", sentences(split))
    if not all(sizes.values()):
        raise InputError("too few names and templates for three different splits. Add some.")
    if (short := size - sum(sizes.values())) > size // 100:
        log.warning(
            "%s sentences of dev and test were repeats, and are left out. More names would help.",
            f"{short:,}",
        )
    return sizes, entities


def _plan(counts: dict[Template, int], size: int, rng: random.Random) -> _Plan:
    """Give dev and test a tenth each. Up to half of test is from templates that only test has."""
    rest = _apportion(counts, size, rng)
    # A template with no slot is one sentence, which only train may repeat.
    plain = Counter({t: rest.pop(t) for t in list(rest) if not slot_types(t)})
    if rest.total() < MIN_SENTENCES:
        raise InputError(
            f"only {rest.total()} sentences would hold an entity, and three splits need "
            f"{MIN_SENTENCES}. Raise --sentences."
        )
    tenth = rest.total() // 10
    unseen = _hold_out(rest, tenth // 2, rng)
    dev = _apportion(rest := rest - unseen, tenth, rng)
    test = _apportion(rest := rest - dev, tenth - unseen.total(), rng)
    return {"train": rest - test + plain, "dev": dev, "test": test + unseen}


def _apportion(
    weights: Mapping[Template, int], total: int, rng: random.Random
) -> Counter[Template]:
    """Divide `total` in proportion to the weights, rounding at random without bias."""
    whole = sum(weights.values())
    offset = rng.randrange(whole)
    marks = ((so_far * total + offset) // whole for so_far in accumulate([0, *weights.values()]))
    return +Counter(
        {t: high - low for t, (low, high) in zip(weights, pairwise(marks), strict=True)}
    )


def _hold_out(fills: Counter[Template], room: int, rng: random.Random) -> Counter[Template]:
    """Choose templates for test alone. Prefer several small ones, and never take a type's last."""
    held = Counter[Template]()
    if len(fills) < HOLD_OUT_FROM_TEMPLATES:
        return held
    left = Counter(type_ for template in fills for type_ in set(slot_types(template)))
    largest = room // 4
    for template in rng.sample(list(fills), len(fills)):
        types = set(slot_types(template))
        if fills[template] <= min(room, largest) and all(left[type_] > 1 for type_ in types):
            held[template] = fills[template]
            room -= fills[template]
            left.subtract(types)
    return held


def _share_names(
    gazetteer: Gazetteer, slots: Counter[str], rng: random.Random
) -> dict[str, dict[str, list[Words]]]:
    """Divide each type's names among the splits. A name with several types stays in one split."""
    split_of: dict[Words, str] = {}
    names: dict[str, dict[str, list[Words]]] = {split: {} for split in SPLITS}
    for type_ in sorted(slots, key=lambda type_: (len(gazetteer[type_]), type_)):
        drawn = _draw(gazetteer[type_], slots[type_] * 5 // 4 + 100, rng)
        have = Counter(split_of[name] for name in drawn if name in split_of)
        for name in (name for name in drawn if name not in split_of):
            short = (split for split in SPLITS[1:] if have[split] < max(1, len(drawn) // 10))
            split_of[name] = next(short, "train") if have["train"] else "train"
            have[split_of[name]] += 1
        if len(have) < len(SPLITS):
            raise InputError(
                f"the gazetteer has {len(drawn)} usable names of the type {type_}: too few to give "
                f"each split its own. Add some, or remove the templates with <{type_}>."
            )
        for name in drawn:
            names[split_of[name]].setdefault(type_, []).append(name)
    return names


def _draw(listed: Collection[str], wanted: int, rng: random.Random) -> list[Words]:
    """Draw distinct names at random, and split only those into words."""
    left, drawn = sorted(listed), dict[Words, None]()
    while left and len(drawn) < wanted:
        at = rng.randrange(len(left))
        left[at], left[-1] = left[-1], left[at]
        words = words_of(left.pop())
        if len(words) <= MAX_NAME_WORDS and any(word[0].isalnum() for word in words):
            drawn[words] = None
    return list(drawn)


def _endless(names: list[Words], rng: random.Random) -> Iterator[Words]:
    """Cycle through the names in random order, using each once before any repeats."""
    while True:
        rng.shuffle(names)
        yield from names
