"""Rebuild the stress marks that pocketsphinx's dictionary lacks, from the CMU Pronouncing Dictionary.

python -m experiments.stress_marks PATH/TO/cmudict.dict
"""

import argparse
import gzip
from pathlib import Path

import pocketsphinx

from scorefeatures.lexicon import STRESS_FILE, read_lexicon, without_stress


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cmudict", type=Path)
    stressed = read_lexicon(parser.parse_args().cmudict)
    lines = []
    for line in Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict")).read_text("utf-8").splitlines():
        entry, *phones = line.upper().split()
        ways = stressed.get(entry.partition("(")[0], ())
        same = next((way for way in ways if list(map(without_stress, way)) == phones), ())
        marks = "".join(phone[-1] for phone in same if phone[-1].isdigit())
        if marks and marks.rstrip("0") != "1":
            lines.append(f"{entry} {marks}\n")
    STRESS_FILE.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main()
