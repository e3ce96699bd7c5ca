"""What a server's clients see while it takes a new catalogue. Arguments: PACKAGE GAZETTEER

PACKAGE is the name of a packaged model that this Python can import.
"""

import http.client
import json
import signal
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import psutil

RELOADS = 5
BODY = json.dumps({"texts": ["songs like come togther by the beatles"], "candidates": True})


def measure(port: int, server: psutil.Process) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def tag() -> tuple[int, float]:
        started = time.perf_counter()
        connection.request("POST", "/tag", BODY)
        (response := connection.getresponse()).read()
        return response.status, 1_000 * (time.perf_counter() - started)

    def reloads() -> int:
        connection.request("GET", "/health")
        state = json.load(connection.getresponse())["reloads"]
        if state["last_failed"]:
            sys.exit("The reload failed.")
        return state["done"]

    tag()
    before, during, started = [tag() for _ in range(500)], [], time.perf_counter()
    for done in range(RELOADS):
        server.send_signal(signal.SIGHUP)
        while reloads() == done:
            during.append(tag())
    print(f"A reload takes {(time.perf_counter() - started) / RELOADS:.1f} s")
    for title, answers in (("Before", before), ("During reloads", during)):
        statuses, times = zip(*answers, strict=True)
        counts = dict(Counter(statuses))
        print(f"{title}: {counts}, median {np.median(times):.1f} ms, slowest {max(times):.0f}")


def main(package: str, gazetteer: str) -> None:
    command = [sys.executable, "-m", package, "serve", "--port", "0", "--gazetteer", gazetteer]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            port = server.stdout.readline().rpartition(":")[2].partition("/")[0]
            measure(int(port), psutil.Process(server.pid))
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
