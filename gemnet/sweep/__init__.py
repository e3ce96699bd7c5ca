"""Running a list of trials in parallel, each of them once. `sweep.py` is the place to start."""
