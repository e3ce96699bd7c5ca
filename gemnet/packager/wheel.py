"""The wheel of a packaged model, and the Dockerfile that serves it."""

import base64
import hashlib
import keyword
import re
import sys
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, metadata, version
from importlib.util import find_spec
from pathlib import Path

from packaging.version import InvalidVersion, Version

from gemnet import __version__
from gemnet.core.errors import InputError, excerpt
from gemnet.packager.sources import INSIDE, sources_for

PYTHONS = ">=3.11,<3.15"
"""The code needs 3.11, and ONNX Runtime has no wheel for 3.15."""
LIBRARIES = {
    "filelock": "3.16",
    "marisa-trie": "1.2",
    "numpy": "2.0",
    "onnxruntime": "1.22",
    "pyahocorasick": "2.3",
    "pydantic": "2.10",
    "pyyaml": "6.0",
    "regex": "2024.4",
    "safetensors": "0.5",
    "tokenizers": "0.22",
}
"""The oldest version of each library that a wheel takes. The installed version cannot be the
floor, since it may not exist for an older Python."""
SUMMARY = "An entity tagger that gemnet packaged"

_INIT = '''"""An entity tagger that gemnet packaged. Its model card is model/README.md."""

from pathlib import Path

from {code}.core.errors import InputError
from {code}.gazetteer.live import Candidate
from {code}.tagger.output import Entity
from {code}.tagger.tagger import GazetteerSource, Tagger

__all__ = ["Candidate", "Entity", "InputError", "Tagger", "__version__", "load"]
__version__ = "{version}"


def load(
    gazetteer: GazetteerSource | None = None,
    *,
    encoding: str = "utf-8",
    gazetteer_columns: str | list[str] | tuple[str, ...] = (),
) -> Tagger:
    """Load the tagger. If `gazetteer` is given, it replaces the packaged names."""
    folder = Path(__file__).parent / "model"
    return Tagger.load(folder, gazetteer, encoding=encoding, gazetteer_columns=gazetteer_columns)
'''
_MAIN = """from {name} import load
from {code}.tagger.server import main

main("{name}", load)
"""
_DOCKERFILE = """# docker build -t {name} . && docker run -p 127.0.0.1:8000:8000 {name}
FROM python:{python}-slim
COPY requirements.txt /wheel/
RUN pip install --no-cache-dir -r /wheel/requirements.txt
COPY {wheel} /wheel/
RUN pip install --no-cache-dir --no-index /wheel/{wheel}
USER nobody
EXPOSE 8000
# This listens on every address of the container. Use -p to choose the host's address.
CMD ["python", "-m", "{name}", "serve", "--host", "0.0.0.0"]
"""


@dataclass(frozen=True)
class Release:
    """The name and version of a wheel."""

    name: str
    version: str

    @classmethod
    def checked(cls, name: str, given_version: str) -> "Release":
        """Validate `--name` and `--version`, and return them with the version normalised."""
        if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 64:
            raise InputError(
                f"--name {excerpt(name)}: Python imports this name, so use up to 64 lower-case "
                "letters and digits, with _ between words, as in shop_tagger."
            )
        if keyword.iskeyword(name) or name in sys.stdlib_module_names or _is_a_library(name):
            raise InputError(
                f"--name {name}: Python or a library has that name. Try {name}_tagger."
            )
        try:
            return cls(name, str(Version(given_version)))
        except InvalidVersion:
            raise InputError(
                f"--version {excerpt(given_version)}: pip cannot read it. "
                "Give one such as 1.2 or 2030.1.31."
            ) from None

    @property
    def wheel(self) -> str:
        return f"{self.name}-{self.version}-py3-none-any.whl"


def write_wheel(folder: Path, release: Release, model: Path, has_transformer: bool) -> None:
    """Write the wheel, `requirements.txt` and the Dockerfile for the packaged model in `model`."""
    libraries = [name for name in LIBRARIES if has_transformer or name != "tokenizers"]
    tested = {library: Version(version(library)).public for library in libraries}
    name, python = release.name, "{}.{}".format(*sys.version_info)
    values = {"name": name, "version": release.version, "code": f"{name}.{INSIDE}"}
    package: dict[str, str | Path] = {
        "__init__.py": _INIT.format(**values),
        "__main__.py": _MAIN.format(**values),
        "py.typed": "",
        **sources_for(name),
        **{
            f"model/{path.relative_to(model).as_posix()}": path
            for path in sorted(model.rglob("*"))
            if path.is_file()
        },
    }
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {release.version}",
        f"Summary: {SUMMARY}",
        "Classifier: Private :: Do Not Upload",  # PyPI refuses it, as it holds a user's catalogue.
        f"Requires-Python: {PYTHONS}",
        *(f"Requires-Dist: {_range(library, number)}" for library, number in tested.items()),
        "Description-Content-Type: text/markdown",
        "",
        (model / "README.md").read_text(encoding="utf-8"),
    ]
    info = f"{name}-{release.version}.dist-info"
    files = {f"{name}/{path}": content for path, content in package.items()}
    files[f"{info}/METADATA"] = "\n".join(fields)
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: gemnet {__version__}\n"
        "Root-Is-Purelib: true\nTag: py3-none-any\n"
    )
    _write_archive(folder / release.wheel, files, f"{info}/RECORD")
    pins = (f"{library}=={number}\n" for library, number in tested.items())
    (folder / "requirements.txt").write_text(f"# For Python {python}.\n{''.join(pins)}")
    dockerfile = _DOCKERFILE.format(name=name, python=python, wheel=release.wheel)
    (folder / "Dockerfile").write_text(dockerfile)


def _range(library: str, tested: str) -> str:
    """Require a library from its floor up to the major version after the tested one."""
    if library == "regex":  # Its versions are dates.
        return f"{library}>={LIBRARIES[library]}"
    return f"{library}>={LIBRARIES[library]},<{Version(tested).major + 1}"


def _write_archive(path: Path, files: Mapping[str, str | Path], record: str) -> None:
    """Write the wheel's zip file. It has no dates, so a model always gives the same bytes."""
    rows = []
    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, content: bytes) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)

        for name, source in files.items():
            content = source.encode() if isinstance(source, str) else source.read_bytes()
            add(name, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            rows.append(f"{name},sha256={digest.decode()},{len(content)}\n")
        add(record, "".join([*rows, f"{record},,\n"]).encode())


def _is_a_library(name: str) -> bool:
    """Return whether an installed library, other than a package of ours, has this name."""
    try:
        return metadata(name)["Summary"] != SUMMARY
    except PackageNotFoundError:
        spec = find_spec(name)
        return bool(spec and spec.origin)  # A mere folder has none.
