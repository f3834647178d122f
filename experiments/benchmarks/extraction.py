"""CPU time of extraction on one core, beside pocketsphinx's two-pass alignment of the same audio.

The recordings are first written as 16-bit WAV files, as speechocean762 is released.

python -m experiments.benchmarks.extraction --data DATA_FOLDER --work CACHE_FOLDER
"""

import sys
import tracemalloc
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
import soundfile
from threadpoolctl import threadpool_limits

from experiments.benchmarks.measure import cpu_seconds, processors, run_python, save
from experiments.flags import folders
from experiments.peer_aligner import PeerAligner
from scorefeatures import Backend, load_backend, read_audio
from scorefeatures.align import align
from scorefeatures.audio import RATE, find_speech
from scorefeatures.corpora.speechocean762 import read_speechocean762
from scorefeatures.feedback.evidence import phone_evidence
from scorefeatures.feedback.miscues import follow
from scorefeatures.feedback.sound import Sound
from scorefeatures.scores.columns import pronunciation_features
from scoremodels import score_speech
from scoremodels.speech.phone_grader import phone_opinions
from scoremodels.speech.scoring_grader import shipped_grader

PEER = "pocketsphinx: alignment"
ROUNDS = 3


def scores(backend: Backend, samples: np.ndarray, text: str) -> None:
    frames = backend.model.frames(find_speech(samples).samples)
    pronunciation_features(align(backend.model, frames, backend.words(text)), frames, backend.native)


def graded_phones(backend: Backend, samples: np.ndarray, text: str) -> None:
    """The part of `score` that times and scores each phone."""
    grader, sound = shipped_grader(backend.name), Sound.of(find_speech(samples), backend.model)
    reading = follow(grader.listener, grader.listener.hear(sound), backend.words(text), grader.miscue_costs)
    grader.phones(phone_opinions(grader.arrays, phone_evidence(sound, reading.alignment, grader.probes)))


def as_wav(path: Path, folder: Path) -> Path:
    soundfile.write(copy := folder / f"{Path(path).stem}.wav", read_audio(path), RATE, "PCM_16")
    return copy


def against_peer(backend: Backend, recordings: pd.DataFrame) -> pd.DataFrame:
    """The jobs take turns on each recording, and each keeps its least time of some rounds.

    pocketsphinx is not charged for decoding.
    """
    peer, samples_of = PeerAligner(), {path: read_audio(path) for path in recordings["audio"]}
    jobs = {
        PEER: lambda path, samples, text: peer.align(samples, text.lower().split()),
        "decoding": lambda path, samples, text: read_audio(path),
        "alignment, 36 scores": lambda path, samples, text: scores(backend, samples, text),
        "decoding, alignment, 36 scores": lambda path, samples, text: scores(backend, read_audio(path), text),
        "decoding, all features": lambda path, samples, text: backend.measure(read_audio(path), text),
        "decoding, graded phones": lambda path, samples, text: graded_phones(backend, read_audio(path), text),
        "score_speech": lambda path, samples, text: score_speech(path, text, backend="sphinx"),
    }
    times = np.empty((ROUNDS, len(recordings), len(jobs)))
    for turn, row, column in np.ndindex(times.shape):
        path, text = recordings["audio"].iloc[row], recordings["text"].iloc[row]
        times[turn, row, column] = cpu_seconds(
            partial([*jobs.values()][column], path, samples_of[path], text)
        )[0]
    spent = dict(zip(jobs, times.min(axis=0).sum(axis=0), strict=True))
    seconds = sum(map(len, samples_of.values())) / RATE
    table = pd.DataFrame({"job": list(spent), "audio_seconds": seconds, "cpu_seconds": list(spent.values())})
    return table.assign(
        times_real_time=seconds / table["cpu_seconds"], speedup=spent[PEER] / table["cpu_seconds"]
    )


def by_length(backend: Backend, native: Path) -> pd.DataFrame:
    """One minute of native speech, and the same ten times over."""
    manifest = pd.read_csv(native / "manifest.csv")[:4]
    minute = np.concatenate([read_audio(native / path) for path in manifest["audio"]])
    rows = []
    backend.measure(minute, " ".join(manifest["text"]))  # loads the compiled code
    for repeats in (1, 10):
        measure = partial(backend.measure, np.tile(minute, repeats), " ".join([*manifest["text"]] * repeats))
        start = process_time()
        aligned = measure().utterance["f_completeness_aligned"]
        seconds = process_time() - start
        tracemalloc.start()
        measure()
        rows.append(
            (repeats * len(minute) / RATE, seconds, tracemalloc.get_traced_memory()[1] / 1e6, aligned)
        )
        tracemalloc.stop()
    return pd.DataFrame(rows, columns=["audio_seconds", "cpu_seconds", "peak_mb", "words_aligned"])


def measure_speed(data: Path, work: Path) -> pd.DataFrame:
    backend, recordings = load_backend(), read_speechocean762(data / "speechocean762").recordings[::50]
    (work / "wav").mkdir(exist_ok=True)
    recordings = recordings.assign(audio=[as_wav(path, work / "wav") for path in recordings["audio"]])
    known = [all(word in backend.lexicon for word in text.split()) for text in recordings["text"]]
    return against_peer(backend, recordings[known])


def main() -> None:
    """The libraries choose their kernels as they load, so each processor has a process of its own."""
    (data, work), tables = folders(__doc__), {}
    for processor, settings in processors(work).items():
        run_python("-m", "experiments.benchmarks.extraction", "speed", data, work, **settings)
        tables[processor] = pd.read_csv(work / "extraction.csv")
    save("extraction", pd.concat(tables, names=["processor"]).reset_index(level=0).round(2))
    with threadpool_limits(1):
        save("extraction_length", by_length(load_backend(), data / "native").round(2))


if __name__ == "__main__":
    if sys.argv[1:2] == ["speed"]:
        data, work = map(Path, sys.argv[2:])
        measure_speed(data, work).to_csv(work / "extraction.csv", index=False)
    else:
        main()
