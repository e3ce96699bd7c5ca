"""Checking a teacher, and adding the cell that learns from it beside the one that does not."""

from dataclasses import dataclass, replace
from pathlib import Path

from gemnet.config.arms import ARMS, GEMNET
from gemnet.core.errors import InputError
from gemnet.extensions.teacher.settings import SECTION, STUDENT, TeacherSettings
from gemnet.extensions.teacher.teacher import Teacher
from gemnet.studies.cell import Cell, CellPart
from gemnet.studies.options import Options
from gemnet.studies.shipping.fallback import Rivals
from gemnet.tagger.saved import Origin, SavedModel, open_model, require_plugin

UNSUPPORTED = {
    "subtagger": "the arm subtagger",
    "coverage": "coverage.percent",
    "context": "context.sentences",
}
"""The sections that a student cannot use, each with the choice that turns it on."""
OTHER_DATA = (
    "Its teacher was trained on other data. If that held any dev or test text, "
    "these scores are too high."
)
ORACLE = "Its teacher was trained with an oracle gazetteer, so its scores count as an oracle's."
OTHER_NAMES = (
    "Its teacher's names were changed after training. If any were taken from dev or test, "
    "these scores are too high."
)
SYNTHETIC = "Its teacher was trained on synthetic text: templates that were filled with names."


@dataclass(frozen=True)
class Taught(CellPart):
    """The part of a cell that makes it a teacher's student."""

    teacher: Teacher
    sections = (SECTION,)

    @property
    def addition(self) -> Teacher:
        return self.teacher

    def label(self) -> str:
        return f" teacher={self.teacher.folder.name}"

    def rivals(self, cell: Cell) -> Rivals:
        return Rivals(
            aided=f"{cell.arm} with the teacher",
            plain=f"{cell.arm} alone",
            aid="the teacher",
            remedy="If your traffic is like the log and unlike dev, add labelled queries to dev.",
        )

    def marked(self, origin: Origin) -> Origin:
        """Pass the teacher's caveats on to its student, and so to the student's own students."""
        taught_by = self.teacher.model.origin
        is_foreign = taught_by.train_digest != origin.train_digest
        caveats = {
            OTHER_DATA: is_foreign,
            OTHER_NAMES: self.teacher.model.names_changed,
            ORACLE: taught_by.oracle,
            SYNTHETIC: taught_by.synthetic,
        }
        notes = [note for note, applies in caveats.items() if applies or note in taught_by.notes]
        changes = {
            "oracle": origin.oracle or taught_by.oracle,
            "notes": [*origin.notes, *notes],
            "train_digest": "" if is_foreign else origin.train_digest,
        }
        return origin.model_copy(update=changes)


def extend_cells(cells: list[Cell], options: Options) -> list[Cell]:
    """With a teacher, return its student and then the same cell without it."""
    if not options.teacher:
        return cells
    if not options.unlabelled:
        raise InputError("--teacher labels a log of queries. Give one as --unlabelled FILE.")
    (plain,), model = cells, open_model(options.teacher)
    part = Taught(Teacher(options.teacher.resolve(), model, plain.corpus.test_digest))
    student = replace(plain, parts=(*plain.parts, part)).in_role(STUDENT)
    _require_teachable(student, options)
    _require_suitable(options.teacher, model, student)
    return [student, plain]


def _require_teachable(student: Cell, options: Options) -> None:
    if ARMS[student.arm].is_for_log:
        raise InputError(
            f"--teacher: {student.arm} learns from the log in its own way. Leave out --arm, for "
            f"{GEMNET}. A model of {student.arm} can be the teacher."
        )
    choices = [choice for section, choice in UNSUPPORTED.items() if student.config.uses(section)]
    choices += ["--embedding"] if options.embeddings else []
    if choices:
        raise InputError(f"--teacher does not work with {choices[0]}. Leave out one of them.")


def _require_suitable(folder: Path, model: SavedModel, student: Cell) -> None:
    require_plugin(folder, model)
    if model.config.subtagger:
        raise InputError(
            f"--teacher {folder}: the arm subtagger scores whole segments, and a student learns "
            f"from the scores of words. Give a model of another arm, such as {GEMNET}."
        )
    train, own = student.corpus.train, model.shape.labels
    if own != train.types:
        lacks = [label for label in train.types if label not in own]
        adds = [label for label in own if label not in train.types]
        sides = {"it lacks": lacks, "the corpus lacks": adds}
        faults = "; ".join(f"{side} {', '.join(of[:10])}" for side, of in sides.items() if of)
        raise InputError(
            f"--teacher {folder}: its labels are not the corpus's ({faults}). "
            "Train the teacher with the same --data."
        )
    is_vouched_for = student.config.section(TeacherSettings).other_data
    if model.origin.train_digest != train.digest and not is_vouched_for:
        raise InputError(
            f"--teacher {folder}: it is not known to have learned from this corpus's training "
            "split alone. If it saw dev or test texts, the student's scores would be too high. "
            "Train it with the same --data or, if it saw none, add --set teacher.other_data=true."
        )
