"""Examining each live node of the Ray cluster that this process has joined, all at once."""

from collections.abc import Callable
from typing import Any

import ray

from gemnet.core.errors import first_line
from gemnet.core.storage import Storage
from gemnet.doctor.examine import examine_node
from gemnet.doctor.findings import BENCHMARK_SECONDS, Examined, Finding, Measurement
from gemnet.doctor.places import marking
from gemnet.doctor.versions import installed
from gemnet.sweep.autoscaler import launch_failures, read_growth
from gemnet.sweep.cluster import PROBE_SECONDS, Capacity, on_node

Node = dict[str, Any]


def judge_cluster(nodes: list[Node], storage: Storage | None) -> list[Finding]:
    """Report the cluster's size, a missing storage, and the autoscaler's failures."""
    capacity = Capacity([node["Resources"] for node in nodes], read_growth())
    cpus, gpus = (sum(node.get(name, 0) for node in capacity.nodes) for name in ("CPU", "GPU"))
    text = f"{len(nodes)} live node{'' if len(nodes) == 1 else 's'}, {cpus:g} CPUs, {gpus:g} GPUs"
    if workers := sum(count for _, count in capacity.growth):
        text += f"; it may have {workers} workers, of which only live ones are examined"
    findings = [Finding("cluster", text)]
    if capacity.has_several_nodes and not storage:
        text = (
            "the nodes share no storage. Give --storage s3://BUCKET/PREFIX, or a folder that "
            "every node mounts."
        )
        findings.append(Finding("storage", text, "fault"))
    for failure in launch_failures(with_lost_nodes=True).values():
        text = f"{failure}. `ray monitor CLUSTER.yaml` has the log, and docs/clusters.md the fixes."
        findings.append(Finding("cluster", text, "fault"))
    return findings


def examine_nodes(nodes: list[Node], storage: Storage | None) -> list[Examined]:
    """Examine each node, with no resources from Ray, so that a running sweep causes no wait."""
    versions, found = installed(), []
    with marking(storage) as marker:
        tasks = [
            _on(node, examine_node).remote(
                _name(node), node["Resources"].get("GPU", 0), versions, storage, marker
            )
            for node in nodes
        ]
        for node, answer in zip(nodes, _answers(tasks, PROBE_SECONDS), strict=True):
            is_lost = isinstance(answer, Finding)
            found.append(Examined(_name(node), [answer]) if is_lost else answer)
    return found


def measure_nodes(nodes: list[tuple[Node, Examined]], run: Callable[..., Measurement]) -> None:
    """Benchmark one GPU of each node, which Ray reserves meanwhile, unless trials use any GPU."""
    # Ray has no public count of the free resources of one node.
    is_busy = ray.available_resources().get("GPU", 0) < ray.cluster_resources().get("GPU", 0)
    started = []
    for node, found in nodes:
        if not (gpus := node["Resources"].get("GPU")):
            text = (
                "Ray counts no GPU here, so trials will not use one. Give `ray start` --num-gpus."
            )
            found.findings.append(Finding("gpu", text, "fault"))
        elif is_busy:
            text = "not tried, since GPUs are in use. Run this again when no sweep is running."
            found.findings.append(Finding("gpu", text, "warning"))
        else:
            cores = max(1, int(node["Resources"].get("CPU", 0) // gpus))
            started.append((found, _on(node, run, gpus=1).remote(cores=cores)))
    answers = _answers([task for _, task in started], BENCHMARK_SECONDS + PROBE_SECONDS)
    for (found, _), answer in zip(started, answers, strict=True):
        if isinstance(answer, Finding):
            found.findings.append(answer)
        else:
            found.measurement = answer


def _name(node: Node) -> str:
    return f"node {node['NodeManagerAddress']} ({node['NodeID'][:8]})"


def _on(node: Node, function: Callable[..., object], gpus: int = 0) -> Any:
    """Make a task for this node, whose process ends afterwards and so gives its GPU back."""
    options = {"num_cpus": 0, "num_gpus": gpus, "max_calls": 1, "max_retries": 0}
    return ray.remote(label_selector=on_node(node["NodeID"]), **options)(function)


def _answers(tasks: list[Any], seconds: float) -> list[Any]:
    """Return each task's result, or a finding that says why it has none."""
    done = ray.wait(tasks, num_returns=len(tasks), timeout=seconds)[0] if tasks else []
    answers = []
    for task in tasks:
        if task not in done:
            ray.cancel(task, force=True)
            text = f"no answer in {seconds:g} s. See `ray status`, and restart Ray on this node."
            answers.append(Finding("node", text, "fault"))
            continue
        try:
            answers.append(ray.get(task))
        except ray.exceptions.RayError as error:
            reason = first_line(Exception(str(error).strip().rpartition("\n")[2]))
            text = f"gemnet cannot run here ({reason}). Install the same gemnet on every node, "
            answers.append(Finding("node", f"{text}in the Python that starts Ray.", "fault"))
    return answers
