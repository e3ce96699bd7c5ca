"""Does a gazetteer improve your entity recognition?

The public interface is the `gemnet` command, the files that it writes, and the names below.
Modules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gemnet.core.errors import InputError, ServiceError

if TYPE_CHECKING:
    from gemnet.cli.script import run_command
    from gemnet.config.plugins import register_arm
    from gemnet.gazetteer.live import Candidate
    from gemnet.studies.custom import Study
    from gemnet.studies.results import load_results
    from gemnet.studies.trainable import trainable
    from gemnet.tagger.output import Entity
    from gemnet.tagger.tagger import Tagger

__all__ = [
    "Candidate",
    "Entity",
    "InputError",
    "ServiceError",
    "Study",
    "Tagger",
    "__version__",
    "load_results",
    "register_arm",
    "run_command",
    "trainable",
]
__version__ = "0.2.0"

_HOMES = {
    "Study": "studies.custom",
    "Candidate": "gazetteer.live",
    "Entity": "tagger.output",
    "Tagger": "tagger.tagger",
    "load_results": "studies.results",
    "register_arm": "config.plugins",
    "run_command": "cli.script",
    "trainable": "studies.trainable",
}


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that `--help` does not wait for MLflow or torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'gemnet' has no attribute {name!r}")
    return getattr(import_module(f"gemnet.{_HOMES[name]}"), name)
