"""What makes a study: its variation, and its part in the report."""

from collections.abc import Callable
from dataclasses import dataclass

from gemnet.report.study import StudyReport
from gemnet.studies.design import Design


@dataclass(frozen=True)
class StudyKind:
    """A kind of study: how to design its trials, and how to report them."""
    name: str
    """The name that is stored with its sweeps."""
    design: Callable[..., Design]
    """A function of the options, the folder for parsed files, and the study's own keywords."""
    report: StudyReport
