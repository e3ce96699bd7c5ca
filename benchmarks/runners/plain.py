"""The ablation as a competent user would write it: transformers, pytorch-crf and Ray Tune.

It has the networks, rates and stages of gemnet's quick preset, but also tunes the table of word
pieces, which that preset freezes. Batches are shuffled and padded, and every library is at its
defaults. Names are matched once, with gemnet's matcher.
"""

import copy
import json
import random
from pathlib import Path
from typing import Any

import torch
from ray import tune
from seqeval.metrics import f1_score
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torchcrf import CRF
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from benchmarks.runners.job import (
    ARMS,
    BATCH_SIZE,
    CRF_LR,
    ENCODER_LR,
    HEAD_LR,
    STAGE1_LR,
    WARMUP,
    Job,
)
from gemnet.data.conll import read_conll
from gemnet.data.sentence import entity_types, tag_set, to_tags
from gemnet.data.text import TextRule
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.gazetteer.matcher import Matcher

Example = tuple[list[str], list[str], Any]
"""Words, tags and the match matrix."""


class Tagger(nn.Module):
    def __init__(self, job: Job, fusion: str, tags: list[str], match_width: int) -> None:
        super().__init__()
        self.fusion, self.tags, self.is_bf16 = fusion, tags, job.precision == "bf16"
        self.tokenizer = AutoTokenizer.from_pretrained(job.encoder)
        self.encoder = AutoModel.from_pretrained(job.encoder)
        width = self.encoder.config.hidden_size
        added = {"none": 0, "binary": match_width, "concat": 256, "moe": 0}[fusion]
        self.dropout = nn.Dropout(0.1)
        self.dense = nn.Linear(match_width, 50)
        self.lstm = nn.LSTM(50, 128, batch_first=True, bidirectional=True)
        self.project, self.gate = nn.Linear(256, width), nn.Linear(2 * width, 1)
        self.emit = nn.Sequential(nn.Linear(width + added, 256), nn.Linear(256, len(tags)))
        self.crf = CRF(len(tags), batch_first=True)

    def forward(self, batch: list[Example]) -> tuple[Tensor, Tensor]:
        """Emissions and their mask."""
        device = self.encoder.device
        sentences = [words for words, _, _ in batch]
        pieces = self.tokenizer(
            sentences, is_split_into_words=True, padding=True, return_tensors="pt"
        )
        owners = [pieces.word_ids(row) for row in range(len(batch))]
        first = [
            torch.tensor([owner.index(at) if at in owner else 0 for at in range(len(words))])
            for words, owner in zip(sentences, owners, strict=True)
        ]
        lengths = torch.tensor([len(words) for words in sentences])
        matches = pad_sequence([torch.tensor(m).float() for _, _, m in batch], True).to(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.is_bf16):
            states = self.encoder(**pieces.to(device)).last_hidden_state
            places = pad_sequence(first, True)[..., None].to(device)
            h = self.dropout(states.take_along_dim(places, dim=1))
            if self.fusion == "binary":
                h = torch.cat([h, matches], dim=-1)
            elif self.fusion != "none":
                packed = pack_padded_sequence(self.dense(matches).relu(), lengths, True, False)
                cgr = self.dropout(pad_packed_sequence(self.lstm(packed)[0], True)[0])
                if self.fusion == "concat":
                    h = torch.cat([h, cgr], dim=-1)
                else:
                    cgr = self.project(cgr)
                    weight = self.gate(torch.cat([h, cgr], dim=-1)).sigmoid()
                    h = weight * h + (1 - weight) * cgr
            emissions = self.emit(h)
        return emissions.float(), (torch.arange(h.shape[1]) < lengths[:, None]).to(device)

    def loss(self, batch: list[Example]) -> Tensor:
        emissions, mask = self(batch)
        ids = [torch.tensor([self.tags.index(tag) for tag in tags]) for _, tags, _ in batch]
        return -self.crf(emissions, pad_sequence(ids, True).to(mask.device), mask, "mean")

    @torch.no_grad()
    def f1(self, examples: list[Example]) -> float:
        self.eval()
        crf = copy.deepcopy(self.crf)  # It decodes only legal IOB2, as gemnet does.
        for id_, tag in enumerate(self.tags):
            if tag.startswith("I-"):
                crf.start_transitions[id_] = -1e4
                crf.transitions[[before[2:] != tag[2:] for before in self.tags], id_] = -1e4
        paths = [path for batch in _batches(examples) for path in crf.decode(*self(batch))]
        guessed = [[self.tags[id_] for id_ in path] for path in paths]
        return 100 * f1_score([tags for _, tags, _ in examples], guessed)


def _batches(examples: list[Example]) -> list[list[Example]]:
    return [examples[at : at + BATCH_SIZE] for at in range(0, len(examples), BATCH_SIZE)]


def trial(config: dict, job: Job, splits: dict[str, list[Example]], tags: list[str]) -> None:
    torch.manual_seed(1)
    rng, train = random.Random(1), splits["train"]
    fusion, _, two_stages = config["arm"].partition("-")
    model = Tagger(job, fusion, tags, train[0][2].shape[1])
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    head = [p for name, p in model.named_parameters() if not name.startswith(("encoder", "crf"))]
    best, best_weights = -1.0, {}
    for is_frozen, epochs in [(True, 1)] * bool(two_stages) + [(False, job.epochs)]:
        model.encoder.requires_grad_(not is_frozen)
        groups = [
            {"params": model.encoder.parameters(), "lr": ENCODER_LR},
            {"params": head, "lr": STAGE1_LR if is_frozen else HEAD_LR},
            {"params": model.crf.parameters(), "lr": CRF_LR},
        ]
        optimiser, steps = torch.optim.AdamW(groups), epochs * len(_batches(train))
        schedule = get_linear_schedule_with_warmup(optimiser, round(WARMUP * steps), steps)
        for _ in range(epochs):
            model.train()
            for batch in _batches(rng.sample(train, len(train))):
                model.loss(batch).backward()
                nn.utils.clip_grad_norm_(model.parameters(), 5)
                optimiser.step()
                schedule.step()
                optimiser.zero_grad()
            if (f1 := model.f1(splits["dev"])) > best:
                best, best_weights = f1, copy.deepcopy(model.state_dict())
            tune.report({"dev_f1": best})
    model.load_state_dict(best_weights)
    tune.report({"dev_f1": best, "test_f1": model.f1(splits["test"])})


def main(job: Job) -> None:
    read = {name: read_conll(Path(job.data, f"{name}.txt")) for name in ("train", "dev", "test")}
    vocabulary = {word for split in read.values() for sentence in split for word in sentence.words}
    matcher = Matcher(read_gazetteer([Path(job.gazetteer)]), TextRule(), vocabulary)
    splits = {
        name: [
            (list(words), to_tags(spans, len(words)), matcher.matrix(words, "longest"))
            for words, spans, _ in sentences
        ]
        for name, sentences in read.items()
    }
    tags = tag_set(entity_types(read["train"]))
    trainable = tune.with_parameters(trial, job=job, splits=splits, tags=tags)
    results = tune.Tuner(
        tune.with_resources(trainable, {"cpu": 1, "gpu": int(torch.cuda.is_available())}),
        param_space={"arm": tune.grid_search(list(ARMS))},
        run_config=tune.RunConfig(storage_path=job.out, verbose=0),
    ).fit()
    if results.errors:
        raise results.errors[0]
    print(json.dumps({result.config["arm"]: result.metrics["dev_f1"] for result in results}))


if __name__ == "__main__":
    main(Job.given())
