"""A measurement, for a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from gemnet.doctor.gpu.agreement import Agreement
from gemnet.doctor.gpu.bench import Speed
from gemnet.doctor.gpu.results import Measurement


def show_measurement(found: Measurement, console: Console) -> None:
    lines = []
    if found.hardware:
        where = "{device}, {precision}, torch {torch}".format(**found.hardware)
        console.print(f"Training {found.size} and a BiLSTM on {where}:", soft_wrap=True)
        console.print(_table(found))
    for precision, speed in found.plain.items():
        lines.append(
            "The plain loop in {}: {} sentences/s, {} MB.".format(precision, *_speed(speed))
        )
    for packing in found.packings:
        rates = ", ".join(f"{n}: {rate:,.0f}" for n, rate in packing.sentences_per_second.items())
        lines.append(f"Sentences/s of {packing.encoder} {packing.arm}, by processes: {rates}.")
        if found.hardware["device"] != "cpu":
            lines.append(f"  The best share: --gpus-per-trial {packing.share:g}")
    if ratios := [f"{ratio:.1f} x in {name}" for name, ratio in found.times_plain.items()]:
        lines.append(f"Packed BERT over the plain loop: {', '.join(ratios)}.")
    if left := found.unfinished:
        more = f", or for the {len(left) - 1} parts after it" if len(left) > 1 else ""
        lines.append(f"There was no time for {left[0]}{more}.")
    for line in (*lines, *(f"Fault: {fault}" for fault in found.faults)):
        console.print(line, soft_wrap=True)


def _table(found: Measurement) -> Table:
    precisions = list(dict.fromkeys(a.precision for row in found.arms for a in row.agreements))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    table.add_column("", no_wrap=True)
    compared = [f"{name}\n{what}" for name in precisions for what in ("loss\nerror", "same\ntags")]
    for heading in ("sent.\n/s", "MB", *compared):
        table.add_column(heading, justify="right")
    for row in found.arms:
        cells = [cell for agreement in row.agreements for cell in _agreement(agreement)]
        table.add_row(row.name, *(_speed(row.speed) if row.speed else "--"), *cells)
    return table


def _speed(speed: Speed) -> tuple[str, str]:
    return f"{speed.sentences_per_second:,.0f}", f"{speed.memory_bytes / 1e6:,.0f}"


def _agreement(agreement: Agreement) -> tuple[str, str]:
    error = agreement.loss_error
    return "NaN" if error is None else f"{error:.2%}", f"{agreement.same_tags:.1%}"
