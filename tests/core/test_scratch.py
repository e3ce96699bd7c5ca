import subprocess
import sys

from gemnet.core.cache import scratch_folder


def test_a_killed_processs_scratch_folder_is_removed_and_a_live_one_is_kept(tmp_path):
    code = "import os, sys; from pathlib import Path; from gemnet.core.cache import scratch_folder"
    code += "\nwith scratch_folder(Path(sys.argv[1])): os._exit(0)"
    with scratch_folder(tmp_path) as live:
        subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
        assert len(list(tmp_path.glob("*/"))) == 2
        with scratch_folder(tmp_path) as new:
            assert set(tmp_path.glob("*/")) == {live, new}
    assert not list(tmp_path.iterdir())
