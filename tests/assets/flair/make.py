"""Makes the files beside it: random models that flair saved, and flair's vectors from them.

Run in an environment of its own, with flair==0.15.1.
"""

import json
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from flair.data import Dictionary, Sentence
from flair.embeddings import FlairEmbeddings
from flair.models import LanguageModel

SENTENCES = [["the", "Café", "in", "東京", "is", "shut", "?"], ["a"], ["ten", "🙂", "cats"]]


def make(path, is_zip, is_used, **settings):
    dictionary = Dictionary()
    for character in "\n acefhinstCé東":
        dictionary.add_item(character)
    if is_used:  # As in training, which leaves a defaultdict in it.
        dictionary.get_idx_for_items(["a"])
    model = LanguageModel(dictionary, hidden_size=5, embedding_size=3, **settings)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=0.7)
    with patch("torch.save", partial(torch.save, _use_new_zipfile_serialization=is_zip)):
        model.save(path)
    return vectors(path, SENTENCES)


def vectors(path, sentences):
    sentences = [Sentence(words) for words in sentences]
    FlairEmbeddings(str(path)).embed(sentences)
    return [[[round(x, 7) for x in word.embedding.tolist()] for word in own] for own in sentences]


if __name__ == "__main__":
    torch.manual_seed(0)
    here = Path(__file__).parent
    expected = {
        "forward.pt": make(here / "forward.pt", True, True, is_forward_lm=True, nlayers=1),
        "backward.pt": make(
            here / "backward.pt", False, False, is_forward_lm=False, nlayers=2, nout=4
        ),
    }
    (here / "expected.json").write_text(json.dumps({"sentences": SENTENCES, **expected}) + "\n")
