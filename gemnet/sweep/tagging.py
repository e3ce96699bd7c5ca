"""`gemnet tag --address`: Ray Data takes chunks of the input to a pool of taggers, in order."""

import logging
import pickle
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gemnet.core.errors import InputError, ServiceError, first_line
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.files import name_of
from gemnet.data.source import Kind
from gemnet.data.stream import read_inputs
from gemnet.gazetteer.entries import Gazetteer
from gemnet.sweep.cluster import PROBE_SECONDS, Nodes, on_node
from gemnet.sweep.plugins import install_plugins, packed_plugins
from gemnet.sweep.ray_start import using_ray
from gemnet.tagger.output import printed
from gemnet.tagger.saved import SavedModel
from gemnet.tagger.tagger import Tagger

BUFFER_BYTES = 256 * 2**20
"""The limit on the chunks that wait for a tagger, or for their turn to be printed."""

Rows = dict[str, np.ndarray]


@dataclass(frozen=True)
class TaggingJob:
    """What each worker needs to load the model and print its tags."""

    folder: Path
    model: SavedModel
    gazetteer: Gazetteer | None
    precision: str | None
    format: str
    block: int
    """How many inputs are each other's context. 1 where each is read alone."""
    pins: Gazetteer
    threshold: float


def tag_on_cluster(
    job: TaggingJob,
    path: Path | None,
    encoding: str,
    kind: Kind,
    address: str,
    columns: Columns = NO_COLUMNS,
) -> Generator[bytes, None, None]:
    """Yield the printed tags of an input, chunk by chunk.

    Workers need no shared disk: this node reads, and the model goes through Ray's object store.
    """
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints there.
        stack.enter_context(using_ray(address))
        import ray

        name = name_of(path)
        if not (path and path.is_file()):  # Another process reads, and it cannot open our pipe.
            source = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
            with path.open("wb") as file:
                shutil.copyfileobj(source, file)
        path = path.absolute()
        try:
            for row in _dataset(job, path, encoding, kind, columns).iter_rows():
                if row["fault"]:
                    raise InputError(row["fault"].replace(str(path), name))
                yield row["chunk"]
        except ray.exceptions.RayError as error:
            reason = first_line(getattr(error, "cause", None) or error)
            raise ServiceError(
                f"tagging on the cluster failed ({reason}). "
                "Check that every node has this version of gemnet, and memory for the model."
            ) from error


def _dataset(job: TaggingJob, path: Path, encoding: str, kind: Kind, columns: Columns) -> Any:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.target_max_block_size = 1  # Each chunk is passed on at once, as a block of its own.
    context.execution_options.preserve_order = True
    limits = context.execution_options.resource_limits
    context.execution_options.resource_limits = limits.copy(object_store_memory=BUFFER_BYTES)

    block = job.block  # The job is too large to travel with this function.

    def chunks(_: Rows) -> Iterator[Rows]:
        try:
            for inputs in read_inputs(path, encoding, kind, block, columns):
                yield _row(pickle.dumps(inputs))
        except InputError as error:  # As a row, so that it follows the results before it.
            yield _row(b"", str(error))

    here = on_node(ray.get_runtime_context().get_node_id())
    nodes = Nodes(wants_gpus=True)
    has_gpus = any(node.get("GPU") for node in nodes.resources(wait=PROBE_SECONDS))
    files = {name: ray.put(np.fromfile(job.folder / name, np.uint8)) for name in job.model.files}
    return (
        ray.data.from_items([0])
        .map_batches(chunks, batch_size=None, num_cpus=0, label_selector=here)
        .map_batches(
            _Worker,
            fn_constructor_args=(ray.put(job), files, [*packed_plugins().values()]),
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(min_size=1),
            num_cpus=1,
            num_gpus=int(has_gpus),
            label_selector=nodes.selector if has_gpus else {},
        )
    )


def _row(chunk: bytes, fault: str = "") -> Rows:
    return {"chunk": np.array([chunk], object), "fault": np.array([fault], object)}


class _Worker:
    def __init__(self, job: Any, files: dict[str, Any], plugins: list[bytes]) -> None:
        import ray
        import torch

        torch.set_num_threads(1)
        install_plugins(plugins)
        with tempfile.TemporaryDirectory() as folder:
            local: TaggingJob = replace(ray.get(job), folder=Path(folder))
            for name, content in files.items():
                (local.folder / name).parent.mkdir(exist_ok=True)
                ray.get(content).tofile(local.folder / name)
            self._tagger = Tagger(local.folder, local.model, local.gazetteer, local.precision)
        if local.pins:
            self._tagger.pin_names(local.pins)
        self._format, self._is_document = local.format, local.block > 1
        self._threshold = local.threshold
        self._rule = local.model.config.rule

    def __call__(self, rows: Rows) -> Iterator[Rows]:
        for chunk, fault in zip(rows["chunk"], rows["fault"], strict=True):
            inputs = pickle.loads(chunk) if chunk else []  # Made by `chunks`, not a user's file.
            tagged = self._tagger.tag_many(
                (i.content for i in inputs), document=self._is_document, threshold=self._threshold
            )
            yield _row(printed(inputs, tagged, self._format, self._rule), fault)
