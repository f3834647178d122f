"""Score one sentence, its words and its phones."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scorefeatures import Backend, SpeechError
from scorefeatures.align import SENTENCE_WORDS, Alignment, align
from scorefeatures.backend import OMITTED_WORD, UNKNOWN_WORD
from scorefeatures.feedback.evidence import Evidence, phone_evidence
from scorefeatures.feedback.ipa import ipa
from scorefeatures.feedback.miscues import Reading, follow
from scorefeatures.feedback.sound import Sound
from scorefeatures.feedback.spelling import spellings
from scorefeatures.feedback.summaries import intonation, pitch_spread, text_fit, without_text
from scorefeatures.lexicon import Word, is_vowel, without_stress
from scorefeatures.rows import OK
from scorefeatures.scores.pronunciation import competitor_likelihoods
from scoremodels.speech.phone_grader import phone_opinions, reconsidered, word_evidence
from scoremodels.speech.result import Insertion, PhoneScore, Score, WordScore
from scoremodels.speech.scoring_grader import CLEAR, TOP_OF_PHONES, PhoneVerdicts, SpeechGrader
from scoremodels.speech.sentence_grader import TOP, sentence_scores


class Circumstances(NamedTuple):
    scripted: bool = True  # the text was given, and not recognised
    fixed_phones: bool = False
    noisy: bool = False
    unusual: str = ""


class Sentence(NamedTuple):
    scores: np.ndarray  # of each aspect, for the words that were spoken
    matches: bool
    words: list[WordScore]
    insertions: list[Insertion]


def assess_sentence(
    backend: Backend, grader: SpeechGrader, sound: Sound, words: Sequence[Word], circumstances: Circumstances
) -> Sentence:
    frames = grader.listener.hear(sound)
    reading, match = read(grader, frames, words, circumstances)
    match *= not circumstances.unusual
    alignment = reading.alignment
    spoken = [word for word, is_spoken in zip(words, reading.spoken, strict=True) if is_spoken]
    spoken = with_dictionary(backend, spoken) if circumstances.fixed_phones else spoken
    by_hmm = align(sound.hmm, sound.frames, spoken, context_free=sound.context_free)
    for_features, for_evidence = competitor_likelihoods(sound.hmm, sound.frames, by_hmm, alignment)
    evidence = phone_evidence(sound, alignment, grader.probes, for_evidence)
    scores, by_features, of_words = _by_features(
        backend, grader, sound, replace(by_hmm, competitors=for_features)
    )
    opinions = reconsidered(grader.arrays, phone_opinions(grader.arrays, evidence), of_words[evidence.word])
    verdicts = grader.phones(opinions)
    # The learner is not blamed where the fault may be a guessed pronunciation, noise or another text.
    guessed = np.array([word.guessed for word in words])[alignment.word]
    judged = ~guessed & (match >= 0.5) & (not circumstances.noisy)
    verdicts = PhoneVerdicts(
        verdicts.accuracy, verdicts.mispronounced & judged, verdicts.substitution * judged
    )

    if circumstances.scripted:
        scores = grader.sentences(scores, opinions.at([0]), intonation(sound))[0]
    else:
        scores = grader.unscripted(np.concatenate(without_text(sound, grader.listener, frames)))
    scores[-1] = grader.less_monotony(scores[-1], pitch_spread(sound))
    ceiling, word_ceiling = grader.ceilings(match)

    def seconds(frame: int) -> float:
        return round(sound.speech.offset + int(frame) * alignment.model.frame_seconds, 4)

    known, first = np.unique(alignment.word, return_index=True)
    at_words = opinions.at(first)
    accuracy = grader.words(by_features, at_words, np.maximum.reduceat(verdicts.substitution, first))
    phones = _phones(grader, alignment, evidence, verdicts, judged, seconds)
    by_word = {
        w: {"accuracy": ranged(grader, "word", value), "stress": Score(float(stress))}
        for w, value, stress in zip(
            known, accuracy.clip(max=word_ceiling), grader.stress(at_words), strict=True
        )
    }
    times = {
        w: tuple(map(seconds, alignment.word_frames[w])) for w in np.flatnonzero(reading.spoken).tolist()
    }
    scored = []
    for w, (word, credit) in enumerate(zip(words, _credit_if_omitted(reading), strict=True)):
        start, end = times.get(w, (None, None))
        if w in by_word:
            scored.append(WordScore(word.text, OK, start, end, by_word[w], word.guessed, phones[w]))
        else:
            scored.append(replace(unscored(grader, word, credit), start=start, end=end))
    insertions = [
        Insertion(gap, seconds(start), seconds(stop), count, repeats)
        for gap, start, stop, count, repeats in reading.insertions
    ]
    return Sentence(np.minimum(scores, ceiling), match >= 0.5, scored, insertions)


def ranged(grader: SpeechGrader, kind: str, value: float) -> Score:
    return Score(float(value), *map(float, grader.range(kind, np.asarray(value))))


def unscored(grader: SpeechGrader, word: Word, credit: float = 0.0) -> WordScore:
    """A word that was left out, and keeps this share of the scale, or that is in no dictionary."""
    if not word.pronunciations:
        return WordScore(word.text, UNKNOWN_WORD, None, None, {})
    marked, accuracy = word.pronunciations[0], float(TOP_OF_PHONES * credit)
    plain = [without_stress(phone) for phone in marked]
    phones = [
        PhoneScore(name, ipa(phone), None, None, accuracy, None, False, "", "", letters, phone[len(name) :])
        for name, phone, letters in zip(plain, marked, spellings(word.text, plain), strict=True)
    ]
    scores = {"accuracy": ranged(grader, "word", TOP * credit)}
    return WordScore(word.text, OMITTED_WORD, None, None, scores, word.guessed, phones)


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
    backend: Backend, grader: SpeechGrader, sound: Sound, alignment: Alignment
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the back end's features of the words spoken: the sentence's scores, its known words', and
    their `word_evidence`."""
    words = alignment.words
    rows = backend.features(sound.speech, sound.frames, words, {}, alignment)
    known = np.flatnonzero([bool(word.pronunciations) for word in words])
    features = {name: values[known] for name, values in rows.words.items()}
    scores, word_scores = sentence_scores(grader.arrays, rows.utterance, features, np.zeros(len(known), int))
    return scores, word_scores, word_evidence(grader.arrays, features, word_scores)


def with_dictionary(backend: Backend, words: Sequence[Word]) -> list[Word]:
    """The sentences' networks know the dictionary's spelling of sounds, and would fault any other."""
    return [
        Word(word.text, tuple(dict.fromkeys([*word.pronunciations, *backend.lexicon.get(word.text, ())])))
        for word in words
    ]


def _phones(
    grader: SpeechGrader,
    alignment: Alignment,
    evidence: Evidence,
    verdicts: PhoneVerdicts,
    judged: np.ndarray,
    seconds: Callable[[int], float],
) -> dict[int, list[PhoneScore]]:
    """By the number of their word."""
    names = np.array(grader.listener.phones)
    rivals = grader.rivals(evidence.phone, evidence.fits)
    substituted = verdicts.mispronounced & (verdicts.substitution >= CLEAR)
    sure = substituted & (rivals.max(axis=1) >= grader.arrays["bar.rival"])
    rival = names[rivals.argmax(axis=1)]
    # A vowel heard for a consonant, or the reverse, is most likely a neighbour of a sound that was left out.
    sure &= alignment.vowel == [is_vowel(name) for name in rival]
    sounds_like = np.where(sure, rival, "").tolist()
    phones, stress = names[alignment.phone].tolist(), [("0", "1", "2", "")[each] for each in alignment.stress]
    by_word = {}
    for w in np.unique(alignment.word).tolist():
        own = np.flatnonzero(alignment.word == w).tolist()
        by_word[w] = [
            PhoneScore(
                phones[i],
                ipa(phones[i] + stress[i]),
                seconds(alignment.start[i]),
                seconds(alignment.stop[i]),
                float(verdicts.accuracy[i]),
                bool(verdicts.mispronounced[i]) if judged[i] else None,
                bool(substituted[i]),
                sounds_like[i],
                ipa(sounds_like[i]),
                letters,
                stress[i],
            )
            for i, letters in zip(
                own, spellings(alignment.words[w].text, [phones[i] for i in own]), strict=True
            )
        ]
    return by_word
