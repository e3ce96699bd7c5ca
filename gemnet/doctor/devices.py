"""Checking a machine's processor, and which of its GPUs torch can use."""

import os
import platform
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch

from gemnet.core.errors import first_line
from gemnet.doctor.findings import Finding
from gemnet.model.hardware import cpu_has_bf16
from gemnet.model.kernels import missing_kernels
from gemnet.sweep.gpu import start_cuda

NVIDIA, DISPLAY_CLASS = "0x10de", "0x03"
SMI_SECONDS = 30


@dataclass(frozen=True)
class Gpus:
    """What the PCI bus, nvidia-smi and torch each report about this machine's GPUs."""

    on_bus: int = 0
    """The number of NVIDIA GPUs on the PCI bus, even without a driver.

    A container sees its host's.
    """
    listed: tuple[str, ...] = ()
    """The names that nvidia-smi gives."""
    driver: str = ""
    smi_error: str = ""
    """Why nvidia-smi failed. Empty if it worked or is not installed."""
    visible: str | None = None
    """The value of CUDA_VISIBLE_DEVICES."""
    usable: tuple[str, ...] = ()
    """A description of each GPU on which torch has run a kernel."""
    torch_fault: str = ""
    """Why torch cannot use some or all of the GPUs, with the remedy."""
    is_foreign: bool = False
    """Whether this build of torch is not made for such a GPU, as opposed to a broken driver."""


def processor() -> Finding:
    memory, precision = psutil.virtual_memory(), "bf16" if cpu_has_bf16() else "fp32 only"
    text = f"{platform.machine()}, {psutil.cpu_count()} cores, {precision}, "
    text += f"{memory.available / 1e9:.1f} of {memory.total / 1e9:.1f} GB free"
    return Finding("processor", text)


def find_gpus() -> Gpus:
    """Inspect this machine's GPUs. This initialises CUDA in the calling process."""
    rows, smi_error = _ask_smi()
    gpu = start_cuda()
    usable, torch_fault = ((), gpu.fault) if gpu.fault else _try_each()
    return Gpus(
        on_bus=count_on_bus(Path("/sys/bus/pci/devices")),
        listed=tuple(name for name, _ in rows),
        driver=rows[0][1] if rows else "",
        smi_error=smi_error,
        visible=os.environ.get("CUDA_VISIBLE_DEVICES"),
        usable=usable,
        torch_fault=torch_fault,
        is_foreign=gpu.is_foreign,
    )


def judge_gpus(gpus: Gpus, advertised: float = 0) -> list[Finding]:
    """Turn `Gpus` into findings. Having no GPU is not a fault. `advertised` is Ray's count."""
    findings = [Finding("driver", f"NVIDIA {gpus.driver}")] if gpus.driver else []
    findings += [Finding("gpu", text) for text in gpus.usable]
    if gpus.torch_fault or not gpus.usable:
        findings.append(_why_not(gpus, advertised))
    return findings


def _why_not(gpus: Gpus, advertised: float) -> Finding:
    if gpus.listed and gpus.visible in ("", "-1"):
        return Finding("gpu", f"{gpus.listed[0]}, hidden by CUDA_VISIBLE_DEVICES")
    if gpus.listed or gpus.usable:
        text = f"there is a GPU ({', '.join(dict.fromkeys(gpus.listed or gpus.usable))}), but "
        text += gpus.torch_fault
        if gpus.visible is not None:
            text += f" Also check CUDA_VISIBLE_DEVICES, which is {gpus.visible!r}."
        return Finding("gpu", text, "fault")
    if gpus.on_bus and gpus.smi_error:
        text = f"nvidia-smi fails ({gpus.smi_error}). Reboot if the driver was upgraded, "
        return Finding("driver", f"{text}or else install it again.", "fault")
    if gpus.on_bus:
        text = "there is an NVIDIA GPU, but no nvidia-smi. Install NVIDIA's driver, or start this "
        return Finding("driver", f"{text}container with --gpus all.", "warning")
    if advertised:
        text = f"Ray counts {advertised:g} here, but {gpus.torch_fault}"
        return Finding("gpu", text, "warning" if gpus.is_foreign else "fault")
    return Finding("gpu", "none, so trials run on the CPU")


def count_on_bus(devices: Path) -> int:
    count = 0
    for device in devices.glob("*"):
        with suppress(OSError):
            vendor, class_ = ((device / name).read_text().strip() for name in ("vendor", "class"))
            count += vendor == NVIDIA and class_.startswith(DISPLAY_CLASS)
    return count


def _ask_smi() -> tuple[list[tuple[str, str]], str]:
    """Run nvidia-smi. Return each GPU's name and driver version, and any error."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, timeout=SMI_SECONDS)
    except FileNotFoundError:
        return [], ""
    except (OSError, subprocess.TimeoutExpired) as error:
        return [], first_line(error)
    if done.returncode:
        said = (done.stdout + done.stderr).strip().partition("\n")[0].rstrip(".")
        return [], said or f"status {done.returncode}"
    rows = (line.rpartition(", ") for line in done.stdout.splitlines())
    return [(name, driver) for name, _, driver in rows if name], ""


def _try_each() -> tuple[tuple[str, ...], str]:
    usable, fault = [], ""
    for at in range(torch.cuda.device_count()):
        try:
            if missing := missing_kernels(at):
                fault = missing
                continue
            free, total = torch.cuda.mem_get_info(at)
        except RuntimeError as error:
            fault = f"torch {torch.__version__} cannot compute on GPU {at} ({first_line(error)}). "
            fault += "If it is busy, stop what uses it."
        else:
            name = torch.cuda.get_device_name(at)
            usable.append(f"{name}, {free / 1e9:.1f} of {total / 1e9:.1f} GB free")
    return tuple(usable), fault
