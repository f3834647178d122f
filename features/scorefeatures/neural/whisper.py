"""Whisper (Radford et al. 2022), run on the audio's own length instead of on 30 seconds of padding."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

from scorefeatures.audio import RATE
from scorefeatures.neural import HOP
from scorefeatures.neural.pretrained import inference, kept_layers, linear_layer
from scorefeatures.neural.whisper_network import Decoder, Encoder, Memory, Weights
from scorefeatures.scores.conversions import group_mean, group_min
from scorefeatures.scores.recognition import edit_distance

_START, _ENGLISH, _PLAIN = ["<|startoftranscript|>"], ["<|en|>", "<|transcribe|>"], ["<|notimestamps|>"]
_MULTILINGUAL_TOKENS = 51865
_LANGUAGES = 99
_GUESSES = 5
_TOKENS_PER_SECOND = 8  # more than anyone says: it ends a decoder that repeats itself
_END = "<|endoftext|>"
_SPELLING = re.compile("Ġ?'?[A-Za-z]+")
_FOURIER = 400  # samples
_PAUSE, _SPARSE = 10, 20  # frames of silence after speech that are all encoded; after those, one in so many


class Whisper:
    def __init__(self, folder: Path) -> None:
        weights = Weights(folder)
        self._config, self._device = weights.config, weights.device
        self.layers = kept_layers(self._config["encoder_layers"])
        # These hold more of how a sound was said, and less of which word was meant.
        early = {self._config["encoder_layers"] // part for part in (3, 2)}
        self._encoded = sorted({*self.layers, *early} - {0})
        self._bands = _mel_bands(self._config["num_mel_bins"])
        self._tokenizer = _tokenizer(folder)
        ids = self._tokenizer.get_vocab()
        language = _ENGLISH if self._config["vocab_size"] >= _MULTILINGUAL_TOKENS else []
        self._prefix, self._end = [ids[token] for token in (*_START, *language, *_PLAIN)], ids[_END]

        # The raters hear no capitals, digits or commas, so the posteriors are over spellings alone.
        tokens = sorted(ids, key=ids.__getitem__)[: self._end]
        spelt = [i for i, token in enumerate(tokens) if _SPELLING.fullmatch(token)]
        self._spellings, self._spelling_of = np.unique(
            [tokens[i].lower() for i in spelt], return_inverse=True
        )
        self._spelling_of_token = np.full(len(tokens), -1)
        self._spelling_of_token[spelt] = self._spelling_of
        self._outputs = torch.tensor([*spelt, *(ids[stop] for stop in ",.?!"), self._end])
        self._encoder, self._decoder = Encoder(weights), Decoder(weights)
        self._all_logits = linear_layer(self._decoder.embeddings)
        self.fingerprint = weights.fingerprint()

    @inference()
    def encode(self, samples: np.ndarray) -> np.ndarray:
        states = self._encoder.states(self._embedded(samples), slice(len(samples) // HOP))
        return torch.cat([states[number - 1] for number in self._encoded]).half().cpu().numpy()

    @inference()
    def word_scores(
        self, states: np.ndarray, words: Sequence[str], spans: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The decoder is fed the prompt, and each token is scored given the audio and those before it."""
        pieces = [self._tokens(word, first=not i) for i, word in enumerate(words)]
        room = self._config["max_target_positions"] - len(self._prefix)
        tokens = np.concatenate(pieces)[:room]
        word = np.repeat(np.arange(len(words)), [len(piece) for piece in pieces])[:room]
        hidden = self._decoder.states([*self._prefix, *tokens.tolist()], self._heard(states))
        logits = self._logits(hidden[len(self._prefix) - 1 : -1])
        by_token = logits[:, : len(self._spelling_of)].softmax(-1).cpu()
        posteriors = torch.zeros(len(tokens), len(self._spellings))
        posteriors.index_add_(1, torch.from_numpy(self._spelling_of), by_token).clamp_(min=1e-12)

        spelling = self._spelling_of_token[tokens]
        own = np.where(spelling < 0, np.nan, posteriors.numpy()[np.arange(len(tokens)), spelling])
        likeliest, guesses = (each.numpy() for each in posteriors.topk(_GUESSES))
        distances = np.array(
            [[self._distance(a, b) for b in row] for a, row in zip(spelling, guesses, strict=True)]
        )
        measures = {
            "posterior": own,
            "gop": np.log(own),
            "gap": -np.log1p(np.log(likeliest[:, 0] / own)),
            "rank": np.log((posteriors.numpy() >= own[:, None]).sum(axis=1).clip(1)),
            "entropy": -(posteriors * posteriors.log()).sum(1).numpy(),
            "error": (distances * likeliest).sum(axis=1) / likeliest.sum(axis=1),
        }
        scores = {name: group_mean(values, word, len(words)) for name, values in measures.items()}
        scores["weakest"] = -np.log1p(-group_min(measures["gop"], word, len(words)))
        scores["tokens"] = np.bincount(word, minlength=len(words)).astype(float)
        return scores

    @inference()
    def transcribe(self, samples: np.ndarray) -> str:
        """Without the silence that it was trained to hear after speech, the decoder says it all again.

        Silent frames are much alike, so each of a few stands for its neighbours, with their weight.
        """
        embedded = self._embedded(np.pad(samples, (0, _PAUSE * HOP)))
        whole = embedded.shape[1]
        sparse = torch.arange(whole + _SPARSE // 2, self._config["max_source_positions"], _SPARSE)
        positions = torch.cat([torch.arange(whole), sparse]).to(self._device)
        bias = ((positions >= whole) * math.log(_SPARSE))[None]
        # The last frame borders on the convolutions' own padding.
        embedded = embedded[:, torch.where(positions < whole - 1, positions, whole - 2)]
        heard = self._decoder.remember(
            self._encoder.norm(self._encoder.states(embedded, positions, bias)[-1])
        )
        said: list[int] = []
        past: dict[int, Memory] = {}
        for _ in range(_TOKENS_PER_SECOND * (len(samples) // RATE + 1)):
            hidden = self._decoder.states(said[-1:] or self._prefix, heard, past, bias)
            if (best := int(self._outputs[int(self._logits(hidden[-1:]).argmax())])) == self._end:
                break
            said.append(best)
        return self._tokenizer.decode(said)

    @inference()
    def english(self, states: np.ndarray) -> float:
        """The first token that the decoder writes names the language. English's is the first of those."""
        if len(self._prefix) == len(_START + _PLAIN):
            return np.inf
        start, english = self._prefix[:2]
        languages = self._decoder.embeddings[english : english + _LANGUAGES]
        logits = languages @ self._decoder.states([start], self._heard(states))[0]
        return float(logits[0] - logits[1:].logsumexp(0))

    def _logits(self, hidden: torch.Tensor) -> torch.Tensor:
        return self._all_logits(hidden)[:, self._outputs]

    def _embedded(self, samples: np.ndarray) -> torch.Tensor:
        signal, window = torch.from_numpy(samples).float(), torch.hann_window(_FOURIER)
        power = torch.stft(signal, _FOURIER, HOP // 2, window=window, return_complex=True)[:, :-1].abs() ** 2
        levels = (self._bands @ power.contiguous()).clamp(min=1e-10).log10()
        return self._encoder.embed(((levels.clamp(min=levels.max() - 8) + 4) / 4).to(self._device))

    def _heard(self, states: np.ndarray) -> list[Memory]:
        return self._decoder.remember(
            self._encoder.norm(torch.from_numpy(states[-1:]).to(self._device).float())
        )

    def _tokens(self, word: str, first: bool) -> list[int]:
        """With a capital where that takes fewer tokens, as it does for a name."""
        capital = first or word.partition("'")[0] == "I"
        forms = [word.capitalize()] if capital else [word.lower(), word.capitalize()]
        return min(
            (self._tokenizer.encode(f" {form}", add_special_tokens=False).ids for form in forms), key=len
        )

    def _distance(self, a: int, b: int) -> float:
        """The share of letters by which two spellings differ."""
        if a < 0:
            return np.nan
        one, other = (np.array(list(map(ord, self._spellings[i].lstrip("ġ")))) for i in (a, b))
        return edit_distance(one, other) / max(len(one), len(other))


def _tokenizer(folder: Path) -> Tokenizer:
    if (whole := folder / "tokenizer.json").exists():
        return Tokenizer.from_file(str(whole))
    from transformers import AutoTokenizer  # a fine-tuned model often comes with the parts alone

    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer


def _mel_bands(count: int) -> torch.Tensor:
    """Triangles of equal area on Slaney's scale, which is linear up to 15 mels, or 1 kHz."""
    per_mel = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / per_mel, count + 2)
    edges = np.where(mels < 15, 200 * mels / 3, 1000 * np.exp(per_mel * (mels - 15)))
    hertz = np.fft.rfftfreq(_FOURIER, 1 / RATE)
    triples = np.lib.stride_tricks.sliding_window_view(edges, 3)
    bands = [np.interp(hertz, each, [0, 2 / (each[2] - each[0]), 0]) for each in triples]
    return torch.from_numpy(np.array(bands)).float()
