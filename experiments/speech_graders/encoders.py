"""What a larger Whisper would add to the scores of phones, on four recordings of each training speaker.

Each encoder gets the same treatment. The base listener aligns the phones, and the encoder gives the probes,
the states and the recogniser's measures of each word. The network of phones is then fitted by folds.
"""

from dataclasses import replace
from time import process_time

import numpy as np
import pandas as pd

from experiments.speech_graders.labels import phone_labels
from experiments.speech_graders.listeners import half_listeners
from experiments.speech_graders.phone_network import Settings, examples_of, fit_in_context
from experiments.speech_graders.probes import probe_examples, probes_from
from experiments.speech_graders.recordings import FOLDS, Recordings
from scorefeatures.feedback.evidence import Evidence, phone_evidence
from scorefeatures.feedback.miscues import MiscueCosts, follow
from scorefeatures.neural.backend import DEFAULT_MODEL, load_recogniser
from scorefeatures.neural.encoders import encode
from scoremodels.evaluation.agreement import pearson
from scoremodels.speech.phone_grader import share_of_scale

MODELS = (DEFAULT_MODEL, "openai/whisper-medium")
_PER_SPEAKER = 4


def phone_agreement(recordings: Recordings, number: int) -> dict[str, object]:
    rows = recordings.rows("train", "learner").groupby("speaker").head(_PER_SPEAKER)
    recogniser, listeners = load_recogniser(MODELS[number]), half_listeners("sphinx")
    heard, tables, of_words, seconds = [], [], [], 0.0
    for reading, row in enumerate(rows.itertuples()):
        sound, listener = recordings.sound(row.id, "sphinx"), listeners[row.half]
        words = recordings.rated_words(row.id)
        alignment = follow(listener, listener.hear(sound), words, MiscueCosts(), omissions=False).alignment
        started = process_time()
        speech = encode(sound.speech, [recogniser])
        states = np.concatenate(speech.encoded[recogniser.fingerprint], axis=1)
        scores = recogniser.word_scores(states, [word.text for word in words], alignment.word_frames)
        seconds += process_time() - started
        of_words.append(np.column_stack(list(scores.values()))[alignment.word])
        heard.append((row, replace(sound, speech=speech), alignment))
        about = {"utterance": row.id, "reading": reading, "fold": row.fold, "word": alignment.word}
        tables.append(pd.DataFrame(about | {"rating": phone_labels(recordings, row.id, alignment)}))
    table = pd.concat(tables, ignore_index=True)
    table = table.assign(source="rated", round=0, in_swapped_word=False, moved_stress=False)

    # A copy of the sound, since one keeps its states once they are widened.
    probes = probes_from(probe_examples(recordings, row, replace(sound), each) for row, sound, each in heard)
    found = (phone_evidence(replace(sound), each, probes[row.fold]) for row, sound, each in heard)
    evidence = dict(zip(Evidence._fields, map(np.concatenate, zip(*found, strict=True)), strict=True))
    evidence["measures"] = np.hstack([evidence["measures"], np.nan_to_num(np.vstack(of_words))])
    examples = examples_of(recordings, table, evidence)
    outputs = pd.concat(fit_in_context(examples, table, fold, Settings())[1] for fold in range(FOLDS))
    r = pearson(share_of_scale(outputs["on_rating"].sort_index().to_numpy()), table["rating"].to_numpy())
    return {"model": MODELS[number], "phones": len(table), "pearson": r, "cpu_seconds": seconds}


def compared(recordings: Recordings) -> pd.DataFrame:
    return pd.DataFrame(recordings.kept(phone_agreement, number) for number in range(len(MODELS)))
