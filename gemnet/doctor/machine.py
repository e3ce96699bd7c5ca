"""Examining the machine that this runs on: alone, or as a node of a cluster."""

import tempfile
from pathlib import Path

from gemnet.core.storage import Storage
from gemnet.doctor.devices import find_gpus, judge_gpus, processor
from gemnet.doctor.findings import Examined
from gemnet.doctor.places import check_folder, check_storage, check_store
from gemnet.doctor.versions import (
    Versions,
    compare_versions,
    installed,
    judge_versions,
    requirements,
)
from gemnet.sweep.placement import Placement


def examine_driver(placement: Placement, storage: Storage | None) -> Examined:
    """Where the command runs. With a cluster, its devices are examined as a node's."""
    found = Examined("this machine", judge_versions(installed(), requirements()))
    if not placement.address:
        _add_devices(found, advertised=0)
    found.findings.append(check_folder("out", placement.out.resolve(), "--out"))
    if storage:
        found.findings.append(check_storage(storage))
    found.findings.append(check_store(placement.out, placement.tracking_uri))
    return found


def examine_node(
    name: str, advertised: float, driver: Versions, storage: Storage | None, marker: Path | None
) -> Examined:
    """A node needs no store. `advertised` is Ray's count of its GPUs."""
    versions = installed()
    found = Examined(name, judge_versions(versions, requirements()))
    found.findings += compare_versions(versions, driver)
    _add_devices(found, advertised)
    if storage:
        found.findings.append(check_storage(storage, marker))
    return found


def _add_devices(found: Examined, advertised: float) -> None:
    gpus = find_gpus()
    found.findings += [processor(), *judge_gpus(gpus, advertised)]
    found.findings.append(check_folder("temporary", Path(tempfile.gettempdir()), "TMPDIR"))
    found.can_train = bool(gpus.usable)
