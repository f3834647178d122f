"""How far the features move when a recording changes and its speech does not, and what is flagged.

python -m experiments.robustness --data DATA_FOLDER --work CACHE_FOLDER
"""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from experiments import scripts
from experiments.flags import flags
from scorefeatures import load_backend, read_audio
from scorefeatures.audio import RATE
from scorefeatures.corpora.speechocean762 import read_speechocean762

RESULT = scripts.RESULTS / "robustness.csv"
RECORDINGS = 60
BEEP = np.pad(0.9 * np.sin(2 * np.pi * 1000 * np.arange(4800) / RATE), (0, 3200))


def saved(samples: np.ndarray, path: Path, rate: int = RATE) -> np.ndarray:
    soundfile.write(path, soxr.resample(samples, RATE, rate), rate)
    return read_audio(path)


def main() -> None:
    arguments = flags(__doc__).parse_args()
    work, backend = arguments.work, load_backend()
    work.mkdir(parents=True, exist_ok=True)
    corpus = read_speechocean762(arguments.data / "speechocean762")
    chosen = corpus.recordings.query("split == 'test'").sample(RECORDINGS, random_state=0)
    rows = []
    for path, text, other in zip(chosen["audio"], chosen["text"], np.roll(chosen["text"], 1), strict=True):
        samples = read_audio(path)
        changes = {
            "none": samples,
            "decoded by libsndfile": soundfile.read(path, dtype="float32")[0],
            "after a loud beep": np.r_[BEEP, samples / 10],
            "padded": np.pad(samples, (RATE + 77, 2 * RATE)),
            "20 dB quieter": saved(samples / 10, work / "copy.wav"),
            "WAV 48 kHz": saved(samples, work / "copy.wav", 48_000),
            "MP3 44.1 kHz": saved(samples, work / "copy.mp3", 44_100),
            "Ogg 48 kHz": saved(samples, work / "copy.ogg", 48_000),
            "WAV 8 kHz": saved(samples, work / "copy.wav", 8_000),
            "wrong text": samples,
        }
        for change, changed in changes.items():
            prompt = other if change == "wrong text" else text
            rows.append(
                {"change": change} | backend.measure(changed, prompt, lexicon=corpus.lexicon).utterance
            )
    table, summary = pd.DataFrame(rows), []
    reference = table[table["change"] == "none"].filter(regex="^f_")
    for change, part in table.groupby("change", sort=False):
        shifts = (part[reference.columns] - reference.to_numpy()) / reference.std().replace(0, np.nan)
        summary.append(
            {
                "change": change,
                "median_move_sd": shifts.abs().mean().median(),
                "largest_move_sd": shifts.abs().mean().max(),
                "gop_bias_sd": shifts["f_gop_average"].mean(),
                "flagged": (part["text_match"] == "no").mean(),
            }
        )
    pd.DataFrame(summary).round(3).to_csv(RESULT, index=False)
    print(RESULT.read_text("utf-8"))


if __name__ == "__main__":
    main()
