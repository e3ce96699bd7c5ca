"""A trial's share of a GPU. `test_cluster` runs such trials on pretend GPUs."""

import os

import pytest
import torch
from trials import CPU, design_of

from gemnet.model.batch import batch_of
from gemnet.sweep.cluster import EXCLUSIVE, GPU_MEMORY, Capacity
from gemnet.sweep.failures import failure_of
from gemnet.sweep.gpu import _is_exclusive, find_gpu
from gemnet.sweep.packing import GB, Footprint, Packing, Share, training_bytes
from gemnet.training.prepare import Preparer
from gemnet.training.weights import new_network

BASE = Footprint(gpu=5, host=4)


def node(cores, gpus, gpu_gb, memory=512, **more):
    return {"CPU": cores, "GPU": gpus, GPU_MEMORY: gpu_gb * GB, "memory": memory * GB} | more


@pytest.mark.parametrize(
    ("nodes", "cpus", "trials", "parts", "reason"),
    [
        ([node(16, 1, 24)], 1, 99, 4, "5 GB of a GPU's 24 GB; limited by the GPU's memory"),
        ([node(12, 1, 80)], 1, 99, 12, "the node's cores"),
        ([node(32, 4, 80)], 2, 99, 4, "the node's cores"),
        ([node(16, 1, 80, memory=13)], 1, 99, 3, "the node's memory"),
        ([node(64, 4, 80)], 1, 3, 1, "the few trials"),
        ([node(64, 4, 80)], 1, 9, 3, "the few trials"),
        ([node(64, 1, 141)], 1, 99, 16, "the most for a GPU"),
        ([node(16, 1, 80), node(16, 1, 12), {"CPU": 2}], 1, 99, 2, "a GPU's 12 GB"),
        ([node(16, 1, 4)], 1, 99, 1, "the GPU's memory"),
        ([node(16, 1, 80, **{EXCLUSIVE: True})], 1, 99, 1, "exclusive"),
    ],
)
def test_the_share_is_set_by_what_is_scarcest(nodes, cpus, trials, parts, reason):
    share = Packing(cpus, trials).share(Capacity(nodes), BASE)
    assert share.parts == parts and reason in share.reason


def test_a_gpu_that_has_yet_to_start_is_taken_for_a_small_one():
    share = Packing(1, 99).share(Capacity([{}], [({"CPU": 4, "GPU": 1}, 4)]), BASE)
    assert share.parts == 3 and "an assumed 15 GB" in share.reason


def test_all_the_parts_of_a_gpu_fit_on_it():
    for parts in range(1, 17):
        assert (
            Capacity([node(99, 1, 80)]).slots({"CPU": 1, "GPU": Share(parts, BASE).gpus}) == parts
        )


def test_a_lack_of_memory_enlarges_the_shares_of_trials_that_are_no_smaller():
    packing, capacity = Packing(1, 99), Capacity([node(7, 1, 80)])
    assert packing.enlarged(packing.share(capacity, BASE)).parts == 3
    assert [packing.share(capacity, Footprint(gb, 4)).parts for gb in (4, 5, 6)] == [7, 3, 3]


@pytest.mark.parametrize(("gpus", "parts"), [(1, 8), (2, 1)])
def test_a_smaller_round_keeps_its_share_unless_it_can_spread_over_gpus(gpus, parts):
    packing, capacity = Packing(1), Capacity([node(32, gpus, 80)])
    for trials in (8, 2):
        packing.expect(trials, capacity)
    assert packing.share(capacity, BASE).parts == parts


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB"),
        torch.AcceleratorError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_each_way_in_which_cuda_lacks_memory_is_known(error):
    assert failure_of(error).cause == "memory"


@pytest.mark.skipif(bool(torch.version.cuda or torch.version.hip), reason="needs the CPU build")
def test_a_torch_without_cuda_is_no_broken_driver():
    gpu = find_gpu()
    assert gpu.is_foreign and "not compiled with CUDA" in gpu.fault


@pytest.mark.parametrize("mode", ["Default", "Exclusive_Process"])
def test_a_gpu_that_admits_one_process_is_noticed(write, monkeypatch, mode):
    (program := write("nvidia-smi", f"#!/bin/sh\necho {mode}\n")).chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    assert _is_exclusive() == (mode != "Default")


def held_by_a_step(trial):
    """The weights, gradients and two moments, and what autograd saves for the largest batch."""
    network = new_network(trial, CPU).train()
    weights = {p.untyped_storage().data_ptr(): p.nbytes for p in network.parameters()}
    saved = {}

    def note(tensor):
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    largest = trial.train.sizes.argsort()[-trial.config.train.batch_size :]
    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        network.loss(batch_of(trial.train, largest, CPU.device))
    return 4 * sum(weights.values()) + sum(saved[at] for at in saved.keys() - weights.keys())


@pytest.mark.parametrize("kind", ["bilstm", "transformer"])
def test_the_estimate_covers_what_a_step_holds(demo, tiny_bert, tmp_path, kind):
    design = design_of(demo, tmp_path, encoder=tiny_bert if kind == "transformer" else kind)
    trial = Preparer(tmp_path / "cache", design.corpora).prepare(design.cells[0].trial(1).spec)
    assert 1 < training_bytes(trial) / held_by_a_step(trial) < 8
