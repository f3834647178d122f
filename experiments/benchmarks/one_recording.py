"""One recording scored from a new process, beside a bare import of transformers' Whisper."""

import pandas as pd

from experiments.benchmarks.measure import run_python, save
from experiments.flags import folders
from scorefeatures.corpora.speechocean762 import read_speechocean762

ROUNDS = 3
PEER = "from transformers import WhisperModel"


def main() -> None:
    data, _ = folders(__doc__)
    row = read_speechocean762(data / "speechocean762").recordings.iloc[0]
    score = "-m", "scoremodels", "score", row["audio"], "--text", row["text"], "--backend"
    jobs = {PEER: ("-c", PEER), "score, neural": (*score, "neural"), "score, sphinx": (*score, "sphinx")}
    costs = [{"job": name} | run_python(*job) for _ in range(ROUNDS) for name, job in jobs.items()]
    least = pd.DataFrame(costs).groupby("job", sort=False).min()
    least["times_peer"] = least["cpu_seconds"] / least["cpu_seconds"][PEER]
    save("one_recording", least.round(2).reset_index())


if __name__ == "__main__":
    main()
