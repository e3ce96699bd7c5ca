"""The rows of the ACE study, each as its changes to the full system."""

FULL, TUNING, JOINED = "ace", "fine-tuned", "joined"

VARIANTS: dict[str, dict[str, object]] = {
    FULL: {},
    "no-context": {"context.sentences": 1},
    "no-augmentation": {"augment.times": 1},
    "neither": {"context.sentences": 1, "augment.times": 1},
    "shuffled-neighbours": {"context.shuffled": True},
    "all-embeddings": {"ace.search": "all"},
    "random-masks": {"ace.search": "random"},
}
CHOICES = [*VARIANTS, JOINED]
