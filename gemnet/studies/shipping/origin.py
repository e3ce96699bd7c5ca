"""Describing a training for its saved model, as export, train and `gemnet.trainable` all do."""

from collections.abc import Sequence

from gemnet.evaluation.scores import dev_shared_note, shared_note
from gemnet.evaluation.synthetic import synthetic_note
from gemnet.gazetteer.coverage import REAL
from gemnet.tagger.saved import Origin
from gemnet.tracking.manifest import Entry
from gemnet.training.outcome import Evaluation


def origin_of(
    entry: Entry,
    hardware: dict[str, str],
    evaluation: Evaluation,
    notes: Sequence[str],
    run_id: str = "",
) -> Origin:
    """Build a saved model's `Origin` from its trial's entry and scores."""
    # A model that was trained at a set coverage leaves with the real gazetteer.
    real = {name: cell.scores for name, cell in evaluation.grid.get(REAL, {}).items()}
    own_notes = synthetic_note(entry.synthetic), shared_note(entry.shared, evaluation.sentences)
    return Origin(
        **entry.model_dump(include=set(Origin.model_fields) - {"encoder"}),
        encoder=entry.short_encoder if entry.encoder.startswith("/") else entry.encoder,
        run_id=run_id,
        notes=list(filter(None, [*own_notes, dev_shared_note(entry.dev_shared), *notes])),
        hardware=hardware,
        sentences=evaluation.sentences,
        scores={name: scores.flat() for name, scores in (real or evaluation.shown).items()},
    )
