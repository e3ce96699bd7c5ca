"""Writing sentences and predictions as CoNLL columns, and reading them back."""

from collections.abc import Iterable
from pathlib import Path

from gemnet.data.files import UTF8
from gemnet.data.formats import read_packed
from gemnet.data.sentence import Sentence, Span, to_tags

PREDICTION_COLUMNS = "# columns = word gold predicted\n"


def write_conll(
    path: Path, sentences: Iterable[Sentence], predicted: Iterable[Iterable[Span]] | None = None
) -> None:
    """Write words and IOB2 tags. Predictions, when given, follow the gold tags as a last column."""
    guesses = None if predicted is None else iter(predicted)
    with path.open("w", encoding="utf-8") as file:
        if guesses is not None:
            file.write(PREDICTION_COLUMNS)
        for number, (words, spans, domain) in enumerate(sentences, start=1):
            columns = [words, to_tags(spans, len(words))]
            if guesses is not None:
                columns.append(to_tags(next(guesses), len(words)))
            header = f"# id {number}\tdomain={domain}\n" if domain else ""
            rows = "\n".join(map("\t".join, zip(*columns, strict=True)))
            file.write(f"{header}{rows}\n\n")


def read_conll(path: Path, encoding: str = UTF8) -> list[Sentence]:
    return list(read_packed(path, encoding))
