"""Checking the installed packages against gemnet's requirements and another machine's versions."""

import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata

from packaging.requirements import Requirement

from gemnet.doctor.findings import Finding
from gemnet.tracking.provenance import code_tags

DISTRIBUTION = "gemnet-ner"
SHOWN = ("python", "gemnet", "torch", "transformers", "ray", "mlflow", "numpy")
Versions = Mapping[str, str]


def requirements() -> list[Requirement]:
    """Return gemnet's requirements, without extras. A checkout that is not installed has none."""
    with suppress(metadata.PackageNotFoundError):
        declared = map(Requirement, metadata.requires(DISTRIBUTION) or ())
        return [requirement for requirement in declared if not requirement.marker]
    return []


def installed() -> Versions:
    """Return the installed versions. gemnet's includes a digest of its code."""
    versions, code = {}, code_tags()
    for name in {*SHOWN, *(requirement.name for requirement in requirements())}:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    ours = f"{code['code.version']} ({code['code.digest'][:8]})"
    return versions | {"python": platform.python_version(), "gemnet": ours}


def judge_versions(versions: Versions, required: Iterable[Requirement]) -> list[Finding]:
    listed = ", ".join(f"{name} {versions[name]}" for name in SHOWN if name in versions)
    findings = [Finding("versions", listed)]
    for wanted in required:
        version = versions.get(wanted.name)
        if not (version and wanted.specifier.contains(version, prereleases=True)):
            problem = f"{version} is outside gemnet's range" if version else "is not installed"
            text = f"{wanted.name} {problem}. Run: pip install '{wanted}'"
            findings.append(Finding("versions", text, "fault"))
    return findings


def compare_versions(versions: Versions, driver: Versions) -> list[Finding]:
    """Report versions that differ from the driver's, ignoring build tags such as `+cpu`.

    Python, Ray and gemnet must be equal, since trials are sent to workers as pickles.
    """
    findings = []
    for name in SHOWN:
        theirs, ours = (of.get(name, "").partition("+")[0] for of in (versions, driver))
        if theirs and ours and theirs != ours:
            text = f"{name} is {theirs} here, but {ours} where the command runs. Install the same "
            text += "on every node; `ray up` again does so."
            is_fatal = name in ("python", "gemnet", "ray")
            findings.append(Finding("versions", text, "fault" if is_fatal else "warning"))
    return findings
