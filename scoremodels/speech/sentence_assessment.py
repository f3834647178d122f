"""Score one sentence, its words and its phones."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from scorefeatures import Backend, SpeechError
from scorefeatures.align import SENTENCE_WORDS, Alignment
from scorefeatures.backend import labels
from scorefeatures.feedback.evidence import Evidence, phone_evidence
from scorefeatures.feedback.ipa import ipa
from scorefeatures.feedback.miscues import Reading, follow
from scorefeatures.feedback.sound import Sound
from scorefeatures.feedback.summaries import intonation, pitch_spread, text_fit, without_text
from scorefeatures.lexicon import Word, without_stress
from scoremodels.speech.phone_grader import Opinions, phone_opinions
from scoremodels.speech.scoring_grader import CLEAR, TOP_OF_PHONES, PhoneVerdicts, SpeechGrader
from scoremodels.speech.sentence_grader import TOP, sentence_scores


class Circumstances(NamedTuple):
    scripted: bool = True  # the text was given, and not recognised
    fixed_phones: bool = False
    noisy: bool = False


class Sentence(NamedTuple):
    scores: np.ndarray  # of each aspect, for the words that were spoken
    matches: bool
    words: dict[str, np.ndarray]
    phones: dict[str, np.ndarray]
    insertions: list[dict[str, Any]]


def assess_sentence(
    backend: Backend, grader: SpeechGrader, sound: Sound, words: Sequence[Word], circumstances: Circumstances
) -> Sentence:
    frames = grader.listener.hear(sound)
    reading, match = read(grader, frames, words, circumstances)
    if not circumstances.scripted and backend.english:
        match *= bool(backend.english(sound.speech) > grader.arrays["bar.english"])
    alignment = reading.alignment
    evidence = phone_evidence(sound, alignment)
    opinions = phone_opinions(grader.arrays, evidence)
    verdicts = grader.phones(opinions)
    # The learner is not blamed where the fault may be a guessed pronunciation, noise or another text.
    guessed = np.array([word.guessed for word in words])[alignment.word]
    trusted = ~guessed & (match >= 0.5) & (not circumstances.noisy)
    verdicts = PhoneVerdicts(
        verdicts.accuracy, verdicts.mispronounced & trusted, verdicts.substitution * trusted
    )

    scores, by_features = _by_features(backend, grader, sound, reading, circumstances.fixed_phones)
    if circumstances.scripted:
        scores = grader.sentences(scores, opinions.accuracy[:1], intonation(sound))[0]
    else:
        scores = grader.unscripted(np.concatenate(without_text(sound, grader.listener, frames)))
    scores[-1] = grader.less_monotony(scores[-1], pitch_spread(sound))
    ceiling, word_ceiling = grader.ceilings(match)

    credit = _credit_if_omitted(reading)
    by_word, by_phone = labels(alignment, sound.speech.offset)
    scored, first = np.unique(alignment.word, return_index=True)
    of_words = Opinions(*(each[first] for each in opinions))
    accuracy = np.where([bool(word.pronunciations) for word in words], TOP * credit, np.nan)
    accuracy[scored] = grader.words(by_features, of_words, np.maximum.reduceat(verdicts.substitution, first))
    stress = np.full(len(words), np.nan)
    stress[scored] = grader.stress(of_words)
    by_word |= {"machine_accuracy": np.minimum(accuracy, word_ceiling), "machine_stress": stress}

    def seconds(frame: int) -> float:
        return round(sound.speech.offset + frame * alignment.model.frame_seconds, 4)

    insertions = [
        {
            "before_word": gap,
            "start": seconds(start),
            "end": seconds(stop),
            "words": count,
            "repeats": repeats,
        }
        for gap, start, stop, count, repeats in reading.insertions
    ]
    phones = _with_unspoken(_phone_columns(grader, by_phone, evidence, verdicts), alignment, credit)
    return Sentence(np.minimum(scores, ceiling), match >= 0.5, by_word, phones, insertions)


def read(
    grader: SpeechGrader, frames: np.ndarray, words: Sequence[Word], circumstances: Circumstances
) -> tuple[Reading, float]:
    """How the text was read, and the probability that it was. Miscues in another text mean nothing."""
    match, costs = 0.0, grader.miscue_costs
    with suppress(SpeechError):  # no word was heard
        reading = follow(grader.listener, frames, words, costs)
        match = float(grader.match(text_fit(reading), circumstances.noisy))
        if match >= 0.5:
            return reading, match
        if len(words) > SENTENCE_WORDS:
            return replace(reading, insertions=[]), match
    return replace(follow(grader.listener, frames, words, costs, omissions=False), insertions=[]), match


def _credit_if_omitted(reading: Reading) -> np.ndarray:
    """The share of the scale that each word keeps. Experts often hear a swallowed THE or A that we miss."""
    spoken = np.pad(reading.spoken, 1, constant_values=True)
    short = [min(map(len, word.pronunciations), default=0) <= 2 for word in reading.alignment.words]
    return 0.5 * (spoken[:-2] & spoken[2:] & short)


def _by_features(
    backend: Backend, grader: SpeechGrader, sound: Sound, reading: Reading, fixed_phones: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The scores of the sentence and its known words from the back end's features of the words spoken."""
    words = [word for word, spoken in zip(reading.alignment.words, reading.spoken, strict=True) if spoken]
    if fixed_phones:
        words = with_dictionary(backend, words)
    rows = backend.features(sound.speech, sound.frames, words, {})
    known = np.flatnonzero([bool(word.pronunciations) for word in words])
    features = {name: values[known] for name, values in rows.words.items()}
    return sentence_scores(grader.arrays, rows.utterance, features, np.zeros(len(known), int))


def with_dictionary(backend: Backend, words: Sequence[Word]) -> list[Word]:
    """The sentences' networks know the dictionary's spelling of sounds, and would fault any other."""
    return [
        Word(word.text, tuple(dict.fromkeys([*word.pronunciations, *backend.lexicon.get(word.text, ())])))
        for word in words
    ]


def _phone_columns(
    grader: SpeechGrader, labels: dict[str, np.ndarray], evidence: Evidence, verdicts: PhoneVerdicts
) -> dict[str, np.ndarray]:
    rivals = grader.rivals(evidence.phone, evidence.fits)
    substituted = verdicts.mispronounced & (verdicts.substitution >= CLEAR)
    sure = substituted & (rivals.max(axis=1) >= grader.arrays["bar.rival"])
    sounds_like = np.where(sure, np.array(grader.listener.phones)[rivals.argmax(axis=1)], "")
    return {name: labels[name] for name in ("word_index", "word", "phone", "stress")} | {
        "ipa": np.array([ipa(phone) for phone in np.char.add(labels["phone"], labels["stress"])]),
        "start": labels["start"],
        "end": labels["end"],
        "machine_accuracy": verdicts.accuracy,
        "mispronounced": verdicts.mispronounced,
        "substituted": substituted,
        "sounds_like": sounds_like,
        "sounds_like_ipa": np.array([ipa(phone) for phone in sounds_like]),
    }


def _with_unspoken(
    columns: dict[str, np.ndarray], alignment: Alignment, credit: np.ndarray
) -> dict[str, np.ndarray]:
    """Rows for the phones of omitted words. What was not said is not mispronounced."""
    unspoken = np.setdiff1d(np.arange(len(alignment.words)), alignment.word)
    ways = [(w, way) for w in unspoken for way in alignment.words[w].pronunciations[:1]]
    if not ways:
        return columns
    index, marked = zip(*((w, phone) for w, way in ways for phone in way), strict=True)
    added = {name: np.zeros(len(index), values.dtype) for name, values in columns.items()} | {
        "word_index": np.array(index),
        "word": np.array([alignment.words[w].text for w in index]),
        "phone": np.array([without_stress(phone) for phone in marked]),
        "stress": np.array([phone.removeprefix(without_stress(phone)) for phone in marked]),
        "ipa": np.array([ipa(phone) for phone in marked]),
        "machine_accuracy": TOP_OF_PHONES * credit[list(index)],
        "start": np.full(len(index), np.nan),
        "end": np.full(len(index), np.nan),
    }
    order = np.argsort(np.append(columns["word_index"], index), stable=True)
    return {name: np.append(values, added[name])[order] for name, values in columns.items()}
