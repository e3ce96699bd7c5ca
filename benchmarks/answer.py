"""The time that the README's command takes from an empty --out to the written report.

python -m benchmarks.answer DATA

Run it on an idle machine. DATA is a folder with snips/, snips-catalogue.csv.gz, queryner/ and
queryner-catalogue.tsv.gz.
"""

import argparse
import json
import os
import random
import re
import string
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.harness import offline_ray, timed
from gemnet.evaluation.significance import Interval
from gemnet.report.answer import Answer, answers, span
from gemnet.report.answer.evidence import YES
from gemnet.report.comparisons import compare
from gemnet.report.tables import read_record
from gemnet.studies.kinds import REPORTS
from gemnet.studies.rounds import ENDINGS
from gemnet.tracking.store import Store

PARTS = ("snips", "plain", "gibberish", "queryner", "encoders")
CATALOGUES = {"snips": "snips-catalogue.csv.gz", "queryner": "queryner-catalogue.tsv.gz"}
BUDGET_MINUTES = 30
RATIO, F1_COST, SHARE = 5, 0.5, 0.05
EARLIER_GAIN, MOVE = 0.9, 1
"""The list's gain on SNIPS at commit 54cd072, with GloVe, and how far it may move."""


@dataclass(frozen=True)
class Swept:
    """A finished sweep and its report."""

    seconds: float
    is_settled: bool
    answer: Answer

    @property
    def gain(self) -> Interval:
        assert self.answer.evidence, "no arm has finished beside its baseline"
        return self.answer.evidence.gain.interval


def say(text: str, target: str = "", is_met: bool = False) -> None:
    outcome = f" Target: {target}. {'Met' if is_met else 'NOT MET'}." if target else ""
    print(f"  {text}{outcome}", flush=True)


def say_overhead(log: Path, of_children: float, started: float, seconds: float) -> None:
    """Print the share of the processor time that was not the sweep's own work.

    A trial's waits for the driver are added to that time and to the whole.
    """
    *trials, driver = map(json.loads, log.read_text().splitlines())
    whole, waited = of_children + driver["driver"], sum(trial["waited"] for trial in trials)
    in_driver = driver["driver"] - driver["work"]
    in_others = of_children - sum(trial["work"] for trial in trials)
    share = (in_driver + in_others + waited) / (whole + waited)
    say(
        f"The first trial began after {min(trial['started'] for trial in trials) - started:.0f} s, "
        f"and the cores were {whole / seconds / (os.cpu_count() or 1):.0%} busy."
    )
    say(
        f"Ray, MLflow and checkpoints: {share:.1%} of {whole + waited:.0f} s: {in_driver:.1f} s in "
        f"the driver, {in_others:.1f} s in other processes, {waited:.1f} s of waiting.",
        f"under {SHARE:.0%}",
        share < SHARE,
    )


def say_answer(answer: Answer, gain: Interval) -> None:
    record = answer.choice.record
    for encoder in dict.fromkeys(model.entry.short_encoder for model in record.finished):
        seeds = (
            f"{model.entry.arm} {len(model.finished)} x "
            f"{sum(t.seconds for t in model.trainings) / len(model.finished):.0f} s"
            for model in record.finished
            if model.entry.short_encoder == encoder
        )
        say(f"Seeds with {encoder}: {', '.join(seeds)}.")
    say(
        f"{sum(len(model.finished) for model in record.finished)} trials. {answer.headline}. "
        f"Gain {gain.gain:+.1f} ({span(gain)}). Chosen: {answer.chosen.entry.model_name}, "
        f"test F1 {answer.chosen.f1_alone('test'):.2f}."
    )


@dataclass
class Parts:
    """The parts of the benchmark. Each prints its figures."""

    data: Path
    folder: Path
    vectors: str | None
    settings: list[str]
    plain_seeds: int

    def snips(self) -> None:
        gain = self._on_snips.gain.gain
        target = f"within {MOVE} of {EARLIER_GAIN:+}"
        say(f"The real list's gain is {gain:+.1f}.", target, abs(gain - EARLIER_GAIN) <= MOVE)

    def queryner(self) -> None:
        self._sweep("queryner", "queryner", 10, "--encoder=bilstm")

    def encoders(self) -> None:
        self._sweep("encoders", "snips", BUDGET_MINUTES)

    def gibberish(self) -> None:
        rows = pd.read_csv(self.data / CATALOGUES["snips"], dtype=str, keep_default_na=False)
        rng, path = random.Random(0), self.folder / "gibberish.csv"
        rows["name"] = [
            re.sub(r"\w", lambda _: rng.choice(string.ascii_lowercase), name)
            for name in rows["name"]
        ]
        rows.to_csv(path, index=False)
        verdict = self._sweep(
            "gibberish", "snips", 5, "--encoder=bilstm", names=path
        ).answer.verdict
        say(f"The verdict on gibberish is '{verdict}'.", "no 'yes'", verdict != YES)

    def plain(self) -> None:
        ours = self._on_snips
        words = [self.data / "snips", self.data / CATALOGUES["snips"], self.folder / "plain"]
        options = [f"--setting={setting}" for setting in self.settings]
        options += [f"--seeds={self.plain_seeds}", "--control", *self._vectors]
        variables = offline_ray(self.folder)
        plain = timed("benchmarks.runners.plain", *words, *options, variables=variables).json()
        for name, found in ("Without a control", plain), ("With one, untimed", plain["controlled"]):
            gain = Interval(found["gain"], found["low"], found["high"])
            say(
                f"{name}: '{found['verdict']}'. {found['chosen']} gains {gain.gain:+.1f} "
                f"({span(gain)}) over {found['baseline']}."
            )
        ratio, f1 = plain["seconds"] / ours.seconds, ours.answer.chosen.f1_alone("test")
        say(
            f"The baseline took {plain['seconds']:.0f} s, with {plain['trial_seconds']:.0f} s "
            f"in its trials, and gemnet {ours.seconds:.0f} s: {ratio:.1f} times sooner.",
            f"{RATIO} times",
            ratio >= RATIO,
        )
        verdicts = plain["controlled"]["verdict"], ours.answer.verdict
        text = "With a control, its verdict is '{}', and gemnet's is '{}'.".format(*verdicts)
        say(text, "the same", verdicts[0] == verdicts[1])
        text = f"Its chosen model has test F1 {plain['test_f1']:.2f}, and gemnet's {f1:.2f}."
        say(text, f"at most {F1_COST} lower", f1 >= plain["test_f1"] - F1_COST)

    @cached_property
    def _on_snips(self) -> Swept:
        return self._sweep("snips", "snips", 5, "--encoder=bilstm")

    @property
    def _vectors(self) -> list[str]:
        return [f"--vectors={self.vectors}"] if self.vectors else []

    def _sweep(
        self, name: str, corpus: str, minutes: int, *options: str, names: Path | None = None
    ) -> Swept:
        """Run the README's sweep and report, which should settle in `minutes`."""
        out, log = self.folder / name, self.folder / f"{name}.jsonl"
        names = names or self.data / CATALOGUES[corpus]
        words = [f"--data={self.data / corpus}", f"--gazetteer={names}", f"--out={out}", *options]
        words += ["--seeds=auto", f"--budget={BUDGET_MINUTES}m", *self._vectors]
        words += [f"--set={setting}" for setting in self.settings]
        used: dict[int, float] = {}

        def watch(process: psutil.Process) -> None:
            if process.ppid() != os.getpid():  # The driver gives its own time.
                used[process.pid] = sum(process.cpu_times()[:2])

        started = time.time()
        sweep = timed("benchmarks.runners.metered", log, *words, watch=watch)
        seconds = sweep.seconds + timed("analysis.make_report", f"--out={out}").seconds
        lines = sweep.output.splitlines()
        reasons = [line for line in lines if re.search("best gazetteer arm|budget is used", line)]
        is_settled = all(
            line.endswith((ENDINGS["settled"], ENDINGS["stays open"])) for line in reasons
        )
        record = read_record(Store(out, None, create=False), out, REPORTS)
        swept = Swept(seconds, bool(reasons) and is_settled, *answers(record, compare(record)))
        say(
            f"{seconds:.0f} s to the report, of which the sweep took {sweep.seconds:.0f} s.",
            f"settled in {minutes} minutes",
            swept.is_settled and seconds <= 60 * minutes,
        )
        for reason in reasons:
            say(reason)
        say_answer(swept.answer, swept.gain)
        say_overhead(log, sum(used.values()), started, sweep.seconds)
        return swept


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.answer", description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--only", choices=PARTS, action="append", help="may be repeated; plain also runs snips")
    add("--keep", type=Path, metavar="DIR", help="a new folder in which to leave the stores")
    add("--vectors", help="a model's name or an absolute path, in place of the default")
    add("--set", action="append", default=[], help="a setting for all parts, to try it quickly")
    add("--plain-seeds", type=int, default=5)
    options = parser.parse_args()
    if options.keep and options.keep.exists():
        parser.error(f"--keep {options.keep}: exists, and its caches would flatter the times.")
    with tempfile.TemporaryDirectory(prefix="gemnet-answer-") as temporary:
        folder = Path(options.keep or temporary).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        data = options.data.absolute()
        parts = Parts(data, folder, options.vectors, options.set, options.plain_seeds)
        for name in dict.fromkeys(options.only or PARTS):
            print(f"{time.strftime('%H:%M:%S')} {name}", flush=True)
            getattr(parts, name)()


if __name__ == "__main__":
    main()
