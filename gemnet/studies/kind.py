"""What makes a study: its variation, and its part in the report."""

from collections.abc import Callable
from dataclasses import dataclass

from gemnet.report.study import StudyReport
from gemnet.studies.design import Design


@dataclass(frozen=True)
class StudyKind:
    name: str
    """As stored with its sweeps."""
    design: Callable[..., Design]
    """From the options, the folder for parsed files, and the study's own options by keyword."""
    report: StudyReport
