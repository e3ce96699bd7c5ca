"""Train every arm on this machine's GPU, compare it with the CPU, and time it beside a plain loop.

It needs no Ray, MLflow or download: docs/speed.md lists what it does need.
"""

import argparse
import json
import logging
import signal
import sys

from rich.console import Console

from gemnet.config.arms import FROM_SCRATCH
from gemnet.doctor.findings import BENCHMARK_SECONDS

GOAL = 5
"""Times the plain loop's sentences a second, for a packed GPU."""
MAX_MINUTES = 1_440


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    add = parser.add_argument
    add("--small", action="store_true", help="tiny networks, to try the command on a CPU")
    add("--arm", choices=FROM_SCRATCH, action="append", help="only this one; may be repeated")
    add("--minutes", type=float, help="leave out what is not done by then (default: 7.5)")
    add("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    if options.minutes is not None and not 0 < options.minutes <= MAX_MINUTES:
        parser.error(f"--minutes {options.minutes:g}: give more than 0, and {MAX_MINUTES} at most.")
    return options


def main() -> int:
    options = parse()
    from gemnet.extensions.gpu_benchmark.measure import measure_gpu
    from gemnet.extensions.gpu_benchmark.workload import FULL, SMALL

    logging.getLogger("gemnet").addHandler(logging.StreamHandler())
    logging.getLogger("gemnet").setLevel(logging.INFO)
    arms = list(dict.fromkeys(options.arm or FROM_SCRATCH))
    seconds = 60 * options.minutes if options.minutes else BENCHMARK_SECONDS
    found = measure_gpu(SMALL if options.small else FULL, arms, seconds)
    is_judged = found.times_plain and not options.small and found.hardware["device"] != "cpu"
    is_met = min(found.times_plain.values()) >= GOAL if is_judged else None
    if options.json:
        print(json.dumps(found.as_json() | {"goal": GOAL, "goal_met": is_met}, indent=1))
    else:
        found.show(Console(markup=False, emoji=False, highlight=False))
        verdict = {True: "met", False: "NOT met", None: "not judged: that takes BERT base on a GPU"}
        print(f"The goal of {GOAL} x is {verdict[is_met]}. This took {found.seconds:.0f} s.")
    return 1 if found.faults or found.unfinished else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except ModuleNotFoundError as error:
        print(f"Error: {error}. See 'On a GPU' in docs/speed.md for the wheels.", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
