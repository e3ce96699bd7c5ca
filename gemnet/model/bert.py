"""A faster forward pass for a Hugging Face BERT, RoBERTa or XLM-R. It needs only torch.

It uses the same weights as the library's pass. Its dropout is cheaper, its attention is written for
short inputs, and its last layer skips the word pieces whose states are not used. It never inspects
the mask's values, which would make the host wait for the GPU.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from gemnet.model.dropout import dropout

MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")
SHORT = 64
"""The most word pieces at which explicit attention beats torch's fused kernel on a CPU."""


def is_bert(model: Any) -> bool:
    """Return whether `bert_states` can run this model."""
    return model.config.model_type in MODEL_TYPES and not model.config.is_decoder


def bert_states(
    model: Any, ids: Tensor, attend: Tensor, wanted: Tensor, *, compiled: bool = False
) -> Tensor:
    """Return the last layer's states, [N, width], at the `wanted` positions.

    `ids` and `attend` hold W windows of P word pieces. `wanted` indexes the flattened W * P pieces.
    """
    states = model.embeddings(input_ids=ids).flatten(0, 1)
    if ids.device.type == "cpu" and torch.is_autocast_enabled("cpu"):
        # Otherwise every residual sum would go to fp32, and back to bf16 for the next product.
        states = states.bfloat16()
    penalty = torch.where(attend, 0.0, -torch.inf)[:, None, None]  # [W, 1, 1, P]
    run = _compiled_layer() if compiled else _layer
    *layers, last = model.encoder.layer
    for layer in layers:
        states = run(layer, states, penalty, None)
    return run(last, states, penalty, wanted)


@cache
def _compiled_layer() -> Callable[..., Tensor]:
    """Compile `_layer` once, for all layers and for batches of any shape."""
    return torch.compile(_layer, dynamic=True)


def _layer(layer: Any, states: Tensor, penalty: Tensor, wanted: Tensor | None) -> Tensor:
    context = _attention(layer.attention.self, states, penalty)  # [W * P, width]
    if wanted is not None:
        context, states = context.index_select(0, wanted), states.index_select(0, wanted)
    states = _add_and_norm(layer.attention.output, context, states)
    inner = layer.intermediate.intermediate_act_fn(_linear(layer.intermediate.dense, states))
    return _add_and_norm(layer.output, inner, states)


def _attention(attention: Any, states: Tensor, penalty: Tensor) -> Tensor:
    shape = (len(penalty), penalty.shape[-1], attention.num_attention_heads, -1)
    query, key, value = (  # [W, heads, P, width of a head]
        _linear(part, states).view(shape).transpose(1, 2)
        for part in (attention.query, attention.key, attention.value)
    )
    rate = attention.dropout.p if attention.training else 0.0
    penalty = penalty.to(query.dtype)
    if states.device.type == "cpu" and penalty.shape[-1] <= SHORT:
        # Keys first, so that softmax runs along all queries at once and not on many short rows.
        scores = (key @ query.mT).permute(2, 0, 1, 3).contiguous()  # [P, W, heads, P]
        scores = torch.add(penalty.permute(3, 0, 1, 2), scores, alpha=query.shape[-1] ** -0.5)
        context = dropout(scores.softmax(dim=0), rate, training=True).permute(1, 2, 3, 0) @ value
    else:
        context = nn.functional.scaled_dot_product_attention(query, key, value, penalty, rate)
    return context.transpose(1, 2).reshape(states.shape)


def _add_and_norm(output: Any, inputs: Tensor, residual: Tensor) -> Tensor:
    """Project, add the residual and normalise. `keep_norms_in_fp32` says why the norm is fp32."""
    update = dropout(_linear(output.dense, inputs), output.dropout.p, output.training)
    return output.LayerNorm((update + residual).float()).to(residual.dtype)


def _linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """Apply a linear layer. On a CPU, add the bias separately: fused, bf16 is a fifth slower."""
    if inputs.device.type != "cpu":
        return layer(inputs)
    product = nn.functional.linear(inputs, layer.weight)
    return product.add_(layer.bias.to(product.dtype))
