"""Tiny models with random weights, in the formats that the real ones are published in."""

import json

import h5py
import numpy as np


def write_elmo(folder, seed=0):
    """Three layers of width 8. Its limits are low enough to be reached. Returns `folder`."""
    dim, filters, size, cells = 3, [[1, 2], [2, 3], [4, 5]], 4, 6
    options = {
        "char_cnn": {
            "embedding": {"dim": dim},
            "filters": filters,
            "n_highway": 1,
            "n_characters": 262,
            "max_characters_per_token": 50,
            "activation": "relu",
        },
        "lstm": {
            "dim": cells,
            "projection_dim": size,
            "n_layers": 2,
            "use_skip_connections": True,
            "cell_clip": 1,
            "proj_clip": 0.5,
        },
    }
    total = sum(count for _, count in filters)
    shapes = {"char_embed": (261, dim), "CNN_proj/W_proj": (total, size), "CNN_proj/b_proj": size}
    for at, (width, count) in enumerate(filters):
        shapes |= {f"CNN/W_cnn_{at}": (1, width, dim, count), f"CNN/b_cnn_{at}": count}
    for part in ("carry", "transform"):
        shapes |= {f"CNN_high_0/W_{part}": (total, total), f"CNN_high_0/b_{part}": total}
    for way, layer in np.ndindex(2, 2):
        stem = f"RNN_{way}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        shapes[f"{stem}/W_0"], shapes[f"{stem}/B"] = (2 * size, 4 * cells), 4 * cells
        shapes[f"{stem}/W_P_0"] = cells, size

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "elmo_tiny_options.json").write_text(json.dumps(options))
    random = np.random.default_rng(seed)
    with h5py.File(folder / "elmo_tiny_weights.hdf5", "w") as file:
        for name, shape in shapes.items():
            file[name] = random.normal(0, 0.5, shape).astype(np.float32)
    return folder
