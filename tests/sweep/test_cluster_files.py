"""The files for `ray up`, checked offline, and what a sweep concludes from them."""

import tomllib

import pytest
import yaml
from ray.autoscaler._private.util import hash_runtime_conf, prepare_config, validate_config
from support import ROOT

from gemnet.core.errors import InputError
from gemnet.sweep.autoscaler import growth_of
from gemnet.sweep.cluster import Capacity


def prepared(name):
    return prepare_config(yaml.safe_load((ROOT / name).read_text()))


@pytest.mark.parametrize("name", ["cluster.yaml", "cluster-local.yaml"])
def test_ray_accepts_the_file_and_adds_no_open_port_or_nightly_wheel(name):
    config = prepared(name)
    validate_config(config)
    for unwanted in ("0.0.0.0", "ray-wheels", "RAY_AUTH_MODE", "security_group"):
        assert unwanted not in str(config)
    for node in ("head", "worker"):
        assert any("-e '.[cluster]'" in line for line in config[f"{node}_setup_commands"])


@pytest.mark.parametrize("name", ["cluster.yaml", "cluster-local.yaml"])
def test_ray_up_takes_what_the_install_needs_and_reads_nothing_else(name, tmp_path, monkeypatch):
    mounts = prepared(name)["file_mounts"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = {"gemnet", "pyproject.toml", "constraints.txt", project["readme"]}
    assert {*needed, *project["license-files"]} <= set(mounts.values())
    for local in mounts.values():
        (tmp_path / local).symlink_to(ROOT / local)
    for folder in (".venv", "runs"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "unreadable").symlink_to("nowhere")
    monkeypatch.chdir(tmp_path)
    assert all(hash_runtime_conf(mounts, None, name, generate_file_mounts_contents_hash=True))
    with pytest.raises(FileNotFoundError):
        hash_runtime_conf({"~/gemnet": "."}, None, name)


def test_aws_workers_are_spot_gpus_that_scale_to_zero():
    head, worker = (prepared("cluster.yaml")["available_node_types"][n] for n in ("head", "gpu"))
    assert worker["min_workers"] == 0 and worker["resources"]["GPU"] == 1
    assert worker["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert "InstanceMarketOptions" not in head["node_config"]


def test_an_autoscaling_cluster_with_no_worker_yet_is_judged_by_what_it_can_start():
    capacity = Capacity([{"memory": 1}], growth_of(prepared("cluster.yaml")))
    assert capacity.has_several_nodes
    assert capacity.request(1, None) == {"CPU": 1, "GPU": 1}
    slots = [capacity.slots(capacity.request(*asked)) for asked in ((1, 1), (1, 0.33), (2, 0.1))]
    assert slots == [4, 12, 8]
    with pytest.raises(InputError, match="4 CPUs and 1 GPUs"):
        capacity.request(5, None)


def test_own_machines_are_judged_once_they_have_all_joined():
    growth = growth_of(prepared("cluster-local.yaml"))
    assert Capacity([{"CPU": 2}], growth).request(8, 1) == {"CPU": 8, "GPU": 1}
    with pytest.raises(InputError, match="no node has or can have"):
        Capacity([{"CPU": 2}, {"CPU": 4}], growth).request(8, 1)
