"""Models of the wav2vec 2.0 family that spell by connectionist temporal classification (CTC)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
import transformers

from scorefeatures.neural import HOP
from scorefeatures.neural.letters import letter_scores
from scorefeatures.neural.pretrained import device, fingerprint, inference, linear_layer, sample_of

_RECEPTIVE_FIELD = 400
_TRAINING_ONLY = "masked_spec_embed"


class Speller:
    def __init__(self, name: str) -> None:
        with _quietly():
            model = _load_model(name)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        self._letters = {key.upper(): i for key, i in self._tokenizer.get_vocab().items() if key.isalpha()}
        if model.config.inputs_to_logits_ratio != HOP or any(len(letter) > 1 for letter in self._letters):
            raise ValueError("it does not spell in letters, 50 frames a second")
        self.fingerprint = fingerprint(
            {key: sample_of(each) for key, each in model.named_parameters() if _TRAINING_ONLY not in key}
        )
        depth = model.config.num_hidden_layers
        # The last layers know little but the letters, so earlier ones are kept than of Whisper.
        self.layers = tuple(sorted({max(depth // 3, 1), max(2 * depth // 3, 1), depth}))
        self._device = device()
        self._model = model.to(self._device)
        for layer in model.base_model.encoder.layers.modules():
            if isinstance(layer, torch.nn.Linear):
                vars(layer)["forward"] = linear_layer(layer.weight, layer.bias)

    @inference()
    def encode(self, samples: np.ndarray) -> np.ndarray:
        centred = np.pad(samples / (samples.std() + 1e-7), (_RECEPTIVE_FIELD - HOP) // 2)
        output = self._model.base_model(
            torch.from_numpy(centred)[None].to(self._device), output_hidden_states=True
        )
        kept = [*(output.hidden_states[number] for number in self.layers[:-1]), output.last_hidden_state]
        return torch.cat(kept).half().cpu().numpy()

    def word_scores(
        self, states: np.ndarray, words: Sequence[str], spans: np.ndarray
    ) -> dict[str, np.ndarray]:
        return letter_scores(self._log_posteriors(states), self._letters, words, spans)

    def transcribe(self, samples: np.ndarray) -> str:
        return self._tokenizer.decode(self._log_posteriors(self.encode(samples)).argmax(axis=1))

    def english(self, states: np.ndarray) -> float:
        return np.inf

    @inference()
    def _log_posteriors(self, states: np.ndarray) -> np.ndarray:
        last = torch.from_numpy(states[-1]).to(self._device).float()
        return self._model.lm_head(last).log_softmax(-1).cpu().numpy()


def _load_model(name: str) -> torch.nn.Module:
    """Only from safetensors, which cannot hold code. Raises ValueError if some weights are missing."""
    model, found = transformers.AutoModelForCTC.from_pretrained(
        name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
    )
    if missing := sorted(key for key in found["missing_keys"] if _TRAINING_ONLY not in key):
        raise ValueError(f"it has no weights for {missing[0]}")
    return model.requires_grad_(False)


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' notes on loading, which a user of this package cannot act on."""
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
