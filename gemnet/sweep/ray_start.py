"""Starting Ray on this machine, or joining a cluster."""

import logging
import os
import secrets
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from gemnet.core.errors import InputError, ServiceError, first_line

if TYPE_CHECKING:
    from ray.job_config import JobConfig

BOOTSTRAP_CONFIG = "ray_bootstrap_config.yaml"

# Ray reads these when it is imported, so this module imports it late.
EVERYWHERE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
NO_NEEDLESS_WORK = {
    # With no dashboard, nobody would read the statistics.
    "RAY_enable_metrics_collection": "0",
    "REPORTER_UPDATE_INTERVAL_MS": "3600000",
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
    # One node fetches no objects from another, and spills few, so these timers can be slow.
    "RAY_object_manager_timer_freq_ms": "1000",
    "RAY_local_fs_monitor_interval_ms": "5000",
    "RAY_raylet_check_gc_period_milliseconds": "5000",
    # Tune takes only workers that were started for it.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


def is_connected() -> bool:
    """Say whether this process is connected to Ray, without importing it."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def is_on_worker() -> bool:
    """Say whether this process runs one of Ray's tasks, actors or trials."""
    ray = sys.modules.get("ray")
    return bool(ray and is_connected() and ray.get_runtime_context().worker.mode == ray.WORKER_MODE)


@contextmanager
def using_ray(address: str | None) -> Iterator[None]:
    """Join the cluster at `address`. Without one, start Ray here, under a stand-in for HOME.

    A Ray that the caller is connected to is used as it is, and left running.
    """
    if is_connected():
        if address not in (None, "auto"):
            logging.getLogger(__name__).warning(
                "Ray is connected already, so %s is not used.", address
            )
        yield
        return
    os.environ.update(EVERYWHERE | ({} if address else LOOPBACK_ONLY))
    import ray

    on_sigterm = signal.getsignal(signal.SIGTERM)
    with ExitStack() as stack:
        if address:
            stack.callback(ray.shutdown)
            _join(address)
        else:
            stand_in = stack.enter_context(tempfile.TemporaryDirectory(prefix="gemnet-home-"))
            stack.callback(ray.shutdown)
            with _with_adjusted_launch():
                _start(Path(stand_in))
            # Ray ends with its driver, but its two agents take a minute to notice.
            family = psutil.Process().children(recursive=True)
            agents = [str(child.pid) for child in family if _is_agent(child)]
            stack.enter_context(if_killed("sh", "-c", 'kill -9 "$@"', "sh", *agents))
        if callable(on_sigterm) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler would only exit.
        yield


@contextmanager
def if_killed(*command: str, variables: dict[str, str] | None = None) -> Iterator[None]:
    """Run `command` if this process is killed inside the block, even by `kill -9`."""
    watcher = subprocess.Popen(
        ["sh", "-c", 'read -r _ || exec "$@"', "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        env=os.environ | (variables or {}),
    )
    try:
        yield
    finally:
        watcher.communicate(b"\n")


@contextmanager
def with_variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for the block only."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def _start(home: Path) -> None:
    """Start Ray with a bootstrap file in `home`, or it would ask cloud metadata addresses."""
    import ray

    (home / BOOTSTRAP_CONFIG).write_text("{}")
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # Ray lowers its workers' priority so far that any other busy program stalls a sweep.
    os.environ.setdefault("RAY_worker_niceness", "0")
    unset = {name: value for name, value in NO_NEEDLESS_WORK.items() if name not in os.environ}
    try:
        with with_variables(unset | {"HOME": str(home)}):
            ray.init(
                address="local",
                job_config=_job_config(),
                include_dashboard=False,
                object_store_memory=200 * 2**20,  # Arrays travel as files.
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
    except Exception as error:  # Its time-out is a plain Exception.
        raise ServiceError(
            f"Ray did not start ({first_line(error)}). If the machine is busy, try again later."
        ) from error


@contextmanager
def _with_adjusted_launch() -> Iterator[None]:
    """Make two changes for which `ray.init` has no option. A Ray that lacks these names runs as is.

    It does not start the autoscaler's monitor, the dashboard's server and the log forwarder, which
    a local sweep never uses. And its processes start outside this process group: a SIGTERM to the
    group would end Ray first, and the driver would hang on it. On Linux they still end with the
    driver. Elsewhere Ray needs the group for that.
    """
    from ray._private import node, services

    with ExitStack() as stack:

        def swap(owner: object, name: str, wrap: Callable[[Any], object]) -> None:
            if original := getattr(owner, name, None):
                stack.callback(setattr, owner, name, original)
                setattr(owner, name, wrap(original))

        for name in ("start_monitor", "start_api_server", "start_log_monitor"):
            swap(node.Node, name, lambda _: lambda *_, **__: None)
        if sys.platform == "linux":
            swap(services, "ConsolePopen", lambda popen: partial(popen, start_new_session=True))
        yield


def _job_config() -> "JobConfig":
    """Keep the working directory off the workers' import path, unless it is on this process's.

    Ray puts it first there, so a `gemnet.py` or another checkout would replace the package in
    trials alone. It has no public switch for that, but leaves the folder out for a client's job.
    """
    from ray.job_config import JobConfig

    config = JobConfig()
    config._client_job = Path.cwd() not in {Path(entry).resolve() for entry in sys.path}
    return config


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
        ray.init(
            address=address,
            job_config=_job_config(),
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
    except (OSError, OverflowError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(
            f"--address {address}: no Ray cluster can be joined ({first_line(error)}). "
            "Run the command on the cluster's head node with --address auto."
        ) from error
