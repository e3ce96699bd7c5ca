"""The table of inputs, from which training and the tagger both choose those that a model reads."""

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
"""The function that makes each field of `Batch`. It returns None if a model lacks the field."""


def every_input() -> dict[str, Maker]:
    """Return `INPUTS` and the extensions' inputs, which go into `Batch.extra`."""
    return INPUTS | merged("inputs", "INPUTS")


def inputs_of(config: TrialConfig, shape: Shape, resources: Resources) -> dict[str, Input]:
    """Return the inputs that this model reads, by field of `Batch`."""
    made = {name: make(config, shape, resources) for name, make in every_input().items()}
    return {name: input_ for name, input_ in made.items() if input_}
