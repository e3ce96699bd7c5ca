"""ELMo (Peters et al. 2018), from its published options and weights. Sentences share no state.

Shapes: D = 2 directions, P the projection's size, H the cell's.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.utils.rnn import pack_padded_sequence

from gemnet.core.errors import InputError, first_line
from gemnet.data.files import is_litter
from gemnet.extensions.embeddings.base import TENSORS, WordModel, distinct_words, write_converted

SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, PADDING = range(256, 261)
# These bound memory. At the published sizes, a word takes 0.2 MB and a row of gates 0.13 MB.
WORDS_AT_ONCE, ROWS_AT_ONCE = 256, 1024
_GIVE = "Give a folder with ELMo's options (.json) and weights (.hdf5)."


class _Embedding(BaseModel):
    dim: PositiveInt


class _Cnn(BaseModel):
    embedding: _Embedding
    filters: list[tuple[PositiveInt, PositiveInt]] = Field(min_length=1)
    """The width and the number of filters of each convolution."""
    n_highway: int
    max_characters_per_token: int = Field(ge=3)
    activation: Literal["relu", "tanh"]


class _Lstm(BaseModel):
    dim: PositiveInt
    projection_dim: PositiveInt
    n_layers: PositiveInt
    use_skip_connections: bool
    cell_clip: PositiveFloat | None = None
    proj_clip: PositiveFloat | None = None


class _Options(BaseModel):
    char_cnn: _Cnn
    lstm: _Lstm


class Elmo(WordModel):
    """A character CNN and a bidirectional LSTM language model. Each layer gives a word a vector."""

    @staticmethod
    def convert(path: Path, folder: Path, lowercase: bool, encoding: str) -> None:
        import h5py

        options_path, weights_path = elmo_files(path)
        options = _read_options(options_path)
        try:
            with h5py.File(weights_path, "r") as file:
                tensors = _read_weights(file, options)
        except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                f"{weights_path}: cannot be read as the ELMo that {options_path.name} describes "
                f"({first_line(error)}). Check that it is whole, and that the two belong together."
            ) from error
        write_converted(folder, tensors, options=options.model_dump())

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        options = _Options(**self._facts["options"])
        self._cnn, self._lstm = options.char_cnn, options.lstm
        self.layers, self.width = 1 + self._lstm.n_layers, 2 * self._lstm.projection_dim
        for name, tensor in load_file(folder / TENSORS).items():
            self.register_buffer(name, tensor)

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        words, which = distinct_words(sentences)
        spellings = [[SENTENCE_START], [SENTENCE_END], *(w.encode(errors="ignore") for w in words)]
        blocks = range(0, len(spellings), WORDS_AT_ONCE)
        table = torch.cat([self._words(spellings[at : at + WORDS_AT_ONCE]) for at in blocks])

        # Each direction reads its own boundary token and then the words, but not the other token.
        count, longest = which.shape
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        mirror = (lengths[:, None] - 1 - torch.arange(longest)).clamp(min=0)  # [B, L]
        boundaries = torch.arange(2)[:, None, None].expand(2, count, 1)
        read = torch.cat([boundaries, 2 + torch.stack([which, which.gather(1, mirror)])], dim=2)
        # Packed, so that no work is spent on padding: N rows, one step after another.
        places = torch.arange(count * (longest + 1)).view(count, longest + 1)
        packed = pack_padded_sequence(places, lengths + 1, batch_first=True, enforce_sorted=False)
        row_of = torch.zeros(places.numel(), dtype=torch.long)
        row_of[packed.data] = torch.arange(len(packed.data))
        ahead = row_of.view_as(places)[:, 1:]  # [B, L], into N
        back = ahead.gather(1, mirror)

        states = table[read.flatten(1)[:, packed.data]]  # [D, N, P]
        output = table.new_empty(count, longest, self.layers, 2, table.shape[1])
        for layer in range(self.layers):
            if layer:
                new = self._layer(layer - 1, states, packed.batch_sizes.tolist())
                states = new + states if layer > 1 and self._lstm.use_skip_connections else new
            output[:, :, layer, 0], output[:, :, layer, 1] = states[0][ahead], states[1][back]
        return output.flatten(3)

    def _words(self, spellings: Sequence[Sequence[int]]) -> Tensor:
        """Encode U words from their bytes with the character CNN, as [U, P]."""
        cnn, get = self._cnn, self.get_buffer
        # One window of padding alone gives the same maximum as many do.
        needed = max(map(len, spellings)) + 2 + max(width for width, _ in cnn.filters)
        ids = np.full((len(spellings), min(cnn.max_characters_per_token, needed)), PADDING)
        for row, spelling in zip(ids, spellings, strict=True):
            framed = [WORD_START, *spelling[: cnn.max_characters_per_token - 2], WORD_END]
            row[: len(framed)] = framed
        characters = get("characters")[torch.from_numpy(ids)]  # [U, C, dim]
        # Convolve by matrix products, since a GPU's convolutions round to TF32 by default.
        found = [
            (characters.unfold(1, width, 1).flatten(2) @ get(f"filters{at}")).amax(1)
            for at, (width, _) in enumerate(cnn.filters)
        ]
        x = getattr(torch, cnn.activation)(torch.cat(found, dim=1) + get("filters_bias"))
        for at in range(cnn.n_highway):
            both = torch.addmm(get(f"highway{at}_bias"), x, get(f"highway{at}"))
            gate, changed = both.chunk(2, dim=1)
            x = torch.lerp(x, changed.relu(), gate.sigmoid())
        return torch.addmm(get("projection_bias"), x, get("projection"))

    def _layer(self, layer: int, inputs: Tensor, sizes: list[int]) -> Tensor:
        """Run one LSTM layer on packed inputs [D, N, P], and return states of the same shape.

        `sizes` holds the number of rows at each step, and never increases.
        """
        lstm = self._lstm
        entry, recurrent, bias, projection = (
            self.get_buffer(f"lstm{layer}_{name}")
            for name in ("input", "recurrent", "bias", "projection")
        )
        state = inputs.new_zeros(2, sizes[0], lstm.projection_dim)
        cell = inputs.new_zeros(2, sizes[0], lstm.dim)
        states, done, steps = [], 0, max(1, ROWS_AT_ONCE // sizes[0])
        for at in range(0, len(sizes), steps):
            block = sizes[at : at + steps]
            products = torch.baddbmm(bias, inputs[:, done : done + sum(block)], entry)
            done += sum(block)
            for product in products.split(block, dim=1):  # [D, rows, 4H]
                rows = product.shape[1]
                gates = torch.baddbmm(product, state[:, :rows], recurrent)
                admit, candidate, keep, show = gates.chunk(4, dim=2)
                cell = keep.sigmoid() * cell[:, :rows] + admit.sigmoid() * candidate.tanh()
                cell = _clamp(cell, lstm.cell_clip)
                state = _clamp((show.sigmoid() * cell.tanh()) @ projection, lstm.proj_clip)
                states.append(state)
        return torch.cat(states, dim=1)


def _clamp(values: Tensor, limit: float | None) -> Tensor:
    return values if limit is None else values.clamp(-limit, limit)


def elmo_files(path: Path) -> tuple[Path, Path]:
    """Find the options file and the weights file, given their folder or the weights file."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. {_GIVE}")
    if path.is_dir():
        weights = _only(path, "weights", (".hdf5", ".h5"), "Give the weights file itself.")
    elif path.suffix.lower() in (".hdf5", ".h5"):
        weights = path
    else:
        raise InputError(f"{path}: this is not an HDF5 file. {_GIVE}")
    twin = weights.with_name(f"{weights.stem.replace('weights', 'options')}.json")
    if twin.is_file():
        return twin, weights
    return _only(weights.parent, "options", (".json",), f"Name its own {twin.name}."), weights


def _only(folder: Path, role: str, suffixes: tuple[str, ...], remedy: str) -> Path:
    """Find the one file with these suffixes, preferring those with `role` in their name."""
    files = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in suffixes]
    files = [path for path in files if path.is_file() and not is_litter(path)]
    files = [path for path in files if role in path.name.lower()] or files
    if not files:
        raise InputError(f"{folder}: has no {role} file ({' or '.join(suffixes)}). {_GIVE}")
    if len(files) > 1:
        names = ", ".join(path.name for path in files)
        raise InputError(f"{folder}: several files could be ELMo's {role}: {names}. {remedy}")
    return files[0]


def _read_options(path: Path) -> _Options:
    try:
        return _Options.model_validate_json(path.read_bytes())
    except ValidationError as error:
        fault = error.errors()[0]
        problem = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
    except OSError as error:
        problem = first_line(error)
    raise InputError(
        f"{path}: cannot be read as ELMo's options ({problem}). "
        "Use the file that was published with the weights."
    )


def _read_weights(file: Any, options: _Options) -> dict[str, Tensor]:
    """Read and check the weights. A matrix is [inputs, outputs], with D in front for an LSTM."""

    def read(name: str, *shape: int) -> Tensor:
        if name not in file:
            raise ValueError(f"it has no {name}")
        array = np.asarray(file[name], dtype=np.float32)
        if array.shape != shape:
            raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} holds values that are not finite")
        return torch.from_numpy(array)

    cnn, cells, size = options.char_cnn, options.lstm.dim, options.lstm.projection_dim
    dim, total = cnn.embedding.dim, sum(count for _, count in cnn.filters)
    tensors, biases = {"characters": read("char_embed", PADDING + 1, dim)}, []
    for at, (width, count) in enumerate(cnn.filters):
        filters = read(f"CNN/W_cnn_{at}", 1, width, dim, count)[0]
        tensors[f"filters{at}"] = filters.transpose(0, 1).flatten(0, 1)  # As `unfold` orders them.
        biases.append(read(f"CNN/b_cnn_{at}", count))
    tensors["filters_bias"] = torch.cat(biases)
    for at in range(cnn.n_highway):
        for suffix, letter, shape in (("", "W", (total, total)), ("_bias", "b", (total,))):
            parts = [read(f"CNN_high_{at}/{letter}_{x}", *shape) for x in ("carry", "transform")]
            tensors[f"highway{at}{suffix}"] = torch.cat(parts, dim=-1)
    tensors["projection"] = read("CNN_proj/W_proj", total, size)
    tensors["projection_bias"] = read("CNN_proj/b_proj", size)
    for layer in range(options.lstm.n_layers):
        stems = [f"RNN_{way}/RNN/MultiRNNCell/Cell{layer}/LSTMCell" for way in range(2)]
        both = torch.stack([read(f"{stem}/W_0", 2 * size, 4 * cells) for stem in stems])
        bias = torch.stack([read(f"{stem}/B", 4 * cells) for stem in stems])
        bias[:, 2 * cells : 3 * cells] += 1  # TensorFlow adds this to the forget gate as it runs.
        projection = torch.stack([read(f"{stem}/W_P_0", cells, size) for stem in stems])
        tensors |= {
            f"lstm{layer}_input": both[:, :size].contiguous(),
            f"lstm{layer}_recurrent": both[:, size:].contiguous(),
            f"lstm{layer}_bias": bias[:, None],
            f"lstm{layer}_projection": projection,
        }
    return tensors
