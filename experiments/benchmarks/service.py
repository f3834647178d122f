"""A warm request beside the library's call, the service's memory over 1,000 requests, and an overload.

The cost is the CPU time of the service and its worker together. All requests go to this machine.
"""

import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from time import process_time

import httpx
import pandas as pd
import psutil

import scoremodels
from experiments.benchmarks.measure import save
from experiments.flags import folders

RECORDINGS, ROUNDS, REQUESTS, CROWD = 20, 3, 1000, 40


def main() -> None:
    data, _ = folders(__doc__)
    corpus = data / "speechocean762"
    paths, texts = (
        dict(line.split(maxsplit=1) for line in (corpus / "train" / name).read_text().splitlines())
        for name in ("wav.scp", "text")
    )
    readings = [
        ((corpus / paths[name]).read_bytes(), texts[name]) for name in list(paths)[::125][:RECORDINGS]
    ]
    command = [sys.executable, "-m", "scoremodels", "serve", "--backend", "sphinx", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            address = service.stdout.readline().split()[2]
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                figures = measure(client, psutil.Process(service.pid), readings)
        finally:
            service.terminate()
    save("service", pd.DataFrame(figures.items(), columns=["measure", "value"]).round(3))


def measure(
    client: httpx.Client, service: psutil.Process, readings: list[tuple[bytes, str]]
) -> dict[str, float]:
    processes = [service, *service.children()]

    def ask(reading: tuple[bytes, str]) -> httpx.Response:
        return client.post("/v1/speech", files={"audio": reading[0]}, data={"text": reading[1]})

    def spent() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    def megabytes() -> float:
        return sum(process.memory_info().rss for process in processes) / 1e6

    for reading in readings:
        assert ask(reading).json() == scoremodels.score_speech(*reading, backend="sphinx").to_dict()
    library, before = 0.0, spent()
    for reading in readings * ROUNDS:
        ask(reading).raise_for_status()
        start = process_time()
        scoremodels.score_speech(*reading, backend="sphinx")
        library += process_time() - start
    figures = {"library call, CPU ms": 1000 * library / (ROUNDS * len(readings))}
    figures["request, times the library's call"] = (spent() - before) / library

    figures["MB before"] = megabytes()
    for request in range(REQUESTS):
        ask(readings[request % len(readings)]).raise_for_status()
    figures[f"MB after {REQUESTS:,} requests"] = megabytes()

    with ThreadPoolExecutor(CROWD) as crowd:
        statuses = Counter(answer.status_code for answer in crowd.map(ask, [readings[0]] * CROWD))
    figures |= {f"of {CROWD} at once, status {status}": count for status, count in sorted(statuses.items())}
    figures["status afterwards"] = ask(readings[0]).status_code
    return figures


if __name__ == "__main__":
    main()
