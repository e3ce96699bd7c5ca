"""The encoder that `--encoder` names: the BiLSTM, or a pretrained transformer at one revision."""

from dataclasses import dataclass
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.core.keys import digest, file_digest
from gemnet.inputs import hub

BILSTM = "bilstm"


@dataclass(frozen=True)
class Encoder:
    """The model that encodes the words. `folder` is empty for the BiLSTM."""

    name: str
    revision: str = ""
    """A hub commit, or a digest of a folder's files."""
    folder: str = ""
    from_hub: bool = False

    @property
    def kind(self) -> str:
        return "transformer" if self.folder else BILSTM

    @property
    def source(self) -> tuple[str, str | None]:
        """The location and revision that transformers loads it from."""
        return (self.name, self.revision) if self.from_hub else (self.folder, None)


def find_encoder(name: str, option: str = "--encoder ") -> Encoder:
    """Resolve an encoder's name, and pin its revision. For a hub model, fetch only the config."""
    if name.lower() == BILSTM:
        return Encoder(BILSTM)
    folder = Path(name)
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise InputError(f"{name}: no config.json. Give a folder written by save_pretrained.")
        files = {path.name: file_digest(path) for path in folder.iterdir() if path.is_file()}
        return Encoder(str(folder.resolve()), digest(files), str(folder.resolve()))
    try:
        snapshot = hub.download(name, "config.json").parent
    except Exception as error:  # The hub's errors share no base class.
        bilstm = "'bilstm', " if option.startswith("--encoder") else ""
        raise InputError(
            f"{option}{name}: this is not {bilstm}a folder, or a Hugging Face model that can "
            f"be reached or is cached ({type(error).__name__}). Check the name and the network."
        ) from error
    return Encoder(name, snapshot.name, str(snapshot), from_hub=True)
