"""What `gemnet train` writes, and the share of its time that goes to checkpoints.

python -m benchmarks.checkpoints OPTIONS, with those of `gemnet train` less --out and --save.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

from gemnet.cli import make_app
from gemnet.training.checkpoint import Checkpoint


def main(options: list[str]) -> None:
    spent, clocks = [0.0], []

    def timed(name: str) -> Any:
        method = getattr(Checkpoint, name)

        def run(checkpoint: Checkpoint, *given: Any, **named: Any) -> Any:
            started = time.monotonic()
            try:
                return method(checkpoint, *given, **named)
            finally:
                spent[0] += time.monotonic() - started
                clocks.append(checkpoint.seconds)

        return patch.object(Checkpoint, name, run)

    with (
        tempfile.TemporaryDirectory(dir=".") as out,
        timed("resume"),
        timed("end_epoch"),
        timed("close"),
    ):
        before = psutil.Process().io_counters().write_bytes
        make_app()(
            ["train", *options, "--out", out, "--save", f"{out}/model"], standalone_mode=False
        )
        written = psutil.Process().io_counters().write_bytes - before
        size = Path(out, "model/weights.safetensors").stat().st_size
    figures = {"model_bytes": size, "times_written": written / size, "seconds": clocks[-1]}
    print(json.dumps(figures | {"share_waited": spent[0] / clocks[-1]}))


if __name__ == "__main__":
    main(sys.argv[1:])
