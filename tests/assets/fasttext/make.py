"""Makes the files beside it: models that fastText trained and saved, and its vectors from them.

Run in an environment of its own, with fasttext-wheel==0.9.2.
"""

import json
import tempfile
from pathlib import Path

import fasttext

LINES = ["the café in 東京 is shut", "a cat sat in the café", "ten cats sat", "the tin is a tin"]
SENTENCES = [["the", "café", "東京", "a", "</s>"], ["cafés", "x", "京都", "🙂", "The", "tin" * 30]]

if __name__ == "__main__":
    here, expected = Path(__file__).parent, {"sentences": SENTENCES}
    # With fewer than ten threads, this version leaves part of its table uninitialised.
    common = {"dim": 4, "minCount": 1, "thread": 10, "verbose": 0}
    with tempfile.TemporaryDirectory() as folder:
        text, labelled = Path(folder, "text"), Path(folder, "labelled")
        text.write_text("".join(f"{line}\n" for line in LINES * 20))
        labelled.write_text("".join(f"__label__{at % 2} {x}\n" for at, x in enumerate(LINES * 20)))
        models = {
            "ngrams.bin": fasttext.train_unsupervised(
                str(text), minn=1, maxn=4, bucket=307, t=1, **common
            ),
            "classifier.bin": fasttext.train_supervised(str(labelled), **common),
        }
        for name, model in models.items():
            model.save_model(str(here / name))
            expected[name] = [
                [[round(x, 8) for x in model.get_word_vector(word).tolist()] for word in words]
                for words in SENTENCES
            ]
        small = fasttext.train_supervised(str(labelled), maxn=3, bucket=307, **common)
        small.quantize()
        small.save_model(str(here / "quantised.ftz"))
    (here / "expected.json").write_text(json.dumps(expected) + "\n")
