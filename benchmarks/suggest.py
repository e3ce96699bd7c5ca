"""Do the queries of `gemnet suggest --for train` teach more than as many random ones?

For each seed, a BiLSTM trains on a few random records of the train file. The other records, less
their labels, are the log. What the command suggests gets its gold labels back and joins the first.
"""

import contextlib
import io
import json
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev
from unittest.mock import patch

import typer
from scipy.stats import t

from gemnet.cli import main as gemnet
from gemnet.data.files import read_lines
from gemnet.data.splits import find_splits

WAYS = {"random": "dev", "doubtful": "train"}
"""Each one's `--for`."""


def run(*words: object) -> str:
    """A command's output. In this process, which spares the imports."""
    with (
        patch.object(sys, "argv", ["gemnet", *map(str, words)]),
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()) as messages,
    ):
        try:
            gemnet()
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(messages.getvalue()) from None
    return output.getvalue()


def train(home: Path, lines: list[str], data: Path, options: list[str]) -> float:
    """Saves `home/model`, and gives its F1 on test."""
    (corpus := home / "corpus").mkdir(parents=True)
    (corpus / "train.jsonl").write_text("\n".join(lines), encoding="utf-8")
    splits = find_splits(data)
    for file in (*splits["dev"], *splits["test"]):
        (corpus / file.name).symlink_to(file.resolve())
    places = ["--data", corpus, "--out", home, "--save", home / "model"]
    run("train", *places, "--threads", 1, *options)
    return json.loads((home / "model/gemnet.json").read_text())["origin"]["scores"]["test"][
        "ner_f1"
    ]


def main(
    context: typer.Context, data: Path, start: int = 100, count: int = 200, seeds: int = 6
) -> None:
    """DATA holds JSON Lines. Other options go to `gemnet train`."""
    (file,) = find_splits(data)["train"]
    records = {" ".join(json.loads(line)["text"].split()): line for _, line in read_lines(file)}
    f1, words, entities = (defaultdict[str, list[float]](list) for _ in range(3))
    for seed in range(1, seeds + 1):
        first = [records[text] for text in random.Random(seed).sample(sorted(records), start)]
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder)
            (log := home / "log.txt").write_text("\n".join(records), encoding="utf-8")
            f1["start"].append(train(home, first, data, context.args))
            for way, purpose in WAYS.items():
                options = ["--for", purpose, "--count", count, "--seed", seed]
                output = run("suggest", home / "model", log, *options, "--exclude", home / "corpus")
                texts = [json.loads(line)["text"] for line in output.splitlines()]
                added = [records[text] for text in texts]
                f1[way].append(train(home / way, first + added, data, context.args))
                words[way].append(sum(len(text.split()) for text in texts))
                entities[way].append(sum(len(json.loads(line)["label"]) for line in added))
        print(f"seed {seed}:", ", ".join(f"{way} {f1[way][-1]:.1f}" for way in f1), flush=True)
    for way, values in f1.items():
        cost = ""
        if way in WAYS:
            cost = f", {fmean(words[way]):.0f} words, {fmean(entities[way]):.0f} entities"
        print(f"{way}: F1 {fmean(values):.1f}{cost}")
    gains = [ours - theirs for ours, theirs in zip(f1["doubtful"], f1["random"], strict=True)]
    if seeds > 1:
        gain, half = fmean(gains), t.ppf(0.975, seeds - 1) * stdev(gains) / seeds**0.5
        print(f"gain: {gain:+.1f} ({gain - half:+.1f} to {gain + half:+.1f})")


if __name__ == "__main__":
    app = typer.Typer(add_completion=False)
    app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(main)
    app()
