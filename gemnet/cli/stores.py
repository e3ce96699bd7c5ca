"""`gemnet tables`, `gemnet report` and `gemnet ui`: the commands that show what a store holds."""

import os
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gemnet.cli import options
from gemnet.cli.output import results, say, show
from gemnet.core.errors import InputError
from gemnet.tracking.schema import outdated_error

if TYPE_CHECKING:
    from gemnet.tracking.store import Store

LOOPBACK = "127.0.0.1"


def tables(
    out: options.Out = options.DEFAULT_OUT,
    tracking_uri: options.TrackingUri = None,
    baseline: options.Baseline = None,
) -> None:
    """Rebuild OUT/tables and OUT/figures from the recorded runs."""
    from gemnet.report.tables import print_rebuilt, rebuild
    from gemnet.studies.kinds import REPORTS

    rebuilt = rebuild(_open(out, tracking_uri), out, REPORTS, figures=True, baseline=baseline)
    print_rebuilt(rebuilt, out, results)


def report(
    out: options.Out = options.DEFAULT_OUT,
    tracking_uri: options.TrackingUri = None,
    choose_on: options.ChooseOn = None,
    baseline: options.Baseline = None,
) -> None:
    """Write OUT/report.html: the answer, tables and figures."""
    from gemnet.report.answer.terminal import print_answers
    from gemnet.report.page import write_page
    from gemnet.report.tables import rebuild
    from gemnet.studies.kinds import REPORTS

    store = _open(out, tracking_uri)
    rebuilt = rebuild(store, out, REPORTS, figures=True, choose_on=choose_on, baseline=baseline)
    print_answers(rebuilt, results)
    show(f"Report: {write_page(rebuilt, out)}")


def ui(
    out: options.Out = options.DEFAULT_OUT,
    tracking_uri: options.TrackingUri = None,
    port: Annotated[
        int, Option(min=1, max=65_535, metavar="N", help="The port, on 127.0.0.1.")
    ] = 5000,
) -> None:
    """Serve the MLflow UI for your runs, on this machine only."""
    store = _open(out, tracking_uri)
    if store.file is None:
        raise InputError(f"--tracking-uri {store.name}: a server has its own UI. Open it there.")
    if store.copy:  # The server would migrate the file itself.
        raise outdated_error(store.file)
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise InputError(f"--port {port}: {os.strerror(error.errno or 0)}. Give another.") from None
    say(
        f"In about ten seconds, open http://{LOOPBACK}:{port}/#/experiments/{store.experiment_id}"
        "/runs?workflowType=machine_learning\n"
        "If MLflow shows traces instead of runs, press 'Model training' at its top left. Your "
        "browser remembers that.\nCtrl-C stops the server."
    )
    # Several workers and the job runner take 3 GB, and serve nothing that one user needs.
    flags = ["--host", LOOPBACK, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    flags += ["--default-artifact-root", store.file.with_name("artifacts").as_uri()]
    os.execve(
        sys.executable,
        [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", store.uri, *flags],
        os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
    )


def _open(out: Path, tracking_uri: str | None) -> "Store":
    from gemnet.tracking.ownership import close_dead_runs_if_idle
    from gemnet.tracking.store import Store

    store = Store(out, tracking_uri, create=False)
    with store.explaining():
        close_dead_runs_if_idle(store, out)
    return store
