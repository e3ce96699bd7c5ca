"""The paper's claims about pairs of arms, on a stored ablation: python -m benchmarks.claims OUT"""

from pathlib import Path

import typer

from gemnet.report.comparisons import gains_over
from gemnet.report.tables import read_record
from gemnet.studies.kinds import REPORTS
from gemnet.tracking.store import Store

CLAIMS = {
    "The CGR beats binary features": ("concat", "binary"),
    "The gate beats concatenation, in one stage": ("moe", "concat"),
    "The gate beats concatenation, in two stages": ("moe-2stage", "concat-2stage"),
    "Two stages beat one": ("moe-2stage", "moe"),
}


def main(out: Path, encoder: str = "bilstm") -> None:
    record = read_record(Store(out, None, create=False), out, REPORTS)
    models = {m.entry.arm: m for m in record.finished if m.entry.encoder == encoder}
    claims = {claim: arms for claim, arms in CLAIMS.items() if set(arms) <= set(models)}
    for claim, (arm, rival) in claims.items():
        gain = gains_over(record, models[arm], models[rival], len(claims))["test"].interval
        print(f"{claim}: {gain.gain:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})")


if __name__ == "__main__":
    typer.run(main)
