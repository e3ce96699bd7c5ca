"""Running a list of trials in parallel, each of them once."""
