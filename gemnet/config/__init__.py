"""A trial's settings: their schema, the presets, the arms and the search spaces."""
