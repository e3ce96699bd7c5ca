"""What does a model score when its gazetteer loses a whole type?

python -m benchmarks.lost_type CORPUS GAZETTEER [--cap 1 --cap 0.65] [--seeds N] [--split test]

It trains `none`, and an arm at each `matcher.max_coverage`. Each model of the arm then tags the
split with the full list, and with the list less each type in turn. It prints a row of CSV for each.
"""

import io
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import typer
from rich.console import Console

from gemnet import Tagger
from gemnet.data.corpus import Split
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.studies.shipping.train import train_model
from gemnet.sweep.progress import Display


def f1(tagger: Tagger, split: Split) -> float:
    tagged = tagger.tag_many([list(sentence.words) for sentence in split.sentences])
    found = {(at, e.start_word, e.end_word, e.type) for at, row in enumerate(tagged) for e in row}
    gold = {(at, *span) for at, sentence in enumerate(split.sentences) for span in sentence.spans}
    return 200 * len(found & gold) / (len(found) + len(gold))


def main(
    data: Path,
    gazetteer: Path,
    vectors: Path | None = None,
    arm: str = "moe-2stage",
    cap: list[float] | None = None,
    seeds: int = 3,
    split: list[str] | None = None,
    none: bool = True,
    out: Path = Path("runs"),
) -> None:
    names = read_gazetteer([gazetteer])
    variants = [("none", 1.0)] * none + [(arm, value) for value in cap or [1, 0.65]]
    print("arm,max_coverage,seed,split,lost,ner_f1")
    for seed, (name, value) in product(range(1, seeds + 1), variants):
        settings = ["gazetteer.oracle=false", f"matcher.max_coverage={value}"]
        options = Options([data], [gazetteer], ["bilstm"], vectors=vectors, assignments=settings)
        design = make_design(options, out, [name])
        design = replace(design, seeds=range(seed, seed + 1))
        with tempfile.TemporaryDirectory() as folder:
            train_model(design, out, Path(folder, "model"), 1, Display(Console(file=io.StringIO())))
            tagger = Tagger.load(Path(folder, "model"))
            for lost in ["", *(names if name != "none" else ())]:
                if lost:
                    tagger.set_gazetteer({t: list(names[t]) for t in names if t != lost})
                for part in split or ["dev"]:
                    score = f1(tagger, getattr(design.corpora[0], part))
                    print(f"{name},{value},{seed},{part},{lost},{score:.2f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
