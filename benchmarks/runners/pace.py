"""The `gemnet` command, ended after some steps. It prints a step's processor time in ms."""

import os
import time
from typing import Any
from unittest.mock import patch

from torch.optim import AdamW

from gemnet.cli import main

WARM_UP, TIMED = 70, 400
step, ends = AdamW.step, list[float]()


def timed_step(optimiser: AdamW, *args: Any) -> None:
    step(optimiser, *args)
    ends.append(time.process_time())
    if len(ends) > WARM_UP + TIMED:
        print(1000 * (ends[-1] - ends[WARM_UP]) / TIMED, flush=True)
        os._exit(0)


if __name__ == "__main__":
    with patch.object(AdamW, "step", timed_step):
        main()
