"""The recipe that gives a search's BiLSTM a mask over its inputs, stored with its weights."""

from gemnet.inputs.recipes.base import TrainSet


def with_selection(data: TrainSet) -> TrainSet:
    return data.with_shape(has_selection=True)


RECIPES = {"last": [("ace", with_selection)]}
