"""`gemnet doctor`: its options, and printing its findings."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from gemnet.cli import options
from gemnet.cli.output import results, show

if TYPE_CHECKING:
    from gemnet.doctor.findings import Examined, Finding

MARKS = {"ok": ("ok", "green"), "warning": ("warning", "yellow"), "fault": ("FAULT", "bold red")}


def doctor(
    address: options.Address = None,
    storage: options.StorageOption = None,
    out: options.Out = options.DEFAULT_OUT,
    tracking_uri: options.TrackingUri = None,
    checks_only: Annotated[
        bool, Option("--checks-only", help="Skip the GPU benchmark, which takes minutes.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Check this machine or a cluster, and measure its GPUs."""
    from gemnet.doctor.examine import examine
    from gemnet.sweep.placement import Placement

    shown: dict[str, int] = {}

    def show_checks(machine: "Examined") -> None:
        if not as_json:
            _show(machine.name, machine.findings)
            shown[machine.name] = len(machine.findings)

    placement = Placement(out, tracking_uri, address, storage)
    machines = examine(placement, show_checks, trains=not checks_only)
    faults = sum(machine.faults for machine in machines)
    if as_json:
        print(json.dumps({"faults": faults, "machines": [m.as_json() for m in machines]}, indent=1))
    else:
        for machine in machines:
            if (later := machine.findings[shown[machine.name] :]) or machine.measurement:
                _show(machine.name, later)
            if machine.measurement:
                machine.measurement.show(results)
        results.print(f"{faults or 'No'} fault{'' if faults == 1 else 's'}.")
    raise Exit(1 if faults else 0)


def _show(name: str, findings: Sequence["Finding"]) -> None:
    results.print(f"{name}:", style="bold")
    for finding in findings:
        mark, style = MARKS[finding.status]
        results.print(f"  {mark:8}", style=style, end="")
        show(f"{finding.subject:10} {finding.text}")
