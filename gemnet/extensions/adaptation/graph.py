"""The extra CGR inputs of `RobustMixture`, rebuilt for a packaged model's ONNX graph."""

from collections.abc import Iterator

import numpy as np

from gemnet.gazetteer.partial import ROLES
from gemnet.packager.graph import Graph, Value, Weights
from gemnet.packager.network import per_word
from gemnet.tagger.saved import SavedModel


def cgr_inputs(graph: Graph, weights: Weights, model: SavedModel, h_word: Value) -> Iterator[Value]:
    """Yield the partial matches and the projection of h_word, if the model reads them."""
    if model.config.has_partials:
        width = len(ROLES) * len(model.shape.gazetteer_types)
        yield per_word(graph, "partials", np.float16, width)
    if "glance.weight" in weights:
        yield graph.linear(h_word, *weights.layer("glance"))
