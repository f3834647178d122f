"""Whisper (Radford et al. 2022), run on the audio's own length instead of on 30 seconds of padding."""

import re
from collections.abc import Sequence

import numpy as np
import torch
import transformers

from scorefeatures.audio import RATE
from scorefeatures.neural.pretrained import fingerprint, inference, kept_layers, load_weights, place
from scorefeatures.scores.conversions import group_mean, group_min
from scorefeatures.scores.recognition import edit_distance

_START, _ENGLISH, _PLAIN = ["<|startoftranscript|>"], ["<|en|>", "<|transcribe|>"], ["<|notimestamps|>"]
_MULTILINGUAL_TOKENS = 51865
_LANGUAGES = 99
_GUESSES = 5
_TOKENS_PER_SECOND = 8  # more than anyone says: it ends a decoder that repeats itself


class Whisper:
    def __init__(self, name: str) -> None:
        model = load_weights(transformers.WhisperModel, name)
        self.fingerprint = fingerprint(model)
        self.layers = kept_layers(model.config.encoder_layers)
        self._spectrogram = transformers.WhisperFeatureExtractor.from_pretrained(name)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        language = _ENGLISH if model.config.vocab_size >= _MULTILINGUAL_TOKENS else []
        self._prefix = self._tokenizer.convert_tokens_to_ids([*_START, *language, *_PLAIN])

        # The raters hear no capitals, digits or commas, so the posteriors are over spellings alone.
        tokens = self._tokenizer.convert_ids_to_tokens(range(self._tokenizer.eos_token_id))
        spelt = [i for i, token in enumerate(tokens) if re.fullmatch("Ġ?'?[A-Za-z]+", token)]
        self._spellings, self._spelling_of = np.unique(
            [tokens[i].lower() for i in spelt], return_inverse=True
        )
        self._spelling_of_token = np.full(len(tokens), -1)
        self._spelling_of_token[spelt] = self._spelling_of
        stops = self._tokenizer.convert_tokens_to_ids([",", ".", "?", "!"])
        self._outputs = [*spelt, *stops, self._tokenizer.eos_token_id]
        projection = torch.nn.Linear(model.config.d_model, len(self._outputs), bias=False, device="meta")
        projection.weight = torch.nn.Parameter(model.decoder.embed_tokens.weight[self._outputs], False)
        model.logits = torch.nn.Sequential(projection)
        self._device = place(model, model.encoder.layers, model.decoder.layers, model.logits)
        self._model = model

    @inference()
    def encode(self, samples: np.ndarray) -> np.ndarray:
        encoder, gelu = self._model.encoder, torch.nn.functional.gelu
        mel = self._spectrogram(samples, sampling_rate=RATE, padding="longest", return_tensors="pt")
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(mel.input_features.to(self._device))))).mT
        hidden, kept = (hidden + encoder.embed_positions.weight[: hidden.shape[1]]).contiguous(), []
        for number, layer in enumerate(encoder.layers, 1):
            hidden = layer(hidden, None)
            if number in self.layers:
                kept.append(hidden)
        return torch.cat(kept).half().cpu().numpy()

    @inference()
    def word_scores(
        self, states: np.ndarray, words: Sequence[str], spans: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The decoder is fed the prompt, and each token is scored given the audio and those before it."""
        pieces = [self._tokens(word, first=not i) for i, word in enumerate(words)]
        room = self._model.config.max_target_positions - len(self._prefix)
        tokens = np.concatenate(pieces)[:room]
        word = np.repeat(np.arange(len(words)), [len(piece) for piece in pieces])[:room]
        hidden = self.decode(states, tokens)
        logits = self._model.logits(torch.from_numpy(hidden[-1, :-1]).to(self._device).float())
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
    def decode(self, states: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """The decoder's states before each token and after the last: layers by positions by channels."""
        prompt = torch.tensor([[*self._prefix, *tokens]], device=self._device)
        output = self._model.decoder(
            prompt, encoder_hidden_states=self._heard(states), use_cache=False, output_hidden_states=True
        )
        return torch.cat(output.hidden_states[2::2])[:, len(self._prefix) - 1 :].half().cpu().numpy()

    @inference()
    def transcribe(self, samples: np.ndarray) -> str:
        # Without the silence that it was trained to hear after speech, the decoder says it all again.
        padded = np.pad(samples, (0, self._spectrogram.n_samples - len(samples)))
        heard, said, past = self._heard(self.encode(padded)), [], None
        unread = self._prefix
        for _ in range(_TOKENS_PER_SECOND * (len(samples) // RATE + 1)):
            output = self._model.decoder(
                torch.tensor([unread], device=self._device),
                encoder_hidden_states=heard,
                cache=past,
                use_cache=True,
            )
            best = self._outputs[int(self._model.logits(output.last_hidden_state[:, -1]).argmax())]
            if best == self._tokenizer.eos_token_id:
                break
            said.append(best)
            unread, past = [best], output.cache
        return self._tokenizer.decode(said, clean_up_tokenization_spaces=False)

    @inference()
    def english(self, states: np.ndarray) -> float:
        """The first token that the decoder writes names the language. English's is the first of those."""
        if len(self._prefix) == len(_START + _PLAIN):
            return np.inf
        start, english = self._prefix[:2]
        output = self._model.decoder(
            torch.tensor([[start]], device=self._device),
            encoder_hidden_states=self._heard(states),
            use_cache=False,
        )
        languages = self._model.decoder.embed_tokens.weight[english : english + _LANGUAGES]
        logits = languages.float() @ output.last_hidden_state[0, -1]
        return float(logits[0] - logits[1:].logsumexp(0))

    def _heard(self, states: np.ndarray) -> torch.Tensor:
        return self._model.encoder.layer_norm(torch.from_numpy(states[-1:]).to(self._device).float())

    def _tokens(self, word: str, first: bool) -> list[int]:
        """With a capital where that takes fewer tokens, as it does for a name."""
        capital = first or word.partition("'")[0] == "I"
        forms = [word.capitalize()] if capital else [word.lower(), word.capitalize()]
        return min((self._tokenizer.encode(f" {form}", add_special_tokens=False) for form in forms), key=len)

    def _distance(self, a: int, b: int) -> float:
        """The share of letters by which two spellings differ."""
        if a < 0:
            return np.nan
        one, other = (np.array(list(map(ord, self._spellings[i].lstrip("ġ")))) for i in (a, b))
        return edit_distance(one, other) / max(len(one), len(other))
