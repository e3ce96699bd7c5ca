"""Whether a later text rule gives a trial other inputs than the first did.

Much English text reads alike under both, and those trials keep the keys of their stored runs.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, filterfalse
from pathlib import Path

from gemnet.core.cache import Cache
from gemnet.data.corpus import Split
from gemnet.data.text import TextRule
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.matcher import Matcher, Overlaps
from gemnet.inputs.encoders import Encoder, cuts_alike_after_a_space
from gemnet.inputs.pieces import needs_space
from gemnet.inputs.recipes.phrases import phrase_of
from gemnet.inputs.spec import RESULTS_VERSION, Changed, TrainingSpec, read_log, read_names


def changed_by_rule(spec: TrainingSpec, cache: Path | None) -> Changed:
    """Each comparison is made once, and its answer kept in the folder `cache`."""
    config, corpus, new = spec.config, spec.corpus, spec.config.rule
    if new == (old := new._replace(version=1)):
        return "nothing"
    if new.loose:  # No run of the first release had it.
        return "training"

    def once(key: list[object], compare: Callable[[], bool]) -> bool:
        if cache:
            with suppress(OSError):
                return Cache(cache, (RESULTS_VERSION, new)).json("rule", key, compare)
        return compare()

    def reads_otherwise(*splits: Split) -> bool:
        both, text = _Comparison(spec, splits, old, new), [split.digest for split in splits]
        if once(["forms", text], both.forms):
            return True
        if not spec.gazetteers:
            return False
        key = [text, spec.digests["gazetteer"]]
        if config.robust:  # Partial matches count every name, and any may be put in a query.
            return once(["any name", key], both.any_spelling)
        if config.coverage or config.augment:  # They make other names, or other sentences.
            return once(["usable name", key], both.usable_spelling)
        if config.subtagger and once(["phrases", key], both.phrases):
            return True
        overlaps = config.matcher.overlaps if config.matcher else "all"
        return once(["matches", key, overlaps], lambda: both.matches(overlaps))

    def log_differs() -> bool:
        return read_log(spec.unlabelled, old.version) != read_log(spec.unlabelled, new.version)

    for encoder in (spec.encoder, *(embedding.encoder for embedding in spec.embeddings)):
        if not (encoder and encoder.folder) or cuts_alike_after_a_space(encoder):
            continue
        if once(["pieces", encoder.revision], partial(_is_respaced, encoder)):
            return "training"
    if reads_otherwise(corpus.train, corpus.dev) or (
        spec.unlabelled and once(["log", spec.digests["unlabelled"]], log_differs)
    ):
        return "training"
    return "test" if corpus.test.sentences and reads_otherwise(corpus.test) else "nothing"


def _is_respaced(encoder: Encoder) -> bool:
    from gemnet.model.pretrained import tokenizer_of

    return needs_space(tokenizer_of(encoder))


@dataclass(frozen=True)
class _Comparison:
    """Each method says whether that differs between the rules. None treats ASCII otherwise."""

    spec: TrainingSpec
    splits: Sequence[Split]
    old: TextRule
    new: TextRule

    def forms(self) -> bool:
        return any(self.old.form(word) != self.new.form(word) for word in self._words)

    def any_spelling(self) -> bool:
        return bool(self._respelt_words or self._respelt_names)

    def usable_spelling(self) -> bool:
        return bool(self._respelt_words or self._usable_names)

    def phrases(self) -> bool:
        return any(phrase_of(n, self.old) != phrase_of(n, self.new) for n in self._respelt_names)

    def matches(self, overlaps: Overlaps) -> bool:
        """Only sentences with a respelt word, or all atoms of a respelt name, are matched."""
        names: dict[str, list[set[str]]] = {}
        for atoms in self._usable_names:
            names.setdefault(max(atoms, key=len), []).append(atoms)
        atoms_of = {word: self._atoms(word) for word in self._words}
        suspect = self._respelt_words | {w for w in atoms_of if not atoms_of[w].isdisjoint(names)}

        def may_differ(words: Sequence[str]) -> bool:
            own = set().union(*map(atoms_of.__getitem__, words))
            needed = chain.from_iterable(names[atom] for atom in own & names.keys())
            return not self._respelt_words.isdisjoint(words) or any(map(own.issuperset, needed))

        blocks = (block for split in self.splits for block in split.sentences.word_blocks())
        touched = filterfalse(suspect.isdisjoint, chain.from_iterable(blocks))
        if not (sentences := list(filter(may_differ, touched))):
            return False
        words = set(chain.from_iterable(sentences))
        near = _between(self._gazetteer, set().union(*map(atoms_of.__getitem__, words)))
        before, after = (Matcher(near, rule, words).find for rule in (self.old, self.new))
        return any(before(own, overlaps) != after(own, overlaps) for own in sentences)

    @property
    def _gazetteer(self) -> Gazetteer:
        return read_names(self.spec.gazetteers)

    @cached_property
    def _words(self) -> set[str]:
        return {word for split in self.splits for word in split.sentences.vocabulary}

    @cached_property
    def _respelt_words(self) -> set[str]:
        return set(self._respelt(self._words))

    @cached_property
    def _respelt_names(self) -> list[str]:
        return self._respelt(chain.from_iterable(self._gazetteer.values()))

    @cached_property
    def _usable_names(self) -> list[set[str]]:
        """The atoms of each respelt name that the splits' words can spell, under either rule."""
        known = set().union(*map(self._atoms, self._words))
        rules = self.old, self.new
        spelt = (set(rule.atoms(name)) for name in self._respelt_names for rule in rules)
        return [atoms for atoms in spelt if atoms and atoms <= known]

    def _atoms(self, word: str) -> set[str]:
        return {*self.old.atoms(word), *self.new.atoms(word)}

    def _respelt(self, texts: Iterable[str]) -> list[str]:
        """Few characters can make a difference, so those are found first."""

        def differs(text: str) -> bool:
            return self.old.atoms(text) != self.new.atoms(text)

        foreign = list(filterfalse(str.isascii, texts))
        # No accent merges with a q, and a Greek capital has another small letter at a word's end.
        odd = {c for c in set("".join(foreign)) if differs(f"q{c}q") or differs(f"q{c}")}
        return list(filter(differs, filterfalse(odd.isdisjoint, foreign)))


def _between(gazetteer: Gazetteer, atoms: set[str]) -> Gazetteer:
    """Less the names whose first or last word is plainly none of `atoms`, which are nearly all."""
    lowered = {atom.lower() for atom in atoms}

    def with_word(at: int, names: Iterable[str]) -> list[str]:
        return [
            name
            for name in names
            if (word := name.split(" ")[at].lower()) in lowered
            or not (word.isascii() and word.isalnum())
        ]

    return {type_: with_word(-1, with_word(0, names)) for type_, names in gazetteer.items()}
