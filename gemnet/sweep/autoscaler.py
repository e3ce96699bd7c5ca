"""Ray's autoscaler: which nodes it may start, why it starts none, and how long a sweep waits."""

import math
import re
import shutil
import subprocess
import sysconfig
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

import yaml

from gemnet.core.errors import ServiceError
from gemnet.sweep.ray_start import BOOTSTRAP_CONFIG

WAIT_MINUTES = 30
"""A new cloud node takes minutes to boot and to install torch."""
STATUS_SECONDS = 30
"""The least time between two runs of `ray status`."""

Growth = Sequence[tuple[Mapping[str, float] | None, int]]
"""The resources of each kind of node that may start, and how many may. None is an unknown size."""

_REFUSED = re.compile(r"^ (\S+): (.*?) \(latest_attempt: [\d:]+\) - (.*)", re.MULTILINE)
_LOST = re.compile(r"^ (\S+): NodeTerminated ", re.MULTILINE)
_WHERE = "`ray status` on the head shows the nodes, and `ray monitor CLUSTER.yaml` the full log."


def read_growth() -> Growth:
    """Read the nodes that may start from the config that `ray up` leaves on the head."""
    path = Path.home() / BOOTSTRAP_CONFIG
    return growth_of(yaml.safe_load(path.read_text()) or {}) if path.exists() else []


def growth_of(config: Mapping[str, Any]) -> Growth:
    limit = config.get("max_workers", 2)
    growth = []
    for name, kind in config.get("available_node_types", {}).items():
        count = min(
            limit, kind.get("max_workers", 0 if name == config["head_node_type"] else limit)
        )
        resources = kind.get("resources", {})
        if count:
            growth.append((resources if "CPU" in resources else None, count))
    return growth


class NodeWait:
    """Reports each launch that fails while trials wait, and gives up when no node comes."""

    def __init__(self, say: Callable[[str], None], *, may_grow: bool) -> None:
        self._say, self._may_grow = say, may_grow
        self._since: float | None = None
        self._asked = -math.inf
        self._failures: dict[str, str] = {}

    def check(self, *, trials_wait: bool, has_node: bool) -> None:
        """Raise once no node has fitted a trial for too long. A busy node is waited for."""
        if has_node or not trials_wait:
            self._since = None
        elif self._since is None:
            self._since = time.monotonic()
            self._say(f"No node can run a trial yet. Waiting up to {WAIT_MINUTES:g} minutes.")
        needs_node = trials_wait and (self._may_grow or not has_node)
        if needs_node and time.monotonic() > self._asked + STATUS_SECONDS:
            for kind, failure in launch_failures(with_lost_nodes=not has_node).items():
                if kind not in self._failures:
                    self._say(f"Warning: {failure}.")
                self._failures[kind] = failure
            self._asked = time.monotonic()
        if self._since is not None and time.monotonic() > self._since + 60 * WAIT_MINUTES:
            reason = "; ".join(self._failures.values()) or "the autoscaler gives no reason"
            raise ServiceError(
                f"no node that can run a trial came in {WAIT_MINUTES:g} minutes: {reason}. "
                f"{_WHERE} Finished work is kept, and the same command resumes the sweep."
            )


def launch_failures(*, with_lost_nodes: bool) -> dict[str, str]:
    """Return the autoscaler's recent failures by kind, since their wording varies between tries.

    `ray status` is the only public way to them. A sweep does not fail for want of its answer.
    """
    import ray

    program = shutil.which("ray", path=sysconfig.get_path("scripts")) or "ray"
    command = [program, "status", "--verbose", "--address", ray.get_runtime_context().gcs_address]
    try:
        status = subprocess.run(command, capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return {}
    return failures_in(status.decode(errors="replace"), with_lost_nodes=with_lost_nodes)


def failures_in(status: str, *, with_lost_nodes: bool) -> dict[str, str]:
    """Find the failures in what `ray status --verbose` prints."""
    failures = {}
    for kind, code, text in _REFUSED.findall(status):
        text = shorten(f"{code}: {text}", 400).rstrip(".")
        failures[f"{kind} {code}"] = f"the autoscaler cannot launch a {kind} node ({text})"
    for kind in _LOST.findall(status) if with_lost_nodes else ():
        failures[kind] = f"a {kind} node was launched, but failed in its set-up or was lost"
    if "The autoscaler failed with the following error" in status:
        last_line = shorten(status.strip().splitlines()[-1], 400)
        failures[""] = f"the autoscaler has stopped ({last_line})"
    return failures
