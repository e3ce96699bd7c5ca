"""The inputs that a model reads. Preparation and the tagger both get them here."""

from collections.abc import Callable

from gemnet.config.schema import TrialConfig
from gemnet.extensions import merged
from gemnet.inputs import context, matches, words
from gemnet.inputs.base import Input, Resources
from gemnet.inputs.shape import Shape

Maker = Callable[[TrialConfig, Shape, Resources], Input | None]

INPUTS: dict[str, Maker] = {
    "words": words.for_bilstm,
    "phrase_words": words.for_subtagger,
    "pieces": context.for_transformer,
    "matches": matches.for_fusion,
}
"""By field of `Batch`. Each gives None for a model that does not read it."""


def every_input() -> dict[str, Maker]:
    """Return `INPUTS` and the extensions' inputs, which go into `Batch.extra`."""
    return INPUTS | merged("inputs", "INPUTS")


def inputs_of(config: TrialConfig, shape: Shape, resources: Resources) -> dict[str, Input]:
    made = {name: make(config, shape, resources) for name, make in every_input().items()}
    return {name: input_ for name, input_ in made.items() if input_}
