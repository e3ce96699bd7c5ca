"""Starting Ray on this machine, or joining a cluster."""

import logging
import os
import secrets
import site as python_site
import socket
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml

from gemnet.errors import InputError, first_line
from gemnet.sweep.capacity import Capacity, Resources, growth_of
from gemnet.sweep.shelf import FolderShelf, Shelf
from gemnet.sweep.site import Site
from gemnet.sweep.will import if_killed

BOOTSTRAP_CONFIG = "ray_bootstrap_config.yaml"
PROBE_SECONDS = 120

# Ray reads these when it is imported, so this module imports it late.
EVERYWHERE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@dataclass(frozen=True)
class Cluster:
    request: Resources
    growth: list[tuple[Resources | None, int]]
    worker_home: str | None
    """The HOME for workers that this sweep started under another."""

    def slots(self) -> int:
        return Capacity(_node_resources(), self.growth).slots(self.request)


@contextmanager
def connect(site: Site, shelf: Shelf) -> Iterator[Cluster]:
    os.environ.update(EVERYWHERE | ({} if site.address else LOOPBACK_ONLY))
    import ray

    with ExitStack() as stack:
        growth, home = [], None
        if site.address:
            stack.callback(ray.shutdown)
            _join(site.address)
            growth = _growth()
        else:
            home = str(Path.home())
            stand_in = stack.enter_context(tempfile.TemporaryDirectory(prefix="gemnet-home-"))
            stack.callback(ray.shutdown)
            _start(Path(stand_in))
            # Ray ends with its driver, but its two agents take a minute to notice.
            family = psutil.Process().children(recursive=True)
            agents = [str(child.pid) for child in family if _is_agent(child)]
            stack.enter_context(if_killed("sh", "-c", 'kill -9 "$@"', "sh", *agents))
        capacity = Capacity(_node_resources(), growth)
        request = capacity.request(site.cpus_per_trial, site.gpus_per_trial)
        if capacity.has_several_nodes:
            _require_shared(site, shelf)
        yield Cluster(request, growth, home)


def _start(home: Path) -> None:
    """Ray asks cloud metadata addresses at start-up, unless it finds a bootstrap file in HOME."""
    import ray

    (home / BOOTSTRAP_CONFIG).write_text("{}")
    os.environ.setdefault("PYTHONUSERBASE", python_site.getuserbase())
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # Ray lowers its workers' priority so far that any other busy program stalls a sweep.
    os.environ.setdefault("RAY_worker_niceness", "0")
    real_home, os.environ["HOME"] = str(Path.home()), str(home)
    try:
        ray.init(
            address="local",
            include_dashboard=False,
            object_store_memory=200 * 2**20,  # Arrays travel as files.
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
    finally:
        os.environ["HOME"] = real_home


def _is_agent(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        words = " ".join(process.cmdline()).split()[:3]
        return any(word.endswith(("Agent", "agent.py", "agent/main.py")) for word in words)
    return False


def _join(address: str) -> None:
    import ray

    host, _, port = address.rpartition(":")
    try:
        if address != "auto":
            if "://" in address or not host or not port.isdecimal():
                raise ValueError("it is not 'auto' or HOST:PORT")
            # Ray itself would try a dead address for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(
            f"--address {address}: no Ray cluster can be joined ({first_line(error)}). "
            "Run the sweep on the cluster's head node with --address auto."
        ) from error


def _node_resources() -> list[Resources]:
    """The head first."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return sorted(nodes, key=lambda resources: "node:__internal_head__" not in resources)


def _growth() -> list[tuple[Resources | None, int]]:
    path = Path.home() / BOOTSTRAP_CONFIG
    return growth_of(yaml.safe_load(path.read_text()) or {}) if path.exists() else []


def _require_shared(site: Site, shelf: Shelf) -> None:
    """Nodes that start later are not asked here. A trial on one fails with the same advice."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    if site.storage is None:
        raise InputError(
            "the cluster has or can have several nodes, but no storage that they share. "
            "Give --storage s3://BUCKET/PREFIX, or a folder that every node mounts."
        )
    if not isinstance(shelf, FolderShelf):
        return
    marker = shelf.root / f"probe-{uuid.uuid4().hex}"
    marker.mkdir(parents=True)
    try:
        look = ray.remote(num_cpus=0, max_calls=1)(lambda path: Path(path).exists())
        probes = {
            look.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote(str(marker)): node["NodeManagerAddress"]
            for node in ray.nodes()
            if node["Alive"]
        }
        answered, _ = ray.wait(list(probes), num_returns=len(probes), timeout=PROBE_SECONDS)
        if blind := sorted(probes[probe] for probe in answered if not ray.get(probe)):
            raise InputError(
                f"--storage {site.storage}: this is not the same folder on {', '.join(blind)}. "
                "Give a folder that every node mounts at this path, or s3://BUCKET/PREFIX."
            )
    finally:
        marker.rmdir()
