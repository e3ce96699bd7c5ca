"""The layout of a saved model's folder, and `gemnet.json`, which describes it and its files."""

import logging
import math
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from gemnet.config.plugins import PLUGIN_FILE, PLUGINS, plugin_name
from gemnet.config.schema import TrialConfig
from gemnet.core import migrations
from gemnet.core.documents import Versioned
from gemnet.core.errors import InputError, first_line
from gemnet.core.keys import file_digest
from gemnet.data.joining import Joining
from gemnet.inputs.prepared import ALONE
from gemnet.inputs.shape import Shape

log = logging.getLogger(__name__)

FORMAT = 2
DOCUMENT = "gemnet.json"
ENCODER = "encoder"
NAMES = "names"
PINS = "pins.json"


def holds_names(file: str) -> bool:
    """Return whether this file of a model holds its gazetteer or its pins."""
    return file in (migrations.FORMAT_1_NAMES, PINS) or file.startswith(f"{NAMES}/")


class Origin(BaseModel, frozen=True):
    """The training that made a model. The first fields are columns of `scores.csv`."""

    data: str
    gazetteer: str
    oracle: bool
    vectors: str
    encoder: str
    arm: str
    config: str
    seed: int
    trial_key: str
    run_id: str = ""
    hardware: dict[str, str]
    sentences: dict[str, int]
    scores: dict[str, dict[str, float]]
    """The scores by set, and then by metric."""
    test_source: str = "files"
    """The source of the test texts, as in `Corpus.test_source`."""
    is_dev_tested: bool = False
    """Whether the dev scores come from the folds, on texts that are also among the test texts."""
    synthetic: list[str] = []
    """The sets in `scores` that hold filled templates."""
    train_digest: str = ""
    """The digest of the only labelled split that it learned from, or "" if that is not known."""
    notes: list[str] = []
    """Caveats for a reader of the scores, such as test texts that are also in train."""

    def marked(self, scored_set: str) -> str:
        """Return a set's name as it is shown beside its scores."""
        is_synthetic = scored_set.removesuffix(ALONE) in self.synthetic
        return f"{scored_set} (synthetic)" if is_synthetic else scored_set


class DevCheck(BaseModel, frozen=True):
    """A comparison on dev of a packaged model with the fp32 torch model that it was made from."""

    sentences: int
    changed: int
    f1: float
    torch_f1: float

    def describe(self, precision: str) -> str:
        return (
            f"Dev F1 in {precision}: {self.f1:.2f}, and {self.torch_f1:.2f} in torch's fp32. "
            f"Their entities differ in {self.changed:,} of {self.sentences:,} sentences."
        )


class Packaging(BaseModel, frozen=True):
    """The details of a model from `gemnet package`, in which an ONNX graph replaces the weights."""

    name: str
    precision: Literal["fp32", "int8"]
    dev: DevCheck | None = None


class AtThreshold(BaseModel, frozen=True):
    """The scores on dev, in percent, of the entities that have at least some confidence."""

    threshold: float
    entities: int
    precision: float
    recall: float


class Calibration(BaseModel, frozen=True):
    """Platt scaling: a linear correction of the log-odds of the decoder's probability."""

    slope: float
    intercept: float
    dev: list[AtThreshold] = []

    def confidence(self, probability: float) -> float:
        """Return the calibrated confidence for one of the decoder's probabilities."""
        return (1 + math.tanh((self.slope * log_odds(probability) + self.intercept) / 2)) / 2


def log_odds(probability: float) -> float:
    """Return a probability's log-odds, which are kept finite at 0 and 1."""
    return math.log((probability + 1e-6) / (1 - probability + 1e-6))


class SavedModel(Versioned, frozen=True):
    """The content of a model's `gemnet.json`."""

    format: int = FORMAT
    origin: Origin
    config: TrialConfig
    shape: Shape
    joining: Joining
    names: dict[str, int] = Field(default_factory=dict)
    """The number of names of each type in the gazetteer."""
    names_changed: bool = False
    """Whether the names differ from those that the scores were measured with."""
    embeddings: list[int] = Field(default_factory=list)
    """The indices in `shape.embeddings` of the embeddings that the model reads and stores."""
    input_schema: bool = False
    """Whether the model's MLflow signature has an input schema."""
    calibration: Calibration | None = None
    """None where its confidence is the decoder's own probability, as in earlier releases."""
    packaging: Packaging | None = None
    files: dict[str, str] = Field(default_factory=dict)
    """The digest of each file that tagging reads."""

    @property
    def why_names_are_fixed(self) -> str:
        """The reason why the model's names cannot be changed, or "" if they can."""
        if self.config.subtagger:
            return (
                "the subtagger arm learned its names in its weights, so other names need "
                "retraining. Train an arm that matches them, such as moe-2stage."
            )
        if not self.config.matcher:
            return "the arm none reads no gazetteer. Train one that does, such as moe-2stage."
        return ""


def open_model(folder: Path) -> SavedModel:
    """Read a model's `gemnet.json`, and raise if any file that it lists is missing or changed."""
    if not (folder / DOCUMENT).is_file():
        problem = f"has no {DOCUMENT}" if folder.is_dir() else "no such folder"
        raise InputError(
            f"{folder}: {problem}. Give a folder that 'gemnet train' or 'gemnet export' saved."
        )
    try:
        model = SavedModel.read(folder / DOCUMENT)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise _damaged(folder, f"{DOCUMENT} cannot be read ({problem})") from None
    except OSError as error:
        raise _damaged(folder, first_line(error)) from None
    for name, expected in model.files.items():
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if file_digest(folder / name) != expected:
            hint = " (other names go in through --gazetteer)" if holds_names(name) else ""
            raise _damaged(folder, f"{name} is not the file that was saved{hint}")
    return model


def require_plugin(folder: Path, model: SavedModel) -> None:
    """Refuse a model whose arm is not registered, and warn if the arm's source has changed."""
    if not (name := plugin_name(model.config.fusion)):
        return
    if name not in PLUGINS:
        raise InputError(
            f"{folder}: this model needs the arm {name!r}, which is not gemnet's, and gemnet runs "
            f"no code from a model. Its source is in {PLUGIN_FILE} there. If you trust it, give "
            "it as --plugin FILE or GEMNET_PLUGIN, or call gemnet.register_arm before loading."
        )
    if PLUGINS[name].fusion != model.config.fusion:
        log.warning(
            "%s: the source of the arm %r has changed since training, so tags may differ. "
            "The one that it was trained with is in %s there.",
            *(folder, name, PLUGIN_FILE),
        )


def _damaged(folder: Path, problem: str) -> InputError:
    return InputError(f"{folder}: the model is damaged: {problem}. Copy or save it again.")
