"""From a user's options to the cells of a study: data by encoder by arm."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import product
from pathlib import Path

from gemnet.config.arms import ARMS, FINE_TUNE
from gemnet.config.layers import Assignment, Settings, as_typed, load_settings
from gemnet.config.schema import TrialConfig
from gemnet.data import demo
from gemnet.data.corpus import Corpus, check_domains_exist, name_of_corpus, read_corpus
from gemnet.data.files import UTF8, Encodings, require_file
from gemnet.data.formats import read_packed
from gemnet.data.packed import Packed
from gemnet.data.published import locate_corpus, locate_gazetteer
from gemnet.errors import InputError, unknown
from gemnet.storage import build_once, digest, file_digest
from gemnet.sweep.profiling import Subject
from gemnet.sweep.site import Site
from gemnet.sweep.trial import Trial
from gemnet.tracking.manifest import Axis
from gemnet.training.embeddings import TUNED, Embedding, find_embeddings
from gemnet.training.encoders import BILSTM, Encoder, find_encoder
from gemnet.training.spec import RESULTS_VERSION, InputFile, TrainingSpec, in_one_order

log = logging.getLogger(__name__)

MAX_TRIALS = 20_000
DEFAULT_SEEDS = 3
DEMO_TRANSFORMER = "google/bert_uncased_L-2_H-128_A-2"
PRESET_TRANSFORMERS = {
    "quick": "sentence-transformers/all-MiniLM-L6-v2",
    "paper": "google-bert/bert-base-uncased",
}


@dataclass(frozen=True)
class Request:
    data: Sequence[Path] = ()
    gazetteers: Sequence[Path] = ()
    encoders: Sequence[str] = ()
    arms: Sequence[str] = ()
    vectors: Path | None = None
    seeds: int | None = None
    preset: str = "quick"
    config: Path | None = None
    assignments: Sequence[str] = ()
    """As `--set` spells them."""
    settings: Sequence[Assignment] = ()
    encodings: Encodings = field(default_factory=Encodings)
    embeddings: Sequence[str] = ()
    """As `--embedding` spells them."""
    unlabelled: Sequence[Path] = ()


@dataclass(frozen=True)
class Cell:
    corpus: Corpus
    encoder: Encoder
    arm: str
    settings: Settings
    gazetteers: tuple[InputFile, ...]
    vectors: InputFile | None
    axes: dict[str, Axis] = field(default_factory=dict)
    embeddings: tuple[Embedding, ...] = ()
    tuning: Settings | None = None
    """Those of its embeddings' fine-tuning, which a search or a study does not vary."""
    selection: "Cell | None" = None
    """The search whose choice of inputs it takes."""
    unlabelled: tuple[InputFile, ...] = ()

    @cached_property
    def config(self) -> TrialConfig:
        config = self.settings.resolve(self.encoder.kind, self.arm)
        if config.robust and config.coverage:
            raise InputError(
                f"{self.arm} trains with your real gazetteer, so it takes no coverage.percent. "
                "Use moe-2stage for that."
            )
        if config.transformer or any(own.encoder for own in self.embeddings):
            return config
        return config.model_copy(update={"context": None})  # Only transformers read it.

    def trial(self, seed: int) -> Trial:
        config, tunings = self.config, tuple(cell.trial(seed) for cell in self.tunings())
        selection = self.selection.trial(seed) if self.selection else None
        spec = TrainingSpec(
            config=config,
            seed=seed,
            corpus=self.corpus,
            encoder=self.encoder,
            gazetteers=self.gazetteers if config.gazetteer else (),
            vectors=self.vectors if config.words else None,
            embeddings=self.embeddings,
            tunings=tuple(trial.spec for trial in tunings),
            selection=selection.spec if selection else None,
            unlabelled=self.unlabelled if config.robust and config.robust.queries else (),
        )
        label, axes = self.settings.describe(self.encoder.kind, self.arm, config), self.axes
        label += "".join(f" unlabelled={file.path.name}" for file in spec.unlabelled)
        for item in self.tuning.overrides if self.tuning and tunings else ():
            label += f" {FINE_TUNE}:{item.name}={as_typed(item.value)}" * (item.when == FINE_TUNE)
        if config.coverage and config.coverage.percent is not None:
            percent = config.coverage.percent
            axes = axes | {"train_coverage": int(percent) if percent.is_integer() else percent}
        subject = None if "target" in axes else self._subject
        parents = (*tunings, selection) if selection else tunings
        return Trial(spec, self.arm, label, axes=axes, subject=subject, parents=parents)

    def tunings(self) -> list["Cell"]:
        """They see the sentences that this cell does and no more, or a subset's score would lie."""
        encoders = [own.encoder for own in self.embeddings if own.kind == TUNED and own.encoder]
        if not (encoders and self.tuning):
            return []
        data, fraction = self.config.data, self.config.train.fraction
        same = {f"data.{key}": value for key, value in data} | {"train.fraction": fraction}
        settings = self.tuning.plus(*(Assignment.of(*item, "") for item in same.items()))
        plain = replace(self, arm="none", embeddings=(), selection=None)
        return [
            replace(plain, encoder=own, settings=settings.in_role(FINE_TUNE)) for own in encoders
        ]

    def retuned(self) -> "Cell":
        """With this cell's context and augmentation for its fine-tunings as well."""
        changes = [a for a in self.settings.overrides if a.section in ("context", "augment")]
        return replace(self, tuning=self.tuning and self.tuning.plus(*changes))

    def in_role(self, role: str) -> "Cell":
        tuning = self.tuning and self.tuning.in_role(role)
        return replace(self, settings=self.settings.in_role(role), tuning=tuning)

    def with_settings(self, assignments: Sequence[Assignment]) -> "Cell":
        return replace(self, settings=self.settings.plus(*assignments))

    def varied(self, settings: Mapping[str, object], source: str, /, **axes: Axis) -> "Cell":
        """A study's variant of this cell. `source` names where `settings` came from."""
        cell = self.with_settings([Assignment.of(*item, source) for item in settings.items()])
        before, after = self.config, cell.config
        if before.data.exclude_domains != after.data.exclude_domains:
            raise InputError(f"{source}: data.exclude_domains cannot vary. Set it for the study.")
        return replace(cell, axes=self.axes | axes)

    @cached_property
    def _subject(self) -> Subject:
        config = self.settings.whole(self.encoder.kind, self.arm)
        assert config.coverage and config.gazetteer
        return Subject(
            self.corpus,
            self.gazetteers,
            lowercase=config.data.lowercase,
            labels=config.coverage.labels,
            excluded=config.data.exclude_domains,
            oracle=config.gazetteer.oracle,
        )


@dataclass(frozen=True)
class Design:
    cells: list[Cell]
    seeds: range
    encodings: Encodings

    @property
    def corpora(self) -> list[Corpus]:
        return list({id(cell.corpus): cell.corpus for cell in self.cells}.values())

    def with_cells(self, cells: Iterable[Cell]) -> "Design":
        design = replace(self, cells=list(cells))
        check_size(len(design.cells) * len(design.seeds))
        return design

    def warn_of_unused_options(self) -> None:
        cells = self.cells
        if cells[0].vectors and not any(cell.trial(1).spec.vectors for cell in cells):
            log.warning("--vectors is not used: only bilstm and the subtagger arm read them.")
        if cells[0].unlabelled and not any(cell.trial(1).spec.unlabelled for cell in cells):
            log.warning("--unlabelled is not used: only the queries of moe-robust come from it.")
        configs = [own.config for cell in cells for own in (cell, *cell.tunings())]
        for option in cells[0].settings.unused_options(configs):
            log.warning("%s is not used by these encoders and arms.", option)

    def require_unset(self, setting: str, option: str) -> None:
        """The study varies it, and would silently replace the user's value."""
        for item in self.cells[0].settings.overrides:
            if item.name == setting:
                raise InputError(f"{item.source}: this study sets {setting}. Use {option} instead.")

    def trials(self) -> list[Trial]:
        trials = [cell.trial(seed) for cell in self.cells for seed in self.seeds]
        if len({cell.corpus.name for cell in self.cells}) == 1:
            return trials
        return [replace(trial, note=trial.spec.corpus.name) for trial in trials]


def make_design(request: Request, out: Path, default_arms: Sequence[str]) -> Design:
    """The cheap checks come first. Parsed files, and the demo's, are kept below `out`."""
    settings = load_settings(request.preset.lower(), request.config, request.assignments)
    settings = settings.plus(*request.settings)
    arms = list(dict.fromkeys(arm.lower() for arm in request.arms or default_arms))
    for arm in arms:
        if arm not in ARMS:
            raise InputError(f"--arm: {unknown('arm', arm, ARMS)}")
    for kind, arm in product((BILSTM, "transformer"), arms):
        settings.resolve(kind, arm)
    if not request.data:
        request, settings = _as_demo(request, settings, out)
    needy = [arm for arm in arms if "gazetteer" in ARMS[arm].sections]
    if needy and not request.gazetteers:
        raise InputError(
            f"these arms need a gazetteer: {', '.join(needy)}. "
            "Give --gazetteer FILE, or run only --arm none."
        )
    names = request.encoders or [BILSTM, PRESET_TRANSFORMERS[settings.preset]]
    seeds = request.seeds or DEFAULT_SEEDS
    folders = list(
        {folder.resolve(): folder for folder in map(locate_corpus, request.data)}.values()
    )
    check_size(len(folders) * len(names) * len(arms) * seeds)

    encodings, paths = request.encodings, map(locate_gazetteer, request.gazetteers)
    gazetteers = tuple(InputFile.at(path, encodings.gazetteer) for path in paths)
    gazetteers = gazetteers if needy else ()
    vectors = InputFile.at(request.vectors, encodings.vectors) if request.vectors else None
    logs = [InputFile.at(require_file(path), encodings.unlabelled) for path in request.unlabelled]
    unlabelled = in_one_order(logs)
    parse = partial(parse_once, Site(out).cache, encodings.data)
    read = cache(lambda folder, excluded: _read(folder, excluded, folders, parse))
    for folder in folders:
        read(folder, settings.resolve(BILSTM, arms[0]).data.exclude_domains)
    encoders = list(dict.fromkeys(map(find_encoder, names)))
    embeddings = find_embeddings(request.embeddings, encodings.vectors)
    if embeddings and all(encoder.kind != BILSTM for encoder in encoders):
        raise InputError("--embedding is an input of the BiLSTM. Add --encoder bilstm.")
    cells, excluded = [], set[str]()
    for folder, encoder, arm in product(folders, encoders, arms):
        domains = settings.resolve(encoder.kind, arm).data.exclude_domains
        excluded.update(domains)
        cell = Cell(read(folder, domains), encoder, arm, settings, gazetteers, vectors)
        cell = replace(cell, unlabelled=unlabelled)
        if encoder.kind == BILSTM:
            cell = replace(cell, embeddings=embeddings, tuning=settings)
        cells.append(cell)
    design = Design(cells, range(1, seeds + 1), encodings)
    for warning in dict.fromkeys(text for corpus in design.corpora for text in corpus.warnings):
        log.warning("%s", warning)
    check_domains_exist(sorted(excluded), (d for c in design.corpora for d in c.domains))
    return design


def check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise InputError(f"{trials:,} trials pass the limit of {MAX_TRIALS:,}. Split the sweep.")


def _read(
    folder: Path,
    excluded: tuple[str, ...],
    folders: Sequence[Path],
    parse: Callable[[Path], Packed],
) -> Corpus:
    corpus = read_corpus(folder, excluded, parse)
    is_ambiguous = Counter(map(name_of_corpus, folders))[corpus.name] > 1
    return replace(corpus, name=str(folder)) if is_ambiguous else corpus


def parse_once(kept: Path, encoding: str, path: Path) -> Packed:
    """A file or folder that cannot be used is explained by the reader, or by the sweep."""
    try:
        folder = (
            kept
            / f"parsed-{digest(RESULTS_VERSION, file_digest(path), path.suffixes[-2:], encoding)}"
        )
        if folder.exists():
            return Packed.load(folder)
    except OSError:
        return read_packed(path, encoding)
    sentences = read_packed(path, encoding)
    with suppress(OSError):
        build_once(folder, sentences.save)
    return sentences


def _as_demo(request: Request, settings: Settings, home: Path) -> tuple[Request, Settings]:
    if request.gazetteers:
        raise InputError("--gazetteer needs --data, a folder with your train and dev files.")
    try:
        folder = build_once(home / demo.NAME, demo.write_demo)
    except OSError as error:
        raise InputError(
            f"--out {home}: cannot be written ({error.strerror}). Give another folder."
        ) from None
    log.info("No --data, so this is the demo: synthetic text, and a gazetteer of its own names.")
    request = replace(
        request,
        data=[folder],
        gazetteers=[folder / demo.GAZETTEER],
        encoders=request.encoders or [BILSTM, DEMO_TRANSFORMER],
        seeds=request.seeds or 1,
        encodings=replace(request.encodings, data=UTF8, gazetteer=UTF8),
    )
    return request, settings.plus(Assignment("gazetteer", "oracle", True, "the demo"))
