"""Logs of unlabelled questions or queries: one on each line, alone or in a table's column."""

import logging
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gemnet.core.errors import InputError
from gemnet.data.columns import parse_column
from gemnet.data.text import LATEST, TextRule

log = logging.getLogger(__name__)

MAX_QUERY_CHARACTERS = 300
SAMPLE_QUERIES = 100_000
MAX_VOCABULARY = 500_000
PROGRESS_SECONDS = 15

Words = tuple[str, ...]


class LogSurvey(NamedTuple):
    """The results of one pass over a log."""

    lines: int
    sample: list[Words]
    """Distinct queries, drawn evenly from the whole log, which may be sorted."""
    vocabulary: set[str] | None
    """The log's distinct words, or None if there are too many to hold."""


class QueryLog:
    """The queries of one or more logs. `column` is the value of `--log-column`, if given."""

    def __init__(
        self,
        paths: Sequence[Path],
        encoding: str,
        column: str | int | None = None,
    ) -> None:
        from gemnet.data.formats.logs import LogFile

        given = None if column in (None, "") else parse_column(str(column))
        self.files = {path: LogFile(path, encoding, given) for path in paths}
        self.unusable = Counter[str]()
        """The lines that the latest pass left out, by the reason."""

    def survey(self, rule: TextRule = LATEST) -> LogSurvey:
        """Count and sample the queries. This quick pass finds a damaged file before a slow one."""
        rng, count = random.Random(0), 0
        sample: list[str] = []
        vocabulary: set[str] = set()
        for count, text in enumerate(self.texts(), start=1):
            if len(vocabulary) <= MAX_VOCABULARY:
                vocabulary.update(text.split())
            if count <= SAMPLE_QUERIES:
                sample.append(text)
            elif (at := int(rng.random() * count)) < SAMPLE_QUERIES:
                sample[at] = text
        distinct = list(dict.fromkeys(words_of(text, rule) for text in sample))
        return LogSurvey(count, distinct, vocabulary if len(vocabulary) <= MAX_VOCABULARY else None)

    def queries(self, total: int) -> Iterator[Words]:
        """Yield each query's words, and log the progress towards `total` queries."""
        shown = time.monotonic()
        for count, text in enumerate(self.texts()):
            if not count % 1024 and time.monotonic() > shown + PROGRESS_SECONDS:
                log.info("Read %s of %s queries.", f"{count:,}", f"{total:,}")
                shown = time.monotonic()
            yield words_of(text)

    def texts(self) -> Iterator[str]:
        """Yield the queries as they were typed."""
        self.unusable.clear()
        is_empty = True
        for file in self.files.values():
            for text in map(str.strip, file.texts()):
                if len(text) > MAX_QUERY_CHARACTERS:
                    self.unusable[f"over {MAX_QUERY_CHARACTERS} characters"] += 1
                elif text:
                    is_empty = False
                    yield text
                else:
                    self.unusable["no text where other lines have it"] += 1
        if is_empty:
            raise InputError(
                f"{', '.join(map(str, self.files))}: holds no query. Write one on each line, "
                f"of at most {MAX_QUERY_CHARACTERS} characters."
            )


def words_of(text: str, rule: TextRule = LATEST) -> Words:
    """Split a text into lower-case words, the form in which queries and corpora are compared."""
    return rule.tokenise(rule.caseless.form(text).replace("\u2019", "'")).words
