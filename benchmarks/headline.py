"""Make the headline table: the default answer on four corpora, beside the alternatives to gemnet.

python -m benchmarks.headline DATA --out FOLDER > headline.csv

DATA holds the files that docs/results.md lists. FOLDER keeps a store for each corpus, and the
alternatives' scores. The same command continues after an interruption.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.subset import excluded_domains
from gemnet.report.answer import answers
from gemnet.report.comparisons import compare
from gemnet.report.summary import spread
from gemnet.report.tables import read_record
from gemnet.studies.kinds import REPORTS
from gemnet.tracking.store import Store

SEEDS = 3
ALL_ARMS = ("--seeds=auto",)
DEFAULT_ARM = ("--arm=none", "--arm=moe-2stage", f"--seeds={SEEDS}")
CORPORA = {
    "queryner": ("queryner-catalogue.tsv.gz", ALL_ARMS),
    "musicreconer": ("music-catalogue.tsv.gz", ALL_ARMS),
    "snips": ("snips-catalogue.csv.gz", ALL_ARMS),
    "multiconer-en": ("gazetteer-en.tsv.gz", DEFAULT_ARM),
}
"""Each corpus's gazetteer and options. MultiCoNER has fewer arms, as its trials are long."""

Row = dict[str, object]


def gemnet_rows(data: Path, gazetteer: Path, arms: Sequence[str], out: Path) -> Iterator[Row]:
    """Run the ablation, and yield the scores of `none`, the control and the chosen arm."""
    words = [f"--data={data}", f"--gazetteer={gazetteer}", f"--out={out}", *arms]
    words += [f"--set=data.exclude_domains=[{name}]" for name in excluded_domains(data)]
    command = [sys.executable, "-m", "gemnet", "sweep", "ablation", "--encoder=bilstm", *words]
    subprocess.run(command, stdout=sys.stderr, check=True)
    record = read_record(Store(out, None, create=False), out, REPORTS)
    (answer,) = answers(record, compare(record))
    assert answer.evidence, "no arm has finished beside its baseline"
    leading, interval = answer.evidence.leading, answer.evidence.gain.interval
    gain = {
        "gain_over": leading.baseline.entry.arm,
        "gain": interval.gain,
        "gain_low": interval.low,
        "gain_high": interval.high,
        "verdict": answer.verdict,
    }
    for model in filter(None, (leading.plain, leading.control, leading.model)):
        yield {
            "system": model.entry.arm,
            "seeds": len(model.finished),
            "device": ", ".join(sorted({t.hardware["device"] for t in model.trainings})),
            **spread("dev", model.values("dev", "ner_f1")),
            **spread("test", model.values("test", "ner_f1")),
            **(gain if model is leading.model else {}),
        }


def alternative_rows(data: Path, gazetteer: Path, kept: Path) -> Iterator[Row]:
    """Yield the alternatives' scores. They are measured only if the file `kept` is missing."""
    if not kept.exists():
        from benchmarks.alternatives import alternatives  # Only this needs spaCy.

        alternatives(data, gazetteer, SEEDS).to_csv(kept, index=False)
    for system, seeds in pd.read_csv(kept).groupby("system", sort=False):
        yield {
            "system": system,
            "seeds": len(seeds),
            "device": "cpu",
            **spread("dev", list(seeds["dev"])),
            **spread("test", list(seeds["test"])),
            "dev_chose": "; ".join(seeds["dev_chose"].dropna()),
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.headline", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--only", choices=CORPORA, action="append", help="may be repeated")
    options = parser.parse_args()
    rows = []
    for name in dict.fromkeys(options.only or CORPORA):
        names, arms = CORPORA[name]
        files = options.data / name, options.data / names
        found = [*gemnet_rows(*files, arms, options.out / name)]
        found += alternative_rows(*files, options.out / f"{name}-alternatives.csv")
        rows += [{"data": name, **row} for row in found]
    pd.DataFrame(rows).round(2).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main()
