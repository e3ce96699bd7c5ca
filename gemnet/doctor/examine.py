"""Examining a machine or a cluster: first the checks, then the benchmark on each usable GPU."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

from gemnet.core.storage import Storage, open_storage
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
from gemnet.extensions import offered
from gemnet.sweep.cluster import live_nodes
from gemnet.sweep.placement import Placement
from gemnet.sweep.ray_start import using_ray
from gemnet.tracking.store import store_file

log = logging.getLogger(__name__)

TRAINING = "Training on %s, for up to 8 minutes. --checks-only leaves this out."
OnChecked = Callable[[Examined], None]


def examine(placement: Placement, on_checked: OnChecked, *, trains: bool) -> list[Examined]:
    """Examine this machine, then any nodes of the cluster at `placement.address`."""
    storage = open_storage(placement.storage) if placement.storage else None
    store_file(placement.out, placement.tracking_uri)  # Refuses a malformed URI before any work.
    if placement.address:
        with using_ray(placement.address):
            return _with_cluster(placement, storage, on_checked, trains)
    here = examine_driver(placement, storage)
    on_checked(here)
    if trains and here.can_train:
        for measure_gpu in offered("measure", "measure_gpu"):
            log.info(TRAINING, "the GPU")
            here.measurement = measure_gpu()
    return [here]


def _with_cluster(
    placement: Placement, storage: Storage | None, on_checked: OnChecked, trains: bool
) -> list[Examined]:
    from gemnet.doctor import cluster  # Loads Ray.

    here, nodes = examine_driver(placement, storage), live_nodes()
    here.findings += cluster.judge_cluster(nodes, storage)
    on_checked(here)
    found = cluster.examine_nodes(nodes, storage)
    for examined in found:
        on_checked(examined)
    with_gpus = [(node, its) for node, its in zip(nodes, found, strict=True) if its.can_train]
    if trains and with_gpus:
        for measure_gpu in offered("measure", "measure_gpu"):
            log.info(TRAINING, "one GPU of each node that has any")
            cluster.measure_nodes(with_gpus, measure_gpu)
    return [here, *found]


def examine_driver(placement: Placement, storage: Storage | None) -> Examined:
    """Examine the machine that runs the command.

    In a cluster, `examine_node` covers its devices.
    """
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
    """Examine a cluster node, which needs no MLflow store.

    `advertised` is Ray's count of its GPUs.
    """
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
    found.can_train = bool(gpus.usable) and not gpus.torch_fault  # Or it might get a faulty GPU.
