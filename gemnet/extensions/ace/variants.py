"""The variants of the ACE study, each given as the settings that it changes in the full system."""

FULL, TUNING, JOINED, BRIEF = "ace", "fine-tuned", "joined", "brief"

VARIANTS: dict[str, dict[str, object]] = {
    FULL: {},
    "no-context": {"context.sentences": 1},
    "no-augmentation": {"augment.times": 1},
    "neither": {"context.sentences": 1, "augment.times": 1},
    "shuffled-neighbours": {"context.shuffled": True},
    "all-embeddings": {"ace.search": "all"},
    "random-masks": {"ace.search": "random"},
}
"""The variants that run a search, each as the settings that it changes in the full system."""
WITH_ARMS = JOINED, BRIEF
"""The variants that train `none` and each arm, and have no search of their own."""
CHOICES = [*VARIANTS, *WITH_ARMS]

BRIEF_TAGGER: dict[str, object] = {"context.sentences": 1}
BRIEF_TUNING = BRIEF_TAGGER | {"augment.times": 1, "train.epochs": 1, "train.min_updates": 0}
"""The settings of the variant `brief`'s fine-tuning: one epoch, with no entity swaps.

An encoder that has memorised the training sentences leaves the layers above it no errors from which
to learn to use a gazetteer.
"""
