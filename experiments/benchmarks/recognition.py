"""Scoring without a text, beside scoring with one and beside each recogniser as its makers run it.

The word error rate is against the prompt, which learners do not always say.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pocketsphinx
import torch
import transformers
from threadpoolctl import threadpool_limits

from experiments.benchmarks.measure import cpu_seconds, save
from experiments.flags import folders
from scorefeatures import read_audio
from scorefeatures.audio import RATE, find_speech
from scorefeatures.corpora.speechocean762 import read_speechocean762
from scorefeatures.neural.backend import DEFAULT_MODEL
from scorefeatures.scores.recognition import edit_distance
from scoremodels import score_speech

RECORDINGS = {"sphinx": 24, "neural": 6}  # of each kind of speaker
Recogniser = Callable[[np.ndarray, str], str]


def plain_pocketsphinx() -> Recogniser:
    decoder = pocketsphinx.Decoder(loglevel="FATAL")

    def recognise(samples: np.ndarray, prompt: str) -> str:
        pcm = (find_speech(samples).samples * 32768).clip(-32768, 32767).astype("<i2")
        decoder.reinit_feat()
        decoder.start_utt()
        decoder.process_raw(pcm.tobytes(), full_utt=True)
        decoder.end_utt()
        return heard.hypstr if (heard := decoder.hyp()) else ""

    return recognise


def plain_whisper() -> Recogniser:
    pipeline = transformers.pipeline("automatic-speech-recognition", DEFAULT_MODEL, device="cpu")
    settings = {"language": "en", "num_beams": 1}
    return lambda samples, prompt: pipeline(samples, generate_kwargs=settings)["text"]


def ours(backend: str, scripted: bool, samples: np.ndarray, prompt: str) -> str:
    return score_speech(samples, prompt if scripted else None, rate=RATE, backend=backend).text


def word_errors(heard: str, prompt: str) -> int:
    words = [re.findall("[A-Z']+", text.upper()) for text in (heard, prompt)]
    return edit_distance(*np.split(pd.factorize(np.concatenate(words))[0], [len(words[0])]))


def main() -> None:
    data, _ = folders(__doc__)
    torch.set_num_threads(1)
    threadpool_limits(1)
    native = pd.read_csv(data / "native" / "manifest.csv").query("text.str.len() < 130")
    speakers = {
        "learners": read_speechocean762(data / "speechocean762").recordings.query("split == 'test'"),
        "native": native.assign(audio=[data / "native" / path for path in native["audio"]]),
    }
    rows = []
    for backend, peer in (("sphinx", plain_pocketsphinx), ("neural", plain_whisper)):
        jobs = {
            "score with a text": partial(ours, backend, True),
            "score without": partial(ours, backend, False),
            "the plain recogniser alone": peer(),
        }
        for kind, recordings in speakers.items():
            for number, row in enumerate(recordings.sample(RECORDINGS[backend], random_state=0).itertuples()):
                samples = read_audio(row.audio)
                for name, job in jobs.items():
                    if not number and kind == "learners":
                        job(samples, row.text)  # loads the models
                    seconds, heard = cpu_seconds(partial(job, samples, row.text))
                    errors = word_errors(heard, row.text)
                    rows.append((backend, kind, name, seconds, errors, len(row.text.split())))
    keys = ["backend", "speakers", "job"]
    means = pd.DataFrame(rows, columns=[*keys, "cpu_seconds", "errors", "words"]).groupby(keys).mean()
    means["word_error_rate"] = means.pop("errors") / means.pop("words")
    save("recognition", means.round(3).reset_index())


if __name__ == "__main__":
    main()
