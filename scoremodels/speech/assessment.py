"""Score a recording with a shipped grader: follow the reader, and judge each sentence on its own."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from scorefeatures import Backend, Rows, SpeechError
from scorefeatures.audio import HOP, RATE, Speech, find_speech
from scorefeatures.backend import OMITTED_WORD, UNKNOWN_WORD
from scorefeatures.backend_files import sphinx_backend
from scorefeatures.feedback.miscues import follow
from scorefeatures.feedback.passages import LONGEST_SENTENCE, pieces, sentence_starts
from scorefeatures.feedback.sound import Sound
from scorefeatures.lexicon import Lexicon, Word
from scorefeatures.scores.quality import audio_quality
from scoremodels.speech.scoring_grader import ASPECTS, VERSION, SpeechGrader, shipped_grader
from scoremodels.speech.sentence_assessment import Circumstances, Sentence, assess_sentence
from scoremodels.speech.sentence_grader import TOP

CORRECT_WORD = 5.0  # a word counts as correct above this, since an accent is no error in reading


@dataclass(frozen=True)
class Assessment:
    """What a worker does with each recording that is to be scored."""

    features: bool = False  # also those of `extract`, for a user's grader

    @property
    def name(self) -> str:
        return f"scores-{VERSION}{'+features' if self.features else ''}"

    def __call__(
        self,
        backend: Backend,
        samples: np.ndarray,
        text: str | None,
        *,
        lexicon: Lexicon | None,
        phones: str | None,
    ) -> Rows:
        """`samples` are mono, at 16 kHz."""
        if (grader := shipped_grader(backend.name)) is None:
            return backend.measure(samples, text, lexicon=lexicon, phones=phones)
        if not self.features:  # the shipped sentence scores do not rest on the words recognised
            backend = replace(backend, recognise=backend.recognise_quickly or backend.recognise)
        sound = Sound.of(find_speech(samples), backend.model)
        words = backend.prompt(sound.speech, sound.frames, text, lexicon, phones)
        quality = audio_quality(samples, sound.speech)
        measured = Rows(quality)
        if self.features:
            sound = _encoded(backend, sound)
            whole = backend.features(sound.speech, sound.frames, words, quality)
            measured = Rows(
                whole.utterance, {n: each for n, each in whole.words.items() if n.startswith("f_")}
            )
        circumstances = Circumstances(
            bool(text and text.strip()), bool(phones), bool(quality["audio_warning"])
        )
        return assess(backend, grader, sound, words, text or "", circumstances) | measured


def assess(
    backend: Backend,
    grader: SpeechGrader,
    sound: Sound,
    words: Sequence[Word],
    text: str,
    circumstances: Circumstances,
) -> Rows:
    """The scores of the whole recording, of its words and of its phones."""
    sentences = [
        assess_sentence(backend, grader, _encoded(backend, part), its_words, circumstances)
        for part, its_words in _sentences(sound, words, text)
    ]
    firsts = np.cumsum([0, *(len(each.words["word"]) for each in sentences)])
    by_word = _joined([each.words for each in sentences])
    by_phone = _joined([each.phones for each in sentences])
    by_phone["word_index"] += np.repeat(firsts[:-1], [len(each.phones["phone"]) for each in sentences])
    insertions = [
        insertion | {"before_word": int(first) + insertion["before_word"]}
        for first, sentence in zip(firsts, sentences, strict=False)
        for insertion in sentence.insertions
    ]
    before = np.zeros(len(words) + 1, int)
    for insertion in insertions:
        before[insertion["before_word"]] += insertion["words"]
    by_word["inserted_before"] = before[:-1]
    accuracy = by_word["machine_accuracy"]
    by_word["machine_accuracy_low"], by_word["machine_accuracy_high"] = grader.range("word", accuracy)

    spoken = ~np.isnan(by_word["start"])
    matched = np.repeat([each.matches for each in sentences], np.diff(firsts))
    times = [
        *by_word["start"],
        *by_word["end"],
        *(each[end] for each in insertions for end in ("start", "end")),
    ]
    minutes = (np.nanmax(times) - np.nanmin(times)) / 60
    counts = {
        "machine_completeness": float((spoken & matched).mean()),
        "inserted_words": int(before.sum()),
        "repeated_words": sum(each["words"] for each in insertions if each["repeats"]),
        "words_correct_per_minute": float((spoken & matched & ~(accuracy <= CORRECT_WORD)).sum() / minutes),
        "insertions": json.dumps(insertions),
    }
    scores = _scores(grader, sentences, by_word, circumstances.scripted)
    description = backend.description(words, text, matches=matched[spoken].mean() >= 0.5)
    return Rows(description | scores | counts, by_word, by_phone)


def _scores(
    grader: SpeechGrader, sentences: list[Sentence], words: dict[str, np.ndarray], scripted: bool
) -> dict[str, float]:
    spoken = [np.count_nonzero(~np.isnan(each.words["start"])) for each in sentences]
    scores = np.average([each.scores for each in sentences], axis=0, weights=spoken)
    known = words["status"] != UNKNOWN_WORD
    scores[0] *= np.where(words["status"] == OMITTED_WORD, words["machine_accuracy"] / TOP, 1)[known].mean()
    # An unknown word matches any speech, so too many of them leave no check that the text was read.
    if known.mean() <= 0.5:
        scores[:] = np.nan
    columns: dict[str, np.ndarray] = {}
    for aspect, score in zip(ASPECTS, scores, strict=True):
        low, high = grader.range(aspect if scripted else f"unscripted_{aspect}", score)
        columns |= {f"machine_{aspect}": score, f"machine_{aspect}_low": low, f"machine_{aspect}_high": high}
    return {name: float(value) for name, value in columns.items()}


def _sentences(sound: Sound, words: Sequence[Word], text: str) -> list[tuple[Sound, Sequence[Word]]]:
    """A passage's sentences as recordings of their own. The base grader finds them, without an encoder."""
    starts = sentence_starts(text, words)
    if len(words) <= LONGEST_SENTENCE and not starts:
        return [(sound, words)]
    base = shipped_grader(sphinx_backend().name)
    assert base is not None
    plain = replace(sound, speech=Speech(sound.speech.samples, sound.speech.offset, sound.speech.gain))
    found = pieces(
        follow(base.listener, base.listener.hear(plain), words, base.miscue_costs).alignment, starts
    )
    if len(found) == 1:
        return [(sound, words)]
    return [(Sound.of(_cut(sound.speech, piece.frames), sound.hmm), words[piece.words]) for piece in found]


def _cut(speech: Speech, frames: slice) -> Speech:
    piece = Speech(speech.samples[frames.start * HOP : frames.stop * HOP], 0.0, 1.0)
    with suppress(SpeechError):  # a piece without a pause has nothing to trim
        piece = find_speech(piece.samples)
    return Speech(
        piece.samples, speech.offset + frames.start * HOP / RATE + piece.offset, speech.gain * piece.gain
    )


def _encoded(backend: Backend, sound: Sound) -> Sound:
    speech = backend.encode(sound.speech) if backend.encode else sound.speech
    return sound if speech is sound.speech else replace(sound, speech=speech)


def _joined(parts: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
