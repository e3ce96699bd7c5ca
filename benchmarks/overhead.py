"""The share of a real sweep that goes to Ray, MLflow and checkpoints. It is an upper bound.

It has two parts. A hollow sweep, of the same trials on four sentences, pays for every start,
checkpoint and record, and for loading Python's libraries too. Beyond that, the driver and Ray's own
processes take processor time for as long as the real sweep lasts.
"""

import psutil

from benchmarks.beside_plain import six_arms
from benchmarks.harness import Row, Setup, Timed, timed
from benchmarks.subset import excluded_domains, write_subset

SHARE = 0.05


def measure(setup: Setup) -> list[Row]:
    work, target = "Ray, MLflow and checkpoints", f"under {SHARE:.0%} of a real sweep"
    if setup.quick:
        return [Row(work, target, "not in a quick run", None)]
    out, few = setup.folder / "runs", setup.folder / "few"
    excluded = f"data.exclude_domains=[{', '.join(excluded_domains(setup.data))}]"
    real, real_upkeep = _watched(six_arms(setup, setup.data, out, [excluded]), memory=True)

    write_subset(setup.data, few, 4, 4, 4, 0)
    (names := few.parent / "names.tsv").write_text("name\ttype\nrome\tLOC\n")
    words = six_arms(setup, few, few / "runs", ["train.min_updates=0", "stage1.min_updates=0"])
    hollow, hollow_upkeep = _watched([names if w == setup.gazetteer else w for w in words])

    upkeep = max(0, real_upkeep - hollow_upkeep) / psutil.cpu_count()
    share = (hollow.seconds + upkeep) / real.seconds
    measured = (
        f"at most {share:.1%}: {hollow.seconds:.0f} s + {upkeep:.0f} s of {real.seconds:.0f} s"
    )
    figures = {"seconds": real.seconds, "peak_bytes": real.peak_bytes}
    figures |= {"hollow_seconds": hollow.seconds, "upkeep_seconds": upkeep}
    return [Row(work, target, measured, share < SHARE, figures)]


def _watched(words: list[object], memory: bool = False) -> tuple[Timed, float]:
    """Also the processor seconds of all processes but those that train."""
    seconds: dict[int, float] = {}
    trainers = set()

    def watch(process: psutil.Process) -> None:
        seconds[process.pid] = sum(process.cpu_times()[:2])
        if process.name().startswith("ray::Implicit"):
            trainers.add(process.pid)

    run = timed(*words, memory=memory, watch=watch)
    return run, sum(used for pid, used in seconds.items() if pid not in trainers)
