"""What a GPU would be asked to do, counted without one: python -m benchmarks.launches

Tensors on torch's `meta` device take the paths that a GPU's do. An operation is a call that torch
dispatches. A view launches nothing. cuDNN's LSTM and fused attention are counted as one.
Reading a value back would make the host wait. On `meta` it raises, so a counted step has none.
"""

import json
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import BertConfig, BertModel

from gemnet.config.layers import load_settings
from gemnet.inputs.pieces import PieceInputs
from gemnet.inputs.shape import Shape
from gemnet.model.batch import Batch
from gemnet.model.crf import CrfDecoder
from gemnet.model.network import Network
from gemnet.training.optimisers import make_optimiser
from gemnet.training.update import update

SIZE, TYPES, LENGTHS = 32, list("ABCDEF"), (8, 25, 60)
TAGS = 2 * len(TYPES) + 1
META = torch.device("meta")


class Count(TorchDispatchMode):
    operations = views = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.operations += 1
        self.views += func.is_view
        return func(*args, **(kwargs or {}))


def counted(work: Callable[[], object]) -> tuple[int, int]:
    """All operations, and those that do more than make a view."""
    with Count() as count:
        work()
    return count.operations, count.operations - count.views


def batch(length: int) -> Batch:
    ids = torch.zeros(SIZE, length, dtype=torch.long, device=META)
    pieces = PieceInputs(ids, ids.bool(), ids.flatten(), ids)
    matches = torch.zeros(SIZE, length, TAGS, device=META)
    return Batch(ids.bool(), ids, pieces=pieces, matches=matches)


def crf(length: int) -> dict[str, tuple[int, int]]:
    decoder, words = CrfDecoder(TAGS, len(TYPES)).to(META), batch(length)
    decoder.emit = torch.nn.Identity()  # type: ignore[assignment]
    states = torch.zeros(SIZE, length, TAGS, device=META, requires_grad=True)
    return {
        "CRF loss and gradient": counted(lambda: decoder.loss(states, words).backward()),
        "Decoding": counted(torch.no_grad()(lambda: decoder.decode(states, words))),
    }


def step(length: int) -> dict[str, tuple[int, int]]:
    """`moe` with BERT base: forward, backward, clipping and AdamW."""
    config = load_settings("quick", None, []).resolve("transformer", "moe")
    with META:
        network = Network(
            config, Shape(labels=TYPES, gazetteer_types=TYPES), BertModel(BertConfig())
        )
    optimiser = make_optimiser([([*network.parameters()], 1e-5)], config.train)
    with (
        patch(
            "gemnet.model.layers.run_lstm",
            lambda lstm, inputs: inputs @ lstm.weight_ih_l0.T[:, : lstm.hidden_size],
        ),
        patch(
            "torch.nn.functional.scaled_dot_product_attention",
            lambda q, k, v, *_: torch.addcmul(q, k, v),
        ),
        patch("gemnet.model.network._full_precision", nullcontext),
        patch("torch.optim.adam._device_dtype_check_for_fused"),
        patch("torch.nn.utils.clip_grad._has_foreach_support", return_value=True),
    ):
        counts = [counted(lambda: update(network.loss(batch(length)), optimiser, 5)) for _ in "12"]
    return {"A whole step": counts[-1]}  # The first makes the optimiser's state.


def main() -> None:
    print(json.dumps({length: crf(length) | step(length) for length in LENGTHS}, indent=1))


if __name__ == "__main__":
    main()
