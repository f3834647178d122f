"""The shipped graders on the test speakers: agreement with the experts, and simulated misreadings."""

import json
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from experiments.estimates import interval
from experiments.speech_graders import simulated
from experiments.speech_graders.cached import cached_backend
from experiments.speech_graders.labels import SURELY_RIGHT, WRONG_BELOW
from experiments.speech_graders.miscues import POOR
from experiments.speech_graders.phone_examples import WELL_READ
from experiments.speech_graders.recordings import BACKENDS, Recordings
from experiments.speech_graders.sentence_features import SHARES, share_of
from scorefeatures import Backend, SpeechError, Tables
from scorefeatures.feedback.sound import Sound
from scorefeatures.feedback.summaries import pitch_spread, without_text
from scorefeatures.lexicon import Word, without_stress
from scorefeatures.scores.quality import is_noisy
from scoremodels.speech.assessment import assess
from scoremodels.speech.scoring_grader import ASPECTS, SpeechGrader, shipped_grader
from scoremodels.speech.scoring_tables import score_tables
from scoremodels.speech.sentence_assessment import Circumstances, read

_MISCUE_SHARES = 8  # of each speaker's 20 recordings
_SWAP_EVERY = 5  # words


def _assessed(backend: Backend, sound: Sound, words: Sequence[Word], fixed_phones: bool = False) -> Tables:
    circumstances = Circumstances(fixed_phones=fixed_phones, noisy=is_noisy(sound.speech))
    result = assess(backend, shipped_grader(backend.name), sound, words, "given", circumstances)
    utterance, scored, phones = score_tables([json.dumps(result.to_dict()).encode()])
    phones = phones.assign(mispronounced=phones["mispronounced"].eq(True))
    return Tables(*(table.reset_index(drop=True).infer_objects() for table in (utterance, scored, phones)))


def scored_share(recordings: Recordings, name: str, share: int) -> Tables:
    """One recording of each test speaker, with the phones that the experts rated, beside the ratings."""
    backend, grader = cached_backend(recordings, name), shipped_grader(BACKENDS[name])
    rows, parts = share_of(recordings.rows("test", "learner"), share), []
    vocabulary = [word for each in rows["id"] for word in recordings.words(each)]
    random = np.random.default_rng(share)
    for row, other in zip(rows.itertuples(), np.roll(rows["id"], 1), strict=True):
        sound, rated = recordings.sound(row.id, name), recordings.ratings[row.id]
        utterance, words, phones = _assessed(
            backend, sound, recordings.rated_words(row.id), fixed_phones=True
        )
        about = {key: getattr(row, key) for key in ("id", "speaker", "age_group", "gender")}
        frames = grader.listener.hear(sound)
        unscripted = grader.unscripted(np.concatenate(without_text(sound, grader.listener, frames)))
        unscripted[-1] = grader.less_monotony(unscripted[-1], pitch_spread(sound))
        more = {f"unscripted_{aspect}": value for aspect, value in zip(ASPECTS, unscripted, strict=True)}
        if share < _MISCUE_SHARES:
            more |= _miscues(
                grader, frames, recordings.words(row.id), recordings.words(other), vocabulary, random
            )
        parts.append(
            (
                utterance.assign(**about, **more, **{aspect: rated[aspect] for aspect in ASPECTS}),
                words.assign(
                    **about, **{key: [word[key] for word in rated["words"]] for key in ("accuracy", "stress")}
                ),
                phones.assign(
                    **about, accuracy=[each for word in rated["words"] for each in word["phones-accuracy"]]
                ),
            )
        )
    return Tables(*(pd.concat(each, ignore_index=True) for each in zip(*parts, strict=True)))


def _miscues(
    grader: SpeechGrader,
    frames: np.ndarray,
    words: list[Word],
    other: list[Word],
    vocabulary: list[Word],
    random: np.random.Generator,
) -> dict[str, float]:
    """The speech against a text with a word more, with one fewer, and against another's text."""
    longer, place = simulated.with_extra_word(words, vocabulary, random)
    found = {"omission_marked": not read(grader, frames, longer, Circumstances())[0].spoken[place]}
    if len(words) > 1:
        shorter, _ = simulated.without_a_word(words, random)
        found["insertion_counted"] = bool(read(grader, frames, shorter, Circumstances())[0].insertions)
    if other != words:
        match = 0.0
        with suppress(SpeechError):
            match = read(grader, frames, other, Circumstances())[1]
        found |= {"wrong_text_doubted": match < 0.5, "wrong_text_may_score_6": grader.ceilings(match)[0] >= 6}
    return {key: float(value) for key, value in found.items()}


def scored(recordings: Recordings, name: str) -> Tables:
    shares = [recordings.kept(scored_share, name, share) for share in range(SHARES)]
    return Tables(*(pd.concat(each, ignore_index=True) for each in zip(*shares, strict=True)))


def accuracy(test: Tables, grader: SpeechGrader) -> pd.DataFrame:
    """Every row counts: one that has no score is given 0, or for stress the top."""
    utterances, words, phones = test
    judged = [(aspect, utterances, aspect, f"machine_{aspect}", aspect) for aspect in ASPECTS]
    judged += [("word_accuracy", words, "accuracy", "machine_accuracy", "word")]
    judged += [("word_stress", words.fillna({"machine_stress": 10}), "stress", "machine_stress", None)]
    judged += [("phone_accuracy", phones, "accuracy", "machine_accuracy", None)]
    judged += [(key := f"unscripted_{aspect}", utterances, aspect, key, key) for aspect in ASPECTS]
    rows = []
    for label, table, human, machine, kind in judged:
        for group, part in [("all", table), *table.groupby("age_group"), *table.groupby("gender")]:
            scores = part[machine].fillna(0)
            r, errors = interval("pearson", part[human], scores, part["speaker"]), scores - part[human]
            row = {"score": label, "group": group, "n": len(part), "speakers": part["speaker"].nunique()}
            row |= {
                "pearson": r.value,
                "low": r.low,
                "high": r.high,
                "bias": errors.mean(),
                "mae": errors.abs().mean(),
            }
            if kind:
                low, high = grader.range(kind, scores.to_numpy())
                row |= {"coverage": part[human].between(low, high).mean(), "range_width": (high - low).mean()}
            rows.append(row)
    return pd.DataFrame(rows)


def feedback(test: Tables, native: pd.DataFrame, swaps: pd.DataFrame) -> pd.DataFrame:
    """How often each thing that a learner is told is true."""
    utterances, words, phones = test
    wrong, flagged = phones["accuracy"] < WRONG_BELOW, phones["mispronounced"]
    swapped, as_read = native[native["said"] != ""], native[native["round"] == 0]
    named = swapped[swapped["sounds_like"] != ""]
    shares = {
        "flag: precision": wrong[flagged],
        "flag: recall": flagged[wrong],
        "flag: all five experts rated it right": phones["accuracy"][flagged] == 2,
        "native: minimal pair flagged": swapped["mispronounced"],
        "native: a flagged pair is named": swapped["sounds_like"][swapped["mispronounced"]] != "",
        "native: the name is right": named["sounds_like"] == named["said"],
        "native: right phone flagged": as_read["mispronounced"],
        "native: right phone flagged, beside minimal pairs": native["mispronounced"][
            (native["round"] == 1) & (native["said"] == "")
        ],
        "close swap flagged": swaps["flagged"],
        **{f"close swap flagged: {name}": each for name, each in swaps.groupby("contrast")["flagged"]},
        "omission marked": utterances["omission_marked"].dropna(),
        "spoken word marked": words["status"] == "not spoken",
        "insertion counted": utterances["insertion_counted"].dropna(),
        "insertion in a sentence with fluency of 8 or more": utterances["inserted_words"][
            utterances["fluency"] >= 8
        ]
        > 0,
        "stress doubted: precision": words["stress"][words["machine_stress"] < 7.5] == 5,
        "wrong text doubted": utterances["wrong_text_doubted"].dropna(),
        "wrong text may score 6": utterances["wrong_text_may_score_6"].dropna(),
        "own text doubted": utterances["text_match"] == "no",
        "own text doubted, of those rated 4 or less": utterances["text_match"][utterances["accuracy"] <= POOR]
        == "no",
        # In those rated lower, the experts made out hardly a word of the text.
        "own text doubted, of those rated 2 to 4": utterances["text_match"][
            utterances["accuracy"].between(2, POOR)
        ]
        == "no",
    }
    rows = [(name, len(each), each.mean()) for name, each in shares.items()]
    rows.append(("flag: F1", len(phones), 2 * (wrong & flagged).sum() / (wrong.sum() + flagged.sum())))
    poor = utterances[utterances["accuracy"] <= POOR]
    rows.append(
        (
            "without a text: mean accuracy of those rated 4 or less",
            len(poor),
            poor["unscripted_accuracy"].mean(),
        )
    )
    for who, prefix in (("machine", "machine_"), ("experts", "")):
        r = utterances[f"{prefix}fluency"].corr(utterances[f"{prefix}prosodic"])
        rows.append((f"r of fluency and prosodic: {who}", len(utterances), r))
    return pd.DataFrame(rows, columns=["measure", "n", "value"])


def close_swaps(recordings: Recordings, name: str) -> pd.DataFrame:
    """Learners' well-read sentences, with one sound of the prompt changed in a word that was said right."""
    backend, random, found = cached_backend(recordings, name), np.random.default_rng(0), []
    rows = recordings.rows("test", "learner")
    for recording in rows["id"][rows["accuracy"] >= WELL_READ][::4]:
        words, rated = recordings.rated_words(recording), recordings.ratings[recording]["words"]
        right = [w for w, word in enumerate(rated) if min(word["phones-accuracy"]) >= SURELY_RIGHT]
        swaps = [
            (w, swap) for w in right for swap in simulated.contrasts(words[w], words[w].pronunciations[0])
        ]
        if swaps:
            w, swap = swaps[simulated.draw_contrast([swap for _, swap in swaps], random)]
            words[w] = swap.word
            phones = _assessed(backend, recordings.sound(recording, name), words, fixed_phones=True).phones
            found.append(
                (swap.contrast, phones["mispronounced"][phones["word_index"].searchsorted(w) + swap.place])
            )
    return pd.DataFrame(found, columns=["contrast", "flagged"])


def native_phones(recordings: Recordings, name: str) -> pd.DataFrame:
    """Held-out native readers, with their text, and then with some words changed to minimal pairs."""
    backend, random, tables = cached_backend(recordings, name), np.random.default_rng(0), []
    for recording in recordings.rows("test", "native")["id"]:
        sound, words = recordings.sound(recording, name), recordings.words(recording)
        tables.append(_assessed(backend, sound, words).phones.assign(round=0, said=""))
        swaps = {
            w: swap
            for w in range(random.integers(_SWAP_EVERY), len(words), _SWAP_EVERY)
            # With one pronunciation, it is known what was said.
            if len({tuple(map(without_stress, way)) for way in words[w].pronunciations}) == 1
            and (swap := simulated.minimal_pair(words[w], words[w].pronunciations[0], random))
        }
        changed = [swaps[w].word if w in swaps else word for w, word in enumerate(words)]
        phones = _assessed(backend, sound, changed).phones.assign(round=1, said="")
        for w, swap in swaps.items():
            phones.loc[phones["word_index"].searchsorted(w) + swap.place, "said"] = swap.said
        tables.append(phones)
    return pd.concat(tables, ignore_index=True)
