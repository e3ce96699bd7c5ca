"""The model card: what a saved model is, and what it scored."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gemnet import __version__
from gemnet.config.plugins import PLUGIN_FILE, plugin_name
from gemnet.core.formatting import escape_markdown, markdown_row
from gemnet.data.vectors import DEFAULT_PIECES
from gemnet.inputs.prepared import ALONE
from gemnet.tagger.saved import PINS, SavedModel

_METRICS = {
    "ner_precision": "Precision",
    "ner_recall": "Recall",
    "ner_f1": "F1",
    "macro_f1": "Macro-F1",
    "md_f1": "Mention F1",
    "false_alarms": "Texts with no entity given one",
}
TEST_NOTES = {
    "held out": "Its corpus had no test file, so a part of it was held out as the test set.",
    "folds": (
        "Its corpus had no test file, so the scores are cross-validated. They are those of five "
        "models with the same settings, each trained on less of the corpus than this one."
    ),
}


def write_card(folder: Path, model: SavedModel) -> None:
    """Write the model card as `README.md` in the model's folder."""
    (folder / "README.md").write_text("\n".join(_lines(model)) + "\n", encoding="utf-8")


def _lines(model: SavedModel) -> Iterator[str]:
    origin = model.origin
    yield f"# Entity tagger for {escape_markdown(origin.data)}\n"
    if packaging := model.packaging:
        name = packaging.name
        yield f"Packaged by gemnet {__version__}, for ONNX Runtime in {packaging.precision}.\n"
        yield f'```python\nimport {name}\n\n{name}.load().tag("a text")\n```\n'
        yield f"`python -m {name} serve` answers over HTTP.\n"
    else:
        yield f"Saved by gemnet {__version__}. In this folder:\n"
        yield "```sh\ngemnet tag . queries.txt\nmlflow models serve -m . --env-manager local\n```\n"
    names = ", ".join(f"{type_} {count:,}" for type_, count in model.names.items())
    facts = {
        "Labels": ", ".join(model.shape.labels),
        "Arm": origin.arm,
        "Encoder": origin.encoder,
        "Word vectors": _word_vectors(model),
        "Embeddings in use": ", ".join(model.shape.embeddings[at].name for at in model.embeddings),
        "Gazetteer in training": origin.gazetteer,
        "Names": names,
        "Letter case": "ignored" if model.config.data.lowercase else "counts",
        "Matching": "loose" if model.config.rule.loose else "",
        "Config": origin.config,
        "Seed": str(origin.seed),
        "Trial key": origin.trial_key,
        "MLflow run": origin.run_id,
        "Trained on": ", ".join(f"{name} {value}" for name, value in origin.hardware.items()),
    }
    yield from _table(["", ""], [[name, value] for name, value in facts.items() if value])

    yield "## Scores (oracle)\n" if origin.oracle else "## Scores\n"
    yield from _table(
        ["Set", "Sentences", *_METRICS.values()],
        [
            [
                origin.marked(name),
                f"{origin.sentences.get(name.removesuffix(ALONE), 0):,}",
                *(f"{of[m]:.2f}" if m in of else "" for m in _METRICS),
            ]
            for name, of in origin.scores.items()
        ],
    )
    yield from (f"- {note}" for note in _notes(model))
    yield "\n## Confidence\n"
    yield from _confidence(model)


def _word_vectors(model: SavedModel) -> str:
    """Name the pretrained vectors and embeddings, and say so if the vectors were learned."""
    is_learned = model.shape.lexicon and not model.shape.lexicon.vector_dim
    return " + ".join(filter(None, ["learned" if is_learned else "", model.origin.vectors]))


def _confidence(model: SavedModel) -> Iterator[str]:
    if not model.calibration:
        yield "It is not calibrated. It is the decoder's probability, which tends to be too high."
        return
    dev = model.origin.marked("dev")
    yield (
        f"An entity's confidence is the probability that it is right, calibrated on {dev}. "
        "Each row scores the entities there that reach a `threshold`.\n"
    )
    yield from _table(
        ["Threshold", "Entities", "Precision", "Recall"],
        [
            [f"{at.threshold:g}", f"{at.entities:,}", f"{at.precision:.1f}", f"{at.recall:.1f}"]
            for at in model.calibration.dev
        ],
    )


def _notes(model: SavedModel) -> Iterator[str]:
    """Yield the caveats that are listed below the table of scores."""
    yield from map(escape_markdown, model.origin.notes)
    yield "Scores are in percent, for this one seed. Dev chose it, so the dev row is optimistic."
    if model.packaging and model.packaging.dev:
        yield model.packaging.dev.describe(model.packaging.precision)
    if model.packaging and model.packaging.precision == "int8":
        yield "The table is of the model before int8."
    if model.config.context:
        yield (
            "It tags each text alone. Rows that are not marked 'alone' were scored with adjacent "
            "sentences as context, as 'gemnet tag --document' does."
        )
    if "test" not in model.origin.scores:
        yield "It was not scored on a test set."
    if note := TEST_NOTES.get(model.origin.test_source):
        yield note
    if name := plugin_name(model.config.fusion):
        yield (
            f"It needs the code of the arm {escape_markdown(name)}, which gemnet does not run by "
            f"itself. If you trust {PLUGIN_FILE}, give it as `--plugin` or `GEMNET_PLUGIN`."
        )
    if model.origin.oracle:
        yield "Its training gazetteer was given gold entities, so new text may score far lower."
    if model.names_changed:
        yield "Its names have changed since these scores were measured."
    if PINS in model.files:
        yield f"It has pinned or blocked names, in {PINS}. The scores were measured without them."
    if DEFAULT_PIECES in model.origin.vectors:
        yield (
            f"It holds a reduced copy of the table of word pieces of {DEFAULT_PIECES}, which is "
            "under the Apache-2.0 licence: https://www.apache.org/licenses/LICENSE-2.0"
        )
    yield (
        "The terms of its corpus, gazetteer, vectors and encoder apply to it. It holds every name, "
        "and may hold words of the training text."
    )


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    yield from (markdown_row(headers), "|---" * len(headers) + "|", *map(markdown_row, rows), "")
