"""Why Ray's autoscaler starts no worker, and how long a sweep waits for one."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from textwrap import shorten

import ray
from ray.experimental import internal_kv

from gemnet.core.errors import ServiceError

WAIT_MINUTES = 30
"""A new cloud node takes minutes to boot and to install torch."""

_WHERE = "`ray status` on the head shows the nodes, and `ray monitor CLUSTER.yaml` the full log."


class NodeWait:
    """Tells of each launch that fails while trials wait, and gives up when no node comes."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._since: float | None = None
        self._failures: dict[str, str] = {}

    def check(self, *, has_node: bool) -> None:
        """Called while trials wait. For a node that is only busy, they wait as long as it takes."""
        if has_node:
            self._since = None
        elif self._since is None:
            self._since = time.monotonic()
            self._say(f"No node can run a trial yet. Waiting up to {WAIT_MINUTES:g} minutes.")
        for kind, failure in launch_failures(with_lost_nodes=not has_node).items():
            if kind not in self._failures:
                self._say(f"Warning: {failure}.")
            self._failures[kind] = failure
        if self._since is not None and time.monotonic() > self._since + 60 * WAIT_MINUTES:
            reason = "; ".join(self._failures.values()) or "the autoscaler gives no reason"
            raise ServiceError(
                f"no node that can run a trial came in {WAIT_MINUTES:g} minutes: {reason}. "
                f"{_WHERE} Finished work is kept, and the same command goes on."
            )

    def end(self) -> None:
        """No trial waits."""
        self._since = None


def launch_failures(*, with_lost_nodes: bool) -> dict[str, str]:
    """What `ray status` has under recent failures. By kind, as the wording varies between tries."""
    from ray.autoscaler.v2.utils import is_autoscaler_v2

    failures = {}
    # Ray promises neither form, and a sweep must not fail for want of an explanation.
    with suppress(Exception):
        refused, lost = _of_version_2() if is_autoscaler_v2() else _of_version_1()
        for kind, code, text in refused:
            text = shorten(f"{code}: {text}" if code else text, 400).rstrip(".")
            failures[f"{kind} {code}"] = f"the autoscaler cannot launch a {kind} node ({text})"
        for kind in lost if with_lost_nodes else ():
            failures[kind] = f"a {kind} node was launched, but failed in its set-up or was lost"
        if error := internal_kv._internal_kv_get("__autoscaling_error"):
            last_line = shorten(error.decode().strip().splitlines()[-1], 400)
            failures[""] = f"the autoscaler has stopped ({last_line})"
    return failures


def _of_version_1() -> tuple[list[tuple[str, str, str]], list[str]]:
    status = json.loads(internal_kv._internal_kv_get("__autoscaling_status") or "{}")
    if not (report := status.get("autoscaler_report")):
        return [], []
    refused = [
        (kind, why["category"], why["description"])
        for kind, record in report["node_availability_summary"]["node_availabilities"].items()
        if (why := record["unavailable_node_information"])
    ]
    return refused, [kind for _, kind in report["failed_nodes"]]


def _of_version_2() -> tuple[list[tuple[str, str, str]], list[str]]:
    from ray.autoscaler.v2.sdk import get_cluster_status

    status = get_cluster_status(ray.get_runtime_context().gcs_address, timeout=2)
    return [(f.ray_node_type_name, "", f.details or "") for f in status.failed_launches], []
