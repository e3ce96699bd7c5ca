"""Each family's tokenizer marks words, frames a sentence and pads a batch in its own way."""

import json
import string
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers.pre_tokenizers import ByteLevel
from trials import CPU, unlabelled

from gemnet.config.schema import TransformerSettings
from gemnet.core.errors import InputError
from gemnet.data.text import TextRule
from gemnet.inputs.base import Resources
from gemnet.inputs.encoders import find_encoder
from gemnet.inputs.examples import Examples
from gemnet.inputs.pieces import Pieces
from gemnet.inputs.shared import SharedFiles
from gemnet.model.batch import batch_of
from gemnet.model.experts import TransformerExpert
from gemnet.model.huggingface import load_transformer
from gemnet.model.pretrained import load_tokenizer, most_pieces, pretrained

SENTENCES = [
    ["The", "theatre", "in", "東京", "isn't", "the", "Café", "."],
    ["in"],
    ["U.S.", "🙂", "then", ",", "1,200"],
]
LETTERS = [*string.ascii_letters, *string.digits, *".,'é東京"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES |= {"intermediate_size": 16, "max_position_embeddings": 66}


def numbered(pieces):
    return {piece: id_ for id_, piece in enumerate(pieces)}


def unigrams(special):
    pieces = ["▁", "▁the", "▁in", "▁T", "he", *LETTERS]
    return [(piece, 0.0) for piece in special] + [(piece, -1.0) for piece in pieces]


def bert():
    """Cased, as the multilingual one is, which also has each Chinese character for a piece."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "The", "in"]
    pieces += [prefix + letter for prefix in ("", "##") for letter in LETTERS]
    tokenizer = transformers.BertTokenizer(vocab=numbered(pieces), do_lower_case=False)
    return tokenizer, transformers.BertConfig(**SIZES)


def roberta():
    merges = [("h", "e"), ("Ġ", "t"), ("Ġt", "he"), ("i", "n"), ("Ġ", "in"), ("Ġ", "T")]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    vocab = numbered([*pieces, *map("".join, merges)])
    tokenizer = transformers.RobertaTokenizer(vocab=vocab, merges=merges)
    return tokenizer, transformers.RobertaConfig(**SIZES)


def modernbert():
    """Its tokenizer has no class of its own, and takes no notice of `add_prefix_space`."""
    backend = roberta()[0].backend_tokenizer
    backend.pre_tokenizer = ByteLevel(add_prefix_space=False)
    special = {"cls_token": "<s>", "sep_token": "</s>", "pad_token": "<pad>", "unk_token": "<unk>"}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **special)
    ids = dict.fromkeys(["bos_token_id", "cls_token_id"], 0)
    ids |= dict.fromkeys(["eos_token_id", "sep_token_id"], 2)
    return tokenizer, transformers.ModernBertConfig(**SIZES, **ids)


def deberta():
    vocab = unigrams(["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"])
    return transformers.DebertaV2Tokenizer(vocab=vocab), transformers.DebertaV2Config(**SIZES)


def xlm_roberta():
    vocab = unigrams(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    return transformers.XLMRobertaTokenizer(vocab=vocab), transformers.XLMRobertaConfig(**SIZES)


def xlnet():
    vocab = unigrams(["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>"])
    tokenizer = transformers.XLNetTokenizer(vocab=vocab)
    assert tokenizer.padding_side == "left"
    assert tokenizer.convert_ids_to_tokens(tokenizer("in").input_ids) == ["▁in", "<sep>", "<cls>"]
    return tokenizer, transformers.XLNetConfig(d_model=16, n_layer=2, n_head=2, d_inner=16)


def our_states(location, sentences):
    tokenizer, model = load_tokenizer(location), load_transformer(location)
    pieces = Pieces(512, Resources(tokenizer=lambda: (tokenizer, most_pieces(tokenizer, model))))
    examples = Examples.in_memory(unlabelled(sentences), {"pieces": pieces})
    batch = batch_of(examples, np.arange(len(sentences)), CPU.device)
    settings = TransformerSettings(max_pieces=512, train_embeddings=True, dropout=0)
    return TransformerExpert(settings, model).eval()(batch)


def library_states(location, sentences):
    """With the library's own settings and padding."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(location)
    model = transformers.AutoModel.from_pretrained(location)
    # RoBERTa spells a word differently after a space, and there the first word has one too.
    space = " " * (model.config.model_type in ("roberta", "modernbert"))
    texts = [space + " ".join(words) for words in sentences]
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    states = model(**inputs).last_hidden_state
    for row, words in enumerate(sentences):
        # Found by counting the pieces of the text so far: offsets leave out a lone space's piece.
        before = [space + " ".join(words[:at]) for at in range(1, len(words))]
        counts = [0, *(len(tokenizer.tokenize(text)) for text in before)]
        yield states[row, inputs.sequence_ids(row).index(0) + np.array(counts)]


def saved(family, folder):
    tokenizer, config = family()
    config.vocab_size, config.pad_token_id = len(tokenizer), tokenizer.pad_token_id
    config.initializer_range = 0.5  # So that context and positions matter.
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    assert len(tokenizer.tokenize("in the")) == 2 < len(tokenizer.tokenize("theatre"))
    return folder


@pytest.mark.parametrize("family", [bert, roberta, modernbert, deberta, xlm_roberta, xlnet])
@torch.no_grad()
def test_a_word_has_the_librarys_state_at_its_first_piece(family, tmp_path):
    saved(family, tmp_path)
    ours, expected = our_states(str(tmp_path), SENTENCES), library_states(tmp_path, SENTENCES)
    for rows, own in zip(ours, expected, strict=True):
        torch.testing.assert_close(rows[: len(own)], own, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", [bert, roberta, modernbert])
def test_the_text_rule_changes_only_the_pieces_that_need_a_space(family, tmp_path):
    folder = saved(family, tmp_path / "encoder")
    tokenizer, ids = load_tokenizer(str(folder)), set()
    pieces = Pieces(64, Resources(tokenizer=lambda: (tokenizer, 64)))
    for version in (1, 2):
        text = replace(unlabelled(SENTENCES), rule=TextRule(version=version))
        ids.add(pieces.encode(text)["ids"].tobytes())
    assert len(ids) == (2 if family is modernbert else 1)


def opened(folder):
    return pretrained(find_encoder(str(folder)), SharedFiles([]))


@pytest.mark.parametrize(
    "change", [{"num_hidden_layers": 3}, {"intermediate_size": 8}, {"model_type": "distilbert"}]
)
def test_weights_that_do_not_fit_their_config_are_refused(change, tmp_path):
    config = saved(bert, tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=r"do not fit its config\.json\. \d+ of its tensors"):
        opened(tmp_path)


def test_a_missing_weight_that_is_never_read_is_no_fault(tmp_path):
    weights = load_file(path := saved(bert, tmp_path) / "model.safetensors")
    kept = {name: weight.clone() for name, weight in weights.items() if "pooler" not in name}
    assert len(kept) < len(weights)
    path.unlink()
    save_file(kept, path)
    assert opened(tmp_path).sizes.width == 16


@pytest.mark.skipif(bool(find_spec("sentencepiece")), reason="sentencepiece is installed")
def test_a_missing_sentencepiece_is_named(tmp_path):
    (saved(deberta, tmp_path) / "tokenizer.json").rename(tmp_path / "spm.model")
    with pytest.raises(InputError, match="pip install sentencepiece"):
        opened(tmp_path)
