"""Read the binary files of the native English model in the pocketsphinx wheel."""

import numpy as np

from scorefeatures.pocketsphinx_files import model_file

_PHONE = np.dtype([("sequence", "<i4"), ("transitions", "<i4"), ("context", "u1", 4)])


def _read(name: str) -> bytes:
    return model_file(f"en-us/{name}").read_bytes()


def _array(name: str, counts: int) -> np.ndarray:
    """A Sphinx-3 array: a text header, a byte-order mark, `counts` integers (the last a size), values."""
    body = _read(name).partition(b"endhdr\n")[2]
    header = np.frombuffer(body, "<i4", counts, 4)
    return np.frombuffer(body, "<f4", header[-1], 4 + 4 * counts).reshape(*header[:3], -1).astype(float)


def read_gaussians() -> tuple[np.ndarray, np.ndarray]:
    """Means and variances, as phones by 3 streams by 128 Gaussians by 13."""
    return _array("means", 7), np.maximum(_array("variances", 7), 1e-4)


def read_stay() -> np.ndarray:
    """Phones by states: the probability of a state's loop."""
    counts = _array("transition_matrices", 4)[..., 0]
    return np.diagonal(counts, axis1=1, axis2=2) / counts.sum(axis=2)


def read_weights() -> np.ndarray:
    """Mixture weights, as streams by states by Gaussians."""
    data, at = _read("sendump"), 0
    while length := int.from_bytes(data[at : at + 4], "little"):
        at += 4 + length
    gaussians, states = np.frombuffer(data, "<i4", 2, at + 4)
    codes = np.frombuffer(data, "u1", offset=at + 12).reshape(-1, gaussians, states)
    # A byte holds minus the weight's logarithm to base 1.0001, shifted right by ten bits.
    return (1.0001 ** (-1024.0 * np.arange(256))).astype(np.float32)[codes.transpose(0, 2, 1).copy()]


def read_definition() -> tuple[list[str], np.ndarray, np.ndarray]:
    """The phones' names, their context-free states, and the triphones' states.

    The last is indexed by position in the word, left phone, right phone, phone and state: -1 where untrained.
    """
    data = _read("mdef")
    at = 12 + int.from_bytes(data[8:12], "little")
    phones, models, states, _, _, _, sequences, _, tree_nodes, _ = np.frombuffer(data, "<i4", 10, at).tolist()
    names = data[at + 40 :].split(b"\0", phones)[:phones]
    at += 40 + sum(len(name) + 1 for name in names)
    at += -at % 4 + 8 * tree_nodes
    records = np.frombuffer(data, _PHONE, models, at)
    chains = np.frombuffer(data, "<i2", sequences * states, at + records.nbytes + 4).reshape(-1, states)
    position, phone, left, right = records["context"][phones:].T
    triphones = np.full((4, phones, phones, phones, states), -1, np.int16)
    triphones[position, left, right, phone] = chains[records["sequence"][phones:]]
    return [name.decode() for name in names], chains[records["sequence"][:phones]], triphones
