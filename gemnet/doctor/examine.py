"""The whole examination: the checks first, then training on each GPU that passed them."""

import logging
from collections.abc import Callable

from gemnet.core.storage import Storage, open_storage
from gemnet.doctor.findings import Examined
from gemnet.doctor.machine import examine_driver
from gemnet.extensions import offered
from gemnet.sweep.cluster import live_nodes
from gemnet.sweep.placement import Placement
from gemnet.sweep.ray_start import using_ray
from gemnet.tracking.store import store_file

log = logging.getLogger(__name__)

TRAINING = "Training on %s, for up to 8 minutes. --checks-only leaves this out."
OnChecked = Callable[[Examined], None]


def examine(placement: Placement, on_checked: OnChecked, *, trains: bool) -> list[Examined]:
    """This machine, then the nodes of the cluster at `placement.address`, if it has one."""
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
