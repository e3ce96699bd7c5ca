"""A saved model's folder, and the document that describes and vouches for it."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from gemnet.config.schema import TrialConfig
from gemnet.data.joining import Joining
from gemnet.errors import InputError, first_line
from gemnet.model.shape import Shape
from gemnet.storage import file_digest
from gemnet.training.outcome import Versioned

DOCUMENT = "gemnet.json"
WEIGHTS = "weights.safetensors"
ENCODER = "encoder"
GAZETTEER = "gazetteer.json.gz"


def embedding_folder(at: int) -> str:
    return f"embedding-{at}"


class Origin(BaseModel, frozen=True):
    """The training that made a model. The first fields are as in `scores.csv`."""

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
    """By set, then by metric."""


class Model(Versioned, frozen=True):
    origin: Origin
    config: TrialConfig
    shape: Shape
    joining: Joining
    names: dict[str, int] = Field(default_factory=dict)
    """How many the gazetteer has of each type."""
    names_changed: bool = False
    """They are not those that the scores were measured with."""
    embeddings: list[int] = Field(default_factory=list)
    """The places in `shape.embeddings` of those that it reads, and so holds."""
    files: dict[str, str] = Field(default_factory=dict)
    """The digest of each file that tagging reads."""

    @property
    def fixed_names(self) -> str:
        """Why its names cannot change. Empty when they can."""
        if self.config.subtagger:
            return (
                "the subtagger arm learned its names in its weights, so other names need "
                "retraining. Train an arm that matches them, such as moe-2stage."
            )
        if not self.config.matcher:
            return "the arm none reads no gazetteer. Train one that does, such as moe-2stage."
        return ""


def open_model(folder: Path) -> Model:
    """Refuses a folder that is not whole, before anything in it is used."""
    if not (folder / DOCUMENT).is_file():
        problem = f"has no {DOCUMENT}" if folder.is_dir() else "no such folder"
        raise InputError(
            f"{folder}: {problem}. Give a folder that 'gemnet train' or 'gemnet export' saved."
        )
    try:
        model = Model.read(folder / DOCUMENT)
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
            hint = " (other names go in through --gazetteer)" * (name == GAZETTEER)
            raise _damaged(folder, f"{name} is not the file that was saved{hint}")
    return model


def _damaged(folder: Path, problem: str) -> InputError:
    return InputError(f"{folder}: the model is damaged: {problem}. Copy or save it again.")
