"""pocketsphinx's own two-pass forced alignment, the yardstick of our boundaries and speed."""

from collections.abc import Sequence

import numpy as np
import pocketsphinx


class PeerAligner:
    def __init__(self) -> None:
        self._decoder = pocketsphinx.Decoder(loglevel="FATAL", lm=None, bestpath=False)

    def spell(self, phones: Sequence[str]) -> str:
        """A word that has this pronunciation and no other."""
        word = "_".join(["_", *phones])
        if self._decoder.lookup_word(word) is None:
            self._decoder.add_word(word, " ".join(phones), False)
        return word

    def align(self, samples: np.ndarray, words: Sequence[str]) -> np.ndarray | None:
        """The first frame of each phone and the one after its last, or None where it fails."""
        decoder, pcm = self._decoder, (samples * 32768).clip(-32768, 32767).astype("<i2").tobytes()
        try:
            for prepare in (lambda: decoder.set_align_text(" ".join(words)), decoder.set_alignment):
                prepare()
                decoder.start_utt()
                decoder.process_raw(pcm, full_utt=True)
                decoder.end_utt()
        except RuntimeError:
            return None
        # The decoder adds silences and noises of its own.
        spoken = (phone for word in decoder.get_alignment() if word.name[0] not in "<[" for phone in word)
        return np.array([(phone.start, phone.start + phone.duration) for phone in spoken])
