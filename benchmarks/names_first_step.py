"""The `gemnet` command for one seed, interrupted when its first training step has ended.

Arguments: STARTED SEED WORDS. It prints the seconds from STARTED, a Unix time, to that step's end.
"""

import signal
import sys
import time
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from gemnet.cli import main as gemnet
from gemnet.sweep.progress import Display
from gemnet.training.events import Event, Progress


def main(started: float, seed: int, words: list[str]) -> None:
    from gemnet.studies.design import Design

    on_event, trials, steps = Display.on_event, Design.trials, list[float]()

    def note_and_stop(display: Display, key: str, event: Event) -> None:
        if isinstance(event, Progress) and event.phase == "training" and not steps:
            steps.append(time.time() - started)
            signal.raise_signal(signal.SIGINT)
        on_event(display, key, event)

    def one_seed(design: Design) -> Any:
        return trials(replace(design, seeds=range(seed, seed + 1)))

    with patch.object(Display, "on_event", note_and_stop), patch.object(Design, "trials", one_seed):
        sys.argv[1:] = words
        try:
            gemnet()
        except SystemExit:
            if not steps:
                raise
    print(steps[0])


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
