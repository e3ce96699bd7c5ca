"""An estimate of the share of a real sweep that goes to Ray, MLflow and checkpoints.

A hollow sweep, of the same trials on four sentences, pays for every start, checkpoint and record,
and for loading Python's libraries too. To that comes the further processor time that the driver
and Ray's own processes take in the real sweep, which includes preparing its inputs. A trial's wait
for the driver is not counted.
"""

import psutil

from benchmarks.harness import Row, Setup, Timed, ablation, timed
from benchmarks.subset import excluded_domains, write_subset
from gemnet.config.arms import PAPER_ARMS

SHARE = 0.05
WORK, TARGET = "Ray, MLflow and checkpoints", f"under {SHARE:.0%}"
TRANSFORMER_ARMS = ["none", "concat-2stage", "moe", "moe-2stage"]


def measure(setup: Setup) -> list[Row]:
    if setup.quick:
        return [Row(WORK, TARGET, "not in a quick run", None)]
    return [
        _share(setup, "bilstm", "bilstm", list(PAPER_ARMS)),
        _share(setup, "transformer", setup.encoder, TRANSFORMER_ARMS),
    ]


def _share(setup: Setup, kind: str, encoder: str, arms: list[str]) -> Row:
    excluded = f"data.exclude_domains=[{', '.join(excluded_domains(setup.data))}]"
    vectors = setup.vectors if kind == "bilstm" else None
    out = setup.folder / kind
    words = ablation(setup.data, out, encoder, arms, [excluded], 1, setup.gazetteer, vectors)
    real, real_upkeep = _sweep(words, memory=True)

    few = setup.folder / f"{kind}-hollow"
    write_subset(setup.data, few, 4, 4, 4, 0)
    (names := setup.folder / "names.tsv").write_text("name\ttype\nrome\tLOC\n")
    brief = ["train.min_updates=0", "stage1.min_updates=0"]
    hollow, hollow_upkeep = _sweep(ablation(few, few / "runs", encoder, arms, brief, 1, names))

    upkeep = max(0, real_upkeep - hollow_upkeep) / psutil.cpu_count()
    share = (hollow.seconds + upkeep) / real.seconds
    measured = f"about {share:.1%}: {hollow.seconds:.0f} s + {upkeep:.0f} s of {real.seconds:.0f} s"
    figures = {"seconds": real.seconds, "peak_bytes": real.peak_bytes}
    figures |= {"hollow_seconds": hollow.seconds, "upkeep_seconds": upkeep}
    return Row(f"{WORK}, in {len(arms)} {kind} arms", TARGET, measured, share < SHARE, figures)


def _sweep(words: list[str], memory: bool = False) -> tuple[Timed, float]:
    """Also the processor seconds of all processes but those that train."""
    seconds: dict[int, float] = {}
    trainers = set()

    def watch(process: psutil.Process) -> None:
        seconds[process.pid] = sum(process.cpu_times()[:2])
        if process.name().startswith("ray::Implicit"):
            trainers.add(process.pid)

    run = timed("gemnet", *words, memory=memory, watch=watch)
    if not trainers:
        raise RuntimeError("None of Ray's processes was recognised as a trial's.")
    return run, sum(used for pid, used in seconds.items() if pid not in trainers)
