"""All that is computed from a recording before its text is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scorefeatures.acoustic import AcousticModel
from scorefeatures.audio import Speech
from scorefeatures.neural.encoders import EncodedSpeech
from scorefeatures.neural.head import STEPS, normalised

LATE_LAYERS = 3  # of the encoder, which the listener hears
_SOFTNESS = 4.0  # the HMM's log-likelihoods are this much too sure


@dataclass(frozen=True, eq=False)
class Sound:
    speech: Speech
    hmm: AcousticModel
    frames: np.ndarray  # the HMM's, every 10 ms

    @classmethod
    def of(cls, speech: Speech, hmm: AcousticModel) -> "Sound":
        return cls(speech, hmm, hmm.frames(speech.samples))

    @cached_property
    def context_free(self) -> np.ndarray:
        """Frames by phones by states: the log-likelihoods of the HMM's monophones."""
        states, columns = np.unique(self.hmm.monophones.ravel(), return_inverse=True)
        return self.hmm.log_likelihoods(self.frames, states)[:, columns.reshape(self.hmm.monophones.shape)]

    @cached_property
    def monophones(self) -> np.ndarray:
        """Frames by all those states, less each frame's best."""
        likelihoods = self.context_free.reshape(len(self.frames), -1)
        return likelihoods - likelihoods.max(axis=1, keepdims=True)

    @cached_property
    def semitones(self) -> np.ndarray:
        """Pitch every 10 ms, from the recording's median, or NaN where there is no voice."""
        pitch = self.speech.pitch
        return pitch if np.isnan(pitch).all() else pitch - np.nanmedian(pitch)

    @cached_property
    def states(self) -> np.ndarray | None:
        """With the neural back end, the encoder's states: a row every 20 ms, by layers by channels."""
        if not isinstance(self.speech, EncodedSpeech):
            return None
        windows = next(iter(self.speech.encoded.values()))
        layers, _, channels = windows[0].shape
        return np.concatenate([normalised(each).reshape(-1, layers, channels) for each in windows])

    @cached_property
    def listener_inputs(self) -> np.ndarray:
        """A row every 20 ms: the encoder's states, or else the cepstra and what the HMM makes of them."""
        if self.states is not None:
            return self.states[:, -LATE_LAYERS:].mean(axis=1)
        both = np.hstack([self.frames, np.exp(self.monophones / _SOFTNESS)])
        whole_steps = np.pad(both, ((0, -len(both) % STEPS), (0, 0)), "edge")
        return whole_steps.reshape(-1, STEPS, both.shape[1]).mean(axis=1)
