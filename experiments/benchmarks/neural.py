"""Neural extraction against a plain float32 forward pass of wav2vec2-base, interleaved on one thread.

python -m experiments.benchmarks.neural --data DATA_FOLDER --work CACHE_FOLDER
"""

from collections import Counter
from collections.abc import Callable
from time import process_time

import pandas as pd
import torch
import transformers
from threadpoolctl import threadpool_limits

from experiments.benchmarks.measure import RESULTS
from experiments.flags import flags
from scorefeatures import load_backend, read_audio
from scorefeatures.audio import RATE, find_speech
from scorefeatures.cache import pack
from scorefeatures.corpora.speechocean762 import read_speechocean762
from scorefeatures.neural.backend import DEFAULT_MODEL, load_recogniser
from scorefeatures.neural.whisper import Whisper

RESULT = RESULTS / "neural.csv"
RECORDINGS = 20
PEER = "wav2vec2-base float32 forward pass"


def main() -> None:
    corpus = read_speechocean762(flags(__doc__).parse_args().data / "speechocean762")
    torch.set_num_threads(1)
    threadpool_limits(1)
    peer = transformers.AutoModelForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    hmm, neural, whisper = load_backend("sphinx"), load_backend("neural"), load_recogniser(DEFAULT_MODEL)
    seconds: Counter[str] = Counter()

    def timed(name: str, job: Callable) -> Callable:
        def run(*arguments: object) -> object:
            start = process_time()
            result = job(*arguments)
            seconds[name] += process_time() - start
            return result

        return run

    assert isinstance(whisper, Whisper)
    whisper.encode = timed("of which the encoder", whisper.encode)
    whisper.word_scores = timed("of which the recogniser's posteriors", whisper.word_scores)
    jobs = {
        # The peer is given decoded samples; the extractions also read the file and pack their rows.
        PEER: torch.inference_mode()(lambda row, samples: peer(torch.from_numpy(samples)[None])),
        "the same, on the speech without its silence": torch.inference_mode()(
            lambda row, samples: peer(torch.from_numpy(find_speech(samples).samples)[None])
        ),
        "neural extraction": lambda row, samples: pack(neural.measure(read_audio(row.audio), row.text)),
        "HMM extraction": lambda row, samples: pack(hmm.measure(read_audio(row.audio), row.text)),
    }
    for number, row in enumerate(corpus.recordings.sample(RECORDINGS + 1, random_state=0).itertuples()):
        samples = read_audio(row.audio)
        seconds["audio"] += len(samples) / RATE
        for name, job in jobs.items():
            timed(name, job)(row, samples)
        if not number:
            seconds.clear()  # the first recording warms up both sides
    audio = seconds.pop("audio")
    table = pd.DataFrame(
        {"job": list(seconds), "audio_seconds": audio, "cpu_seconds": list(seconds.values())}
    )
    table["times_real_time"] = audio / table["cpu_seconds"]
    table["times_peer"] = seconds[PEER] / table["cpu_seconds"]
    RESULT.parent.mkdir(parents=True, exist_ok=True)
    table.round(2).to_csv(RESULT, index=False)
    print(RESULT.read_text())


if __name__ == "__main__":
    main()
