"""Each fast path against the library, or the plain code, that it stands in for."""

import copy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from support import ROOT
from torchcrf import CRF

from gemnet.config.layers import load_settings
from gemnet.core.files import save_arrays
from gemnet.inputs.examples import Examples, Text
from gemnet.inputs.pieces import PieceColumn
from gemnet.model.batch import batch_of
from gemnet.model.bert import MODEL_TYPES, SHORT, bert_states, is_bert
from gemnet.model.chain import negative_log_likelihood
from gemnet.model.dropout import dropout
from gemnet.model.experts import TransformerExpert
from gemnet.training.optimisers import make_optimiser, set_rates
from gemnet.training.update import update

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def encoder(model_type, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=50, num_hidden_layers=2, **sizes, **settings
    )
    model = transformers.AutoModel.from_config(config, add_pooling_layer=False)
    for parameter in model.parameters():  # Biases start at zero, which would hide a lost one.
        torch.nn.init.normal_(parameter, std=0.3)
    return model.eval()


def pieces(model, length):
    attend = torch.arange(length) < torch.tensor([length, 3, length - 2])[:, None]
    ids = torch.randint(5, 50, attend.shape).masked_fill(~attend, model.config.pad_token_id)
    return ids, attend, attend.flatten().nonzero()[::2, 0]


def library_states(model, ids, attend, wanted):
    return model(input_ids=ids, attention_mask=attend).last_hidden_state.flatten(0, 1)[wanted]


def with_gradients(states, model):
    weights = torch.linspace(-1, 1, states.numel()).view(states.shape)
    return states, torch.autograd.grad((states * weights).sum(), list(model.parameters()))


@pytest.mark.parametrize("length", [7, SHORT + 1])
@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_the_bert_pass_gives_the_librarys_states_and_gradients(model_type, length):
    model = encoder(model_type)
    inputs = pieces(model, length)
    assert is_bert(model)
    ours, theirs = (
        with_gradients(run(model, *inputs), model) for run in (bert_states, library_states)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


def test_in_bf16_the_bert_pass_is_about_as_exact_as_the_librarys():
    model = encoder("bert")
    inputs = pieces(model, 20)

    def outputs(run, is_bf16):
        with torch.autocast("cpu", torch.bfloat16, enabled=is_bf16):
            states = run(model, *inputs)
        states, gradients = with_gradients(states.float(), model)
        parts = {True: [], False: []}
        for (name, _), gradient in zip(model.named_parameters(), gradients, strict=True):
            parts["LayerNorm" in name].append(gradient.flatten())
        return states.detach(), torch.cat(parts[False]), torch.cat(parts[True])

    runs = outputs(library_states, False), outputs(bert_states, True), outputs(library_states, True)
    parts = list(zip(*runs, strict=True))
    for exact, ours, theirs in parts:
        assert (ours - exact).norm() < 4 * (theirs - exact).norm()
    exact, ours, _ = parts[0]  # The states.
    assert (ours - exact).norm() < 2**-6 * exact.norm()


@pytest.mark.parametrize("model_type", ["bert", "electra"])
def test_in_bf16_the_layer_norms_gradients_are_within_a_percent_in_a_large_batch(model_type):
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=50, num_hidden_layers=1, embedding_size=8, **sizes
    )
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    settings = load_settings("quick", None, []).resolve("transformer", "none").transformer
    expert = TransformerExpert(settings, model).eval()
    ids, places = torch.randint(5, 50, (128, 20)), torch.arange(128 * 20)
    batch = SimpleNamespace(pieces=(ids, ids > 0, places, places.view(ids.shape)))
    norms = [weight for name, weight in model.named_parameters() if "LayerNorm" in name]

    def gradients(is_bf16):
        with torch.autocast("cpu", torch.bfloat16, enabled=is_bf16):
            states = expert(batch)
        return torch.cat(torch.autograd.grad((states * torch.linspace(-1, 1, 16)).sum(), norms))

    exact = gradients(is_bf16=False)
    assert (gradients(is_bf16=True) - exact).norm() < 0.01 * exact.norm()


@pytest.mark.parametrize("rate", ["attention_probs_dropout_prob", "hidden_dropout_prob"])
def test_in_training_the_bert_pass_varies_as_the_librarys_does(rate):
    rates = {"attention_probs_dropout_prob": 0, "hidden_dropout_prob": 0, rate: 0.3}
    model = encoder("bert", **rates).train().requires_grad_(False)
    ids = torch.randint(5, 50, (1, 6)).expand(4_000, -1)
    inputs = ids, torch.ones_like(ids).bool(), torch.arange(ids.numel())
    ours, theirs = (run(model, *inputs).view(4_000, -1) for run in (bert_states, library_states))
    assert float(ours.std(0).mean()) == pytest.approx(float(theirs.std(0).mean()), rel=0.03)
    assert (ours.mean(0) - theirs.mean(0)).abs().mean() < 0.05 * theirs.std(0).mean()


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_compiled_layer_gives_the_same_states_for_any_shape(device):
    """For a CPU it is only traced, since generating the code takes a minute."""
    model = encoder("bert").requires_grad_(False).to(device)
    with torch.compiler.set_stance(force_backend="aot_eager" if device == "cpu" else None):
        for length in (7, 12):
            inputs = [tensor.to(device) for tensor in pieces(model, length)]
            ours = bert_states(model, *inputs, compiled=True)
            torch.testing.assert_close(ours, library_states(model, *inputs), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("length", "spread"), [(1, 1), (6, 1), (6, 30), (400, 5)])
def test_the_crf_likelihood_and_its_gradients_are_pytorch_crfs(length, spread):
    torch.manual_seed(length)
    crf = CRF(7, batch_first=True).double()
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter, std=spread)
    emissions = (spread * torch.randn(5, length, 7).double()).requires_grad_()
    tags, mask = torch.randint(7, (5, length)), torch.arange(length) < torch.randint(length, (5, 1))
    mask[:, 0] = mask[0] = True
    scores = crf.start_transitions, crf.transitions, crf.end_transitions
    ours, theirs = (
        negative_log_likelihood(emissions, tags, mask, *scores),
        -crf(emissions, tags, mask),
    )
    torch.testing.assert_close(ours, theirs.float())
    torch.testing.assert_close(
        *(
            torch.autograd.grad(loss, [emissions, *scores], materialize_grads=True)
            for loss in (ours, theirs)
        )
    )


@pytest.mark.parametrize("rate", [0.1, 0.25, 0.9])
def test_dropout_has_torchs_distribution_and_follows_its_seed(rate):
    ones = torch.ones(301, 333)
    torch.manual_seed(0)
    first, second = dropout(ones, rate, True), dropout(ones, rate, True)
    torch.manual_seed(0)
    assert torch.equal(first, dropout(ones, rate, True))
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)
    dropped = (first == 0).float()
    assert dropped.mean() == pytest.approx(rate, abs=0.005)
    for other in (dropped.roll(1), (second == 0).float()):
        assert (dropped * other).mean() == pytest.approx(rate**2, abs=0.005)
    assert dropout(ones, rate, False) is ones


@pytest.mark.parametrize("name", ["adam", "adamw", "bert_adam"])
def test_an_update_equals_clipping_and_then_a_step(name):
    options = [f"train.optimizer={name}"]
    settings = load_settings("quick", None, options).resolve("bilstm", "none").train
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 1))
    plain = copy.deepcopy(ours)
    optimisers = [make_optimiser([([*m.parameters()], 0.1)], settings) for m in (ours, plain)]
    for step, size in enumerate([100, 0.1, 5, 1]):
        inputs = size * torch.randn(8, 4)
        for optimiser in optimisers:
            set_rates(optimiser, settings, step, 4)
        update(ours(inputs).square().mean(), optimisers[0], max_norm=3)
        plain(inputs).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 3)
        optimisers[1].step()
        optimisers[1].zero_grad()
        torch.testing.assert_close(ours.state_dict(), plain.state_dict())


@pytest.mark.parametrize("room", [1, 2, 5, 8, 100])
def test_windows_equal_those_cut_one_sentence_at_a_time(tmp_path, room):
    rng = np.random.default_rng(room)
    starts = np.cumsum([0, *rng.integers(1, 15, 30)])
    word_starts = np.cumsum([0, *rng.integers(1, 4, starts[-1])])
    ids = np.arange(word_starts[-1]) + 10
    specials = {"before": np.array([1]), "after": np.array([2, 3])}
    save_arrays(tmp_path, starts=starts, ids=ids, word_starts=word_starts, **specials)
    save_arrays(tmp_path, room_and_padding=np.array([room, 0]))
    chosen = rng.permutation(30)[:20]
    examples = Examples(Text(tmp_path), {"pieces": PieceColumn(tmp_path)})
    batch = batch_of(examples, chosen, torch.device("cpu"))
    got, windows = batch.pieces, []
    for row, sentence in enumerate(chosen):
        *words, end = word_starts[starts[sentence] : starts[sentence + 1] + 1]
        last = max(words[0], end - room)
        begins = [*range(words[0], last, max(1, room // 2)), last]
        for at, piece in enumerate(words):
            nearest = min(begins, key=lambda begin: (abs(begin + room / 2 - piece - 0.25), begin))
            place = int(got.first[got.which[row, at]])
            expected = (len(windows) + begins.index(nearest), 1 + piece - nearest)
            assert divmod(place, got.ids.shape[1]) == expected
        windows += [[1, *ids[begin : min(begin + room, end)], 2, 3] for begin in begins]
    assert [row[mask].tolist() for row, mask in zip(got.ids, got.attend, strict=True)] == windows
    assert not got.ids[~got.attend].any()


@pytest.mark.slow
def test_the_step_benchmark_needs_only_torch_and_transformers():
    absent = ["ray", "mlflow", "optuna", "pydantic", "torchcrf", "ahocorasick", "psutil", "pandas"]
    code = f"import sys; sys.modules |= dict.fromkeys({absent}); import benchmarks.step as s; "
    code += "c = s.BertConfig(hidden_size=24, intermediate_size=8, num_hidden_layers=2); "
    code += "s.product_rate = lambda _: 1e9; "
    code += "print(s.measure(c, s.Hardware.detect('fp32'), 1, False)['step_gflops'])"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) > 0
