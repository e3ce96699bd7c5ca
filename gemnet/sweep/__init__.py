"""Running a list of trials in parallel, each of them once."""

import gc

# A worker imports this before torch and transformers, whose millions of objects all live on. At
# the default threshold of 700, searching them for garbage delays its first step by a second.
gc.set_threshold(100_000)
