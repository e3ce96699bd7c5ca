"""The rows of the ACE study, each as its changes to the full system."""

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
WITH_ARMS = JOINED, BRIEF
"""They train `none` and each arm, with no search of their own."""
CHOICES = [*VARIANTS, *WITH_ARMS]

BRIEF_TAGGER: dict[str, object] = {"context.sentences": 1}
BRIEF_TUNING = BRIEF_TAGGER | {"augment.times": 1, "train.epochs": 1, "train.min_updates": 0}
"""An encoder that knows the training sentences by heart leaves the layers above it no error from
which to learn to use a gazetteer. So it reads them once, and never sees the entity swaps."""
