"""Giving a study's BiLSTM cells their embeddings, and the cells that fine-tune those."""

from dataclasses import dataclass, replace

from gemnet.config.layers import Assignment, Settings, as_typed
from gemnet.core.errors import InputError
from gemnet.extensions.embeddings.options import SELECTION, Embedding, Embeddings, find_embeddings
from gemnet.extensions.embeddings.settings import FINE_TUNE
from gemnet.inputs.encoders import BILSTM
from gemnet.inputs.shape import TUNED
from gemnet.studies.cell import Cell, CellPart
from gemnet.studies.options import Options


@dataclass(frozen=True)
class CellEmbeddings(CellPart):
    """The embeddings of one cell, with the settings for fine-tuning them."""

    given: tuple[Embedding, ...]
    tuning: Settings
    """The settings of their fine-tuning, which a search or a study does not vary."""
    selection: Cell | None = None
    """The search over embeddings whose selected inputs the cell uses."""

    @classmethod
    def of(cls, cell: Cell) -> "CellEmbeddings":
        return next(part for part in cell.parts if isinstance(part, cls))

    def attached_to(self, cell: Cell) -> Cell:
        """Return the cell with these embeddings in place of its own."""
        others = (part for part in cell.parts if not isinstance(part, CellEmbeddings))
        return replace(cell, parts=(*others, self))

    @property
    def addition(self) -> Embeddings:
        return Embeddings(self.given)

    @property
    def reads_context(self) -> bool:
        return any(embedding.encoder for embedding in self.given)

    def parents(self, cell: Cell) -> dict[str, Cell]:
        return self.tunings(cell) | ({SELECTION: self.selection} if self.selection else {})

    def tunings(self, cell: Cell) -> dict[str, Cell]:
        """Return the cells that fine-tune these embeddings.

        They see only the sentences that `cell` does, or a subset's score would be too high.
        """
        same = {f"data.{key}": value for key, value in cell.config.data}
        same["train.fraction"] = cell.config.train.fraction
        settings = self.tuning.plus(*(Assignment.of(*item, "") for item in same.items()))
        plain = replace(cell, arm="none", parts=(), cross_validation=None, is_control=False)
        return {
            e.tuning_name: replace(plain, encoder=e.encoder, settings=settings.in_role(FINE_TUNE))
            for e in self.given
            if e.kind == TUNED and e.encoder
        }

    def label(self) -> str:
        is_tuned = any(embedding.kind == TUNED for embedding in self.given)
        own = (item for item in self.tuning.overrides if is_tuned and item.when == FINE_TUNE)
        return "".join(f" {FINE_TUNE}:{item.name}={as_typed(item.value)}" for item in own)


def extend_cells(cells: list[Cell], options: Options) -> list[Cell]:
    """Give each BiLSTM cell the embeddings that the options name."""
    given = find_embeddings(options.embeddings, options.encodings.vectors)
    if given and all(cell.encoder.kind != BILSTM for cell in cells):
        raise InputError("--embedding is an input of the BiLSTM. Add --encoder bilstm.")
    return [
        CellEmbeddings(given, cell.settings).attached_to(cell)
        if cell.encoder.kind == BILSTM
        else cell
        for cell in cells
    ]


def with_absolute_paths(options: Options) -> Options:
    """Return the options with each embedding's path made absolute."""
    given = find_embeddings(options.embeddings, options.encodings.vectors)
    return replace(options, embeddings=[embedding.option for embedding in given])
