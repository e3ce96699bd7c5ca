"""The role in which a transformer is fine-tuned to become an embedding, and its presets."""

from pathlib import Path

FINE_TUNE = "fine-tune"
ROLES = [FINE_TUNE]
PRESETS = Path(__file__).parent
