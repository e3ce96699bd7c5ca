"""A training with the names under which its results appear."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gemnet.sweep.profiling import Subject
from gemnet.tracking.manifest import Axis, Entry
from gemnet.training.spec import RESULTS_VERSION, TrainingSpec

if TYPE_CHECKING:
    from gemnet.training.prepare import Preparer


@dataclass(frozen=True)
class Trial:
    spec: TrainingSpec
    arm: str
    config: str
    """The preset and the departures from it."""
    note: str = ""
    """What else tells it from its neighbours in a list of runs."""
    axes: dict[str, Axis] = field(default_factory=dict)
    subject: Subject | None = None
    parents: tuple["Trial", ...] = ()
    """Those whose weights it needs: fine-tunings, and the search that chose its inputs."""

    @property
    def key(self) -> str:
        return self.entry.trial_key

    @cached_property
    def entry(self) -> Entry:
        spec, corpus = self.spec, self.spec.corpus
        is_called_oracle = bool(spec.config.gazetteer and spec.config.gazetteer.oracle)
        inputs = {
            "results": str(RESULTS_VERSION),
            f"encoder {spec.encoder.name}": spec.encoder.revision,
            **corpus.versions,
            **{f"gazetteer {file.path.resolve()}": file.digest for file in spec.gazetteers},
        }
        if spec.gazetteers:  # Calling the same names an oracle later corrects their label.
            inputs[f"oracle {spec.digests['gazetteer']}"] = str(is_called_oracle)
        if spec.vectors:
            inputs[f"vectors {spec.vectors.path.resolve()}"] = spec.vectors.digest
        inputs |= {f"unlabelled {file.path.resolve()}": file.digest for file in spec.unlabelled}
        inputs |= {f"embedding {own.option}": own.revision for own in spec.embeddings}
        vectors = [spec.vectors.path.name] if spec.vectors else []
        return Entry(
            data=corpus.name,
            gazetteer=" + ".join(file.path.name for file in spec.gazetteers),
            oracle=spec.config.is_oracle,
            vectors=" + ".join([*vectors, *(own.name for own in spec.embeddings)]),
            encoder=spec.encoder.name,
            arm=self.arm,
            config=self.config,
            seed=spec.seed,
            trial_key=spec.key,
            config_key=spec.config_key,
            evaluation_key=spec.evaluation_key,
            test_digest=corpus.test_digest,
            inputs=inputs,
            note=self.note,
            axes=self.axes,
            profile=self.subject.key if self.subject else "",
            parents=[parent.key for parent in self.parents],
        )

    @property
    def params(self) -> dict[str, object]:
        """As MLflow shows them."""
        labels = {"data", "gazetteer", "oracle", "vectors", "encoder", "arm", "config", "seed"}
        params = self.entry.model_dump(include=labels)
        for section, values in self.spec.config.model_dump(mode="json").items():
            if isinstance(values, dict):
                params |= {f"{section}.{key}": value for key, value in values.items()}
        return params | {f"digest.{name}": value for name, value in self.spec.digests.items()}


def with_parents(trials: Sequence[Trial]) -> list[Trial]:
    """Each after those that it builds on."""
    listed = {trial.key for trial in trials}
    more = {p.key: p for trial in trials for p in trial.parents if p.key not in listed}
    return sorted([*more.values(), *trials], key=lambda trial: len(trial.parents))


def input_warnings(
    trials: Iterable[Trial], cache: Path, preparer: "Callable[[], Preparer]"
) -> list[str]:
    """Those of `gemnet check` that need the splits side by side. Once made, they are cached."""
    subjects = {trial.subject.key: trial.subject for trial in trials if trial.subject}.values()
    return list(dict.fromkeys(text for own in subjects for text in own.warnings(cache, preparer)))
