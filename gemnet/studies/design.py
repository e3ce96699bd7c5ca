"""Turning a user's options into a study's cells: one for each corpus, encoder and arm.

The cells form a `Design`. Each study has a function that makes one from the `Options`.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, product
from pathlib import Path

from gemnet.config.arms import ARMS, BASELINE, LOG_ARMS, reads_word_vectors
from gemnet.config.layers import Settings, load_settings
from gemnet.core.cache import cached, is_cached
from gemnet.core.errors import InputError, unknown
from gemnet.core.keys import digest, file_digest
from gemnet.data import demo
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.corpus import Corpus, name_of_corpus
from gemnet.data.files import UTF8, Encodings, is_pipe, require_file
from gemnet.data.formats import READER_VERSION, read_beside, read_packed
from gemnet.data.packed import Packed
from gemnet.data.published import locate_corpus, locate_gazetteer
from gemnet.data.reading import check_domains_exist, read_corpus
from gemnet.data.text import TextRule
from gemnet.evaluation.labels import restricted, scored_on
from gemnet.evaluation.racing import FEWEST_SEEDS, FIRST_SEEDS
from gemnet.evaluation.survey import NO_TEST_ENTITY
from gemnet.extensions import EXTENSIONS, offered
from gemnet.gazetteer.entries import check_columns, lists_in
from gemnet.inputs.encoders import BILSTM, find_encoder
from gemnet.inputs.spec import RESULTS_VERSION, InputFile, in_one_order
from gemnet.inputs.vector_sources import LEARNED, choose_vectors
from gemnet.studies.cell import Cell
from gemnet.studies.grid import grid_points
from gemnet.studies.options import DEMO_TRANSFORMER, PRESET_TRANSFORMERS, Options
from gemnet.sweep.placement import Placement
from gemnet.sweep.trial import Trial

log = logging.getLogger(__name__)

MAX_TRIALS = 20_000
DEFAULT_SEEDS = 3


@dataclass(frozen=True)
class Design:
    """The cells of a study, and the seeds to train each with."""

    cells: list[Cell]
    seeds: range
    encodings: Encodings
    columns: Columns = NO_COLUMNS
    races: bool = False
    """Whether seeds are added round by round. `seeds` then serve only a search's confirmation."""
    choose_on: str | None = None
    has_controls: bool = False
    """Whether the best arm on dev is afterwards trained again with no names."""
    first_seeds: int = FIRST_SEEDS
    """The seeds that every gazetteer arm gets, if they are added round by round."""

    @property
    def corpora(self) -> list[Corpus]:
        return list({id(cell.corpus): cell.corpus for cell in self.cells}.values())

    def with_cells(self, cells: Iterable[Cell]) -> "Design":
        """Return the design with other cells. Raise if they make too many trials."""
        design = replace(self, cells=list(cells))
        check_size(len(design.cells) * len(design.seeds))
        return design

    def warn_of_unused_options(self) -> None:
        """Warn of each input file or setting that no cell uses."""
        cells = self.cells
        if cells[0].vectors and not any(cell.trial(1).spec.vectors for cell in cells):
            log.warning(
                "--vectors is not used: only the encoder bilstm and the arm subtagger read it."
            )
        if cells[0].unlabelled and not any(cell.trial(1).spec.unlabelled for cell in cells):
            log.warning(
                "--unlabelled is not used: only %s read it.", " and ".join(LOG_ARMS) or "other arms"
            )
        configs = [
            trained.config for cell in cells for trained in (cell, *cell.added_parents.values())
        ]
        for option in cells[0].settings.unused_options(configs):
            log.warning("%s is not used by these encoders and arms.", option)

    def require_unset(self, setting: str, option: str) -> None:
        """Raise if the user has set `setting`, which the study would silently replace."""
        for item in self.cells[0].settings.overrides:
            if item.name == setting:
                raise InputError(f"{item.source}: this study sets {setting}. Use {option} instead.")

    def trials(self) -> list[Trial]:
        """Return a trial for each cell and seed. For `--seeds auto`, return the first round."""
        return self.named([cell.trial(seed) for cell in self.cells for seed in self.seeds_of(cell)])

    def seeds_of(self, cell: Cell) -> Sequence[int]:
        """Return the cell's seeds, or for `--seeds auto` those of its first round.

        The baseline needs more in any case, and they fill the cores that the round leaves idle.
        """
        first = FEWEST_SEEDS if cell.arm == BASELINE else self.first_seeds
        return range(1, first + 1) if self.races else self.seeds

    def dev_set_of(self, corpus: Corpus) -> str | None:
        """Return the corpus's dev set that `choose_on` names, or None for all of dev."""
        if self.choose_on in (None, "dev"):
            return None
        from gemnet.report.choosing import dev_set_called  # Most dry runs need none of `report`.

        if not (name := dev_set_called(self.choose_on, corpus.dev.sets)):
            problem = unknown("dev set", self.choose_on, ["dev", *corpus.dev.sets])
            raise InputError(f"--choose-on {self.choose_on}: {problem}")
        gold = restricted(corpus.dev.sentences, corpus.scored)
        if not any(gold.pick_spans(corpus.dev.sets[name])):
            kinds = " or ".join(corpus.scored) or "entity"
            raise InputError(f"--choose-on {self.choose_on}: it has no {kinds}. Name another set.")
        return name

    def named(self, trials: list[Trial]) -> list[Trial]:
        """Label each trial with its corpus's name, if the design has several corpora."""
        if len({cell.corpus.name for cell in self.cells}) == 1:
            return trials
        return [replace(trial, note=trial.spec.corpus.name) for trial in trials]


def make_design(options: Options, out: Path, default_arms: Sequence[str]) -> Design:
    """Read the user's files, and make a cell for each corpus, encoder, arm and point of `--vary`.

    The cheap checks come first. Parsed files and the demo's files are kept below `out`.
    """
    settings = load_settings(options.preset.lower(), options.config, options.assignments)
    settings = settings.plus(*options.settings)
    arms = list(dict.fromkeys(arm.lower() for arm in options.arms or default_arms))
    if options.races:
        arms = list(dict.fromkeys([BASELINE, *arms]))
        if len(arms) == 1:
            raise InputError("--seeds auto compares arms with none. Add another --arm.")
    for arm in arms:
        if arm not in ARMS:
            raise InputError(f"--arm: {unknown('arm', arm, ARMS)}")
    for kind, arm in product((BILSTM, "transformer"), arms):
        settings.resolve(kind, arm)
    points = grid_points(options.vary, settings)
    if not options.data:
        options = _as_demo(options, out)
    needy = [arm for arm in arms if "gazetteer" in ARMS[arm].sections]
    if needy and not options.gazetteers:
        raise InputError(
            f"these arms need a gazetteer: {', '.join(needy)}. "
            "Give --gazetteer FILE, or run only --arm none."
        )
    names = options.encoders or [BILSTM, PRESET_TRANSFORMERS[settings.preset]]
    seeds = options.seeds or DEFAULT_SEEDS
    folders = list(
        {folder.resolve(): folder for folder in map(locate_corpus, options.data)}.values()
    )
    check_size(len(folders) * len(names) * len(arms) * seeds)

    encodings, paths = options.encodings, list(map(locate_gazetteer, options.gazetteers))
    for path in paths:
        lists_in(path) if path.is_dir() else require_file(path)
    check_columns(options.gazetteer_columns, paths)
    are_read = any(reads_word_vectors(name, arm) for name, arm in product(names, arms))
    place = options.vectors or (options.default_vectors if are_read else LEARNED)
    vectors = choose_vectors(place, encodings.vectors)
    logs = [
        InputFile.of_log(path, encodings.unlabelled, options.log_column)
        for path in options.unlabelled
    ]
    unlabelled = in_one_order(logs)
    rule = settings.resolve(BILSTM, arms[0]).rule
    parse = cache(partial(parse_once, Placement(out).cache, encodings.data, options.columns, rule))
    read = cache(lambda folder, excluded: _read(folder, excluded, folders, parse, settings))
    domains = settings.resolve(BILSTM, arms[0]).data.exclude_domains
    labels = [label for folder in folders for label in read(folder, domains).train.types]
    gazetteers = _gazetteers(paths, options, labels) if needy else ()
    encoders = list(dict.fromkeys(map(find_encoder, names)))
    cells, excluded, reading = [], set[str](), options.reading(settings.scoring)
    for folder, encoder, arm, point in product(folders, encoders, arms, points):
        domains = settings.resolve(encoder.kind, arm).data.exclude_domains
        excluded.update(domains)
        cell = Cell(read(folder, domains), encoder, arm, point.settings, gazetteers, vectors)
        cells.append(replace(cell, point=point.values, unlabelled=unlabelled, reading=reading))
    for extend_cells in offered("design", "extend_cells"):
        cells = extend_cells(cells, options)
    if options.embeddings and not any(cell.parts for cell in cells):
        raise InputError("--embedding: this copy of gemnet lacks the extension 'embeddings'.")
    if options.teacher and "teacher" not in EXTENSIONS:
        raise InputError("--teacher: this copy of gemnet lacks the extension 'teacher'.")
    design = Design(
        cells, range(1, seeds + 1), encodings, options.columns, options.races, options.choose_on
    )
    for corpus in design.corpora:
        design.dev_set_of(corpus)
    others = [*options.gazetteers, *options.unlabelled, place, options.config]
    warnings = (c.warnings + c.of_unused(filter(None, others)) for c in design.corpora)
    for warning in dict.fromkeys(chain(*warnings)):
        log.warning("%s", warning)
    check_domains_exist(sorted(excluded), (d for c in design.corpora for d in c.domains))
    return design


def _gazetteers(paths: list[Path], options: Options, labels: list[str]) -> tuple[InputFile, ...]:
    """Find each gazetteer's columns and digest, and warn of columns that are not read."""
    encoding, columns = options.encodings.gazetteer, options.gazetteer_columns
    files = tuple(InputFile.of_names(path, encoding, columns, labels) for path in paths)
    for warning in (text for file in files for own in file.name_files() for text in own.warnings):
        log.warning("%s", warning)
    return files


def check_size(trials: int) -> None:
    """Raise if a sweep would have more than MAX_TRIALS trials."""
    if trials > MAX_TRIALS:
        raise InputError(f"{trials:,} trials pass the limit of {MAX_TRIALS:,}. Split the sweep.")


def _read(
    folder: Path,
    excluded: tuple[str, ...],
    folders: Sequence[Path],
    parse: Callable[[Path], Packed],
    settings: Settings,
) -> Corpus:
    corpus = read_corpus(folder, excluded, parse, settings.scoring.unmarked)
    if corpus.test.sentences and not corpus.test.types:
        raise InputError(f"{folder}: {NO_TEST_ENTITY}")
    corpus = scored_on(corpus, settings.scoring.labels).without_shared()
    is_ambiguous = Counter(map(name_of_corpus, folders))[corpus.name] > 1
    return replace(corpus, name=str(folder)) if is_ambiguous else corpus


def parse_once(kept: Path, encoding: str, columns: Columns, rule: TextRule, path: Path) -> Packed:
    """Parse a corpus file, or load it from the cache folder `kept`.

    An OSError is ignored here. The reader reports an unusable file, and the sweep an unusable cache
    folder.
    """
    read = partial(read_packed, path, encoding, columns, rule)
    if is_pipe(path):
        return read()
    try:
        reading = (
            READER_VERSION,
            rule.plain,
            path.suffixes[-2:],
            encoding,
            columns,
            read_beside(path),
        )
        folder = kept / f"parsed-{digest(RESULTS_VERSION, file_digest(path), *reading)}"
        if is_cached(folder):
            return Packed.load(folder)
    except OSError:
        return read()
    sentences = read()
    with suppress(OSError):
        cached(folder, sentences.save)
    return sentences


def _as_demo(options: Options, home: Path) -> Options:
    """Write the demo's files below `home`, and return the options that use them."""
    if options.gazetteers:
        raise InputError("--gazetteer needs --data, a folder with your train and dev files.")
    try:
        folder = cached(home / demo.NAME, demo.write_demo)
    except OSError as error:
        raise InputError(
            f"--out {home}: cannot be written ({error.strerror}). Give another folder."
        ) from None
    log.info("No --data, so this is the demo: synthetic text, and a list of invented names.")
    return replace(
        options,
        data=[folder],
        gazetteers=[folder / demo.GAZETTEER],
        encoders=options.encoders or [BILSTM, DEMO_TRANSFORMER],
        seeds=options.seeds or 1,
        default_vectors=LEARNED,  # So that it needs no download.
        encodings=replace(options.encodings, data=UTF8, gazetteer=UTF8),
    )
