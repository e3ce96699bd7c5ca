"""The tutorial's commands as they are printed, through a real `mlflow models serve` to a wheel."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import requests
from environments import borrowing
from support import ONE_WORKER, ROOT, free_port, started, wait_for

from gemnet.packager.wheel import LIBRARIES

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on the PATH")
def test_from_a_csv_and_json_lines_to_a_packaged_model(tmp_path, run, monkeypatch):
    shutil.copytree(ROOT / "docs/tutorial", tmp_path / "docs/tutorial")
    port, page = free_port(), (ROOT / "docs/tutorial.md").read_text()
    borrowing(tmp_path / "service", LIBRARIES)  # There is no index to install them from.
    page = page.replace("-m venv", "-m venv --without-pip")
    blocks = re.findall(r"```sh\n(.*?)```", page.replace("5001", str(port)), re.S)
    steps = [f"{{\n{block}}} > {at}.out" for at, block in enumerate(blocks)]
    script = "\n".join(["set -e", *steps, "touch done", "wait"])
    env = ONE_WORKER | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    env |= {"NO_PROXY": "127.0.0.1", "PIP_NO_INDEX": "1"}
    monkeypatch.chdir(tmp_path)
    with started(["bash", "-c", script], tmp_path / "log", env) as shell:
        wait_for(lambda: (tmp_path / "done").exists() or shell.poll() is not None)
        assert shell.poll() is None, (tmp_path / "log").read_text()

        def ask(**body):
            return requests.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=60)

        rows = [{"id": "q1", "text": "buy ketu marlo"}, {"id": "q2", "text": ""}]
        extra = ask(dataframe_records=rows, params={"extra_names": ["PRODUCT=Ketu Marlo"]})
        refused = ask(inputs=["ketu"], params={"extra_names": ["TOY=ketu"]})
        words = ask(dataframe_records=[{"q": ["urban", "river", "price"]}, {"q": ["cheap"]}])
        unclear = ask(dataframe_records=[{"id": "q1", "q": "urban river"}])
        family = shell.children(recursive=True)
        assert {c.laddr.ip for p in family for c in p.net_connections()} == {"127.0.0.1"}

    def summary(answers):
        return [[(e["text"], e["type"], e["in_gazetteer"]) for e in a["entities"]] for a in answers]

    *_, answer, _, ids = ((tmp_path / f"{at}.out").read_text() for at in range(len(blocks)))
    assert ids == "PRODUCT Urban River ('1001',)\n" and ids in page
    served = json.loads(answer)["predictions"]
    assert summary(served) == [
        [("Urban River", "PRODUCT", True)],
        [("zorvuk blenta", "BRAND", True)],
    ]
    _, tagged, _ = run("tag", "shop-model-2", "searches.txt")
    assert served == list(map(json.loads, tagged.splitlines()))
    assert summary(extra.json()["predictions"]) == [[("ketu marlo", "PRODUCT", True)], []]
    assert refused.status_code == 400 and "unknown gazetteer type 'TOY'" in refused.text
    assert summary(words.json()["predictions"]) == [[("urban river", "PRODUCT", True)], []]
    assert unclear.status_code == 400 and "which of the columns 'id, q'" in unclear.text
