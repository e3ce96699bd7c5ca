"""The row for `benchmarks.step`, which stands alone."""

from benchmarks.harness import Row, Setup, timed

SHARE = 0.6


def measure(setup: Setup) -> list[Row]:
    step = timed("benchmarks.step", "--rounds", 1 if setup.quick else 3).json()
    measured = f"{step['share']:.0%}: {step['step_gflops']:.0f} of {step['product_gflops']:.0f} "
    measured += f"GFLOP/s in {step['precision']}"
    target = f"{SHARE:.0%} of the matrix-product rate"
    return [Row("A BERT-base training step", target, measured, step["share"] >= SHARE, step)]
