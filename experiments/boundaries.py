"""How near our phone boundaries lie to pocketsphinx's on native speech, given the same pronunciations.

python -m experiments.boundaries --data DATA_FOLDER --work CACHE_FOLDER
"""

from pathlib import Path

import numpy as np
import pandas as pd

from experiments import scripts
from experiments.flags import flags
from experiments.peer_aligner import PeerAligner
from scorefeatures import load_backend, read_audio

RESULT = scripts.RESULTS / "boundaries.csv"


def boundary_errors(native: Path, every: int) -> pd.DataFrame:
    """Milliseconds between the two at each phone's start and end, in recordings with no unknown word."""
    backend, peer, errors = load_backend(), PeerAligner(), []
    for row in pd.read_csv(native / "manifest.csv", dtype=str)[::every].itertuples():
        if all(word.pronunciations for word in backend.words(row.text)):
            samples = read_audio(native / row.audio)
            ours = backend.measure(samples, row.text).tables().phones
            words = [peer.spell(phones.tolist()) for _, phones in ours.groupby("word_index")["phone"]]
            theirs = peer.align(samples, words)
            if theirs is None or len(theirs) != len(ours):
                print(f"pocketsphinx cannot align {row.id}")
                continue
            apart = (1000 * ours[["start", "end"]].to_numpy() - 10 * theirs).round(1)
            errors.append(pd.DataFrame({"id": row.id, "ms": np.abs(apart).ravel()}))
    return pd.concat(errors)


def main() -> None:
    errors = boundary_errors(flags(__doc__).parse_args().data / "native", every=7)
    summary = {"recordings": errors["id"].nunique(), "boundaries": len(errors)}
    summary |= {f"within_{ms}_ms": round((errors["ms"] <= ms).mean(), 4) for ms in (10, 20, 50)}
    pd.DataFrame([summary]).to_csv(RESULT, index=False)
    print(summary)


if __name__ == "__main__":
    main()
