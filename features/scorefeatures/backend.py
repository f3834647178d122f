"""A back end measures one recording, with an acoustic model, its native statistics and a dictionary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scorefeatures.acoustic import AcousticModel
from scorefeatures.align import Alignment, align
from scorefeatures.audio import RATE, Speech, find_speech, resample
from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import Lexicon, Word, check_phones, look_up
from scorefeatures.readings import as_said
from scorefeatures.rows import OK, Rows
from scorefeatures.scores.columns import all_features
from scorefeatures.scores.native import NativeStatistics
from scorefeatures.scores.quality import audio_quality

UNKNOWN_WORD = "not in the dictionary"
OMITTED_WORD = "not spoken"


@dataclass(frozen=True)
class Backend:
    """What measures recordings. `load_backend` gives one.

    Attributes
    ----------
    name : str
        The back end and the version of its features.
    lexicon : mapping
        Each word's pronunciations.

    Examples
    --------
    >>> backend = scorefeatures.load_backend()
    >>> backend.words("Call")[0].pronunciations
    (('K', 'AO1', 'L'),)
    >>> backend.measure(scorefeatures.read_audio("hello.wav"), "Hello").utterance  # doctest: +SKIP
    """

    name: str  # changes whenever the features would
    model: AcousticModel
    native: NativeStatistics
    lexicon: Lexicon
    recognise: Callable[[np.ndarray], str] | None = None  # 16 kHz speech to text
    more_features: Callable[[Speech, Alignment], Rows] | None = None
    wide: bool = False  # so many columns that they belong in Parquet
    encode: Callable[[Speech], Speech] | None = None  # adds what `more_features` needs for any text
    english: Callable[[Speech], float] | None = None  # the log odds that this is the language spoken
    recognise_quickly: Callable[[np.ndarray], str] | None = None  # hears other words, so not for features
    transcribes: bool = False  # whether it hears a learner's words well enough for measures of text
    source: tuple[str | Path, tuple[str, ...]] = ("", ())  # the arguments with which a worker loads it

    def measure(
        self,
        samples: np.ndarray,
        text: str | None = None,
        rate: int = RATE,
        lexicon: Lexicon | None = None,
        phones: str | None = None,
    ) -> Rows:
        """All features of one recording. Without a text, it is recognised first.

        An entry of `lexicon` replaces the dictionary's, and `phones`, as in `W IY1 | K AO0 L`, fixes each
        word's pronunciation. Raises SpeechError where nothing can be scored.
        """
        samples = resample(samples, rate)
        speech = find_speech(samples)
        frames = self.model.frames(speech.samples)
        words = self.prompt(speech, frames, text, lexicon, phones)
        features = self.features(speech, frames, words, audio_quality(samples, speech))
        return Rows(self.description(words, text, _matches(features.utterance))) | features

    def prompt(
        self,
        speech: Speech,
        frames: np.ndarray,
        text: str | None,
        lexicon: Lexicon | None,
        phones: str | None,
    ) -> list[Word]:
        """The words to align: the text's as the reader said its numbers, or else those recognised."""
        words = self.words(text if text and text.strip() else self._recognised(speech), lexicon, phones)
        return as_said(self.model, frames, words)

    def features(
        self,
        speech: Speech,
        frames: np.ndarray,
        words: Sequence[Word],
        quality: dict,
        alignment: Alignment | None = None,
    ) -> Rows:
        """The labels of the words and phones, and every feature. `quality` holds the signal's."""
        alignment = alignment or align(self.model, frames, words)
        rows = Rows({}, *labels(alignment, speech.offset))
        rows |= all_features(speech, frames, alignment, self.native) | Rows(quality)
        return rows | self.more_features(speech, alignment) if self.more_features else rows

    def description(self, words: Sequence[Word], text: str | None, matches: bool) -> dict[str, str]:
        """The columns that say what an utterance's row is of."""
        given = bool(text and text.strip())
        return {
            "status": OK,
            "backend": self.name,
            "transcript": " ".join(word.text for word in words) if given or self.transcribes else "",
            "text_source": "given" if given else "recognised",
            "text_match": "yes" if matches else "no",
            "unknown_words": " ".join(dict.fromkeys(word.text for word in words if word.unknown)),
        }

    def words(self, text: str, lexicon: Lexicon | None = None, phones: str | None = None) -> list[Word]:
        """The words of a text, with their pronunciations."""
        words = look_up(text, self.lexicon, lexicon, phones)
        check_phones(words, self.model.phones)
        return words

    def _recognised(self, speech: Speech) -> str:
        if self.recognise is None:
            raise SpeechError("There is no text, and this back end has no recogniser. Give the text.")
        if not (heard := self.recognise(speech.samples).strip()):
            raise SpeechError("No speech: no word was recognised. Give the text, or record it again.")
        return heard


def _matches(features: dict[str, float]) -> bool:
    """Whether the speech can be of the text. The bounds were set on speechocean762's training speakers."""
    return (
        features["f_gop_average"] > -4
        and features["f_rho_average"] < 0.25
        and features["f_completeness_aligned"] >= 0.5
        and features["f_recognition_extra_speech"] < 0.75
    )


def labels(alignment: Alignment, offset: float) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The columns that say which word or phone a row is, and when it was said."""

    def seconds(frames: np.ndarray) -> np.ndarray:
        return (offset + frames * alignment.model.frame_seconds).round(4)

    names = np.array(alignment.model.phones)
    spoken = np.diff(alignment.word_frames)[:, 0] > 0
    known = np.array([bool(word.pronunciations) for word in alignment.words])
    start, end = np.where(spoken, seconds(alignment.word_frames.T), np.nan)
    words = {
        "word": np.array([word.text for word in alignment.words]),
        "status": np.where(known, np.where(spoken, OK, OMITTED_WORD), UNKNOWN_WORD),
        "pronunciation_guessed": np.array([word.guessed for word in alignment.words]),
        "start": start,
        "end": end,
    }
    phones = {
        "word_index": alignment.word,
        "word": words["word"][alignment.word],
        "phone": names[alignment.phone],
        "right": names[alignment.right],
        "stress": np.array(["0", "1", "2", ""])[alignment.stress],
        "start": seconds(alignment.start),
        "end": seconds(alignment.stop),
    }
    return words, phones
