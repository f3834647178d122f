"""Build the data folder from the unpacked downloads that docs/corpora.md lists. It downloads nothing.

python -m experiments.corpora --downloads FOLDER --data FOLDER

It builds the corpora that it finds, and names the others. What the data folder already has is kept.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from experiments.corpora.build import build


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--downloads", type=Path, required=True, help="where the downloads are unpacked")
    parser.add_argument("--data", type=Path, required=True, help="the folder to build")
    given = parser.parse_args()
    if not given.downloads.is_dir():
        parser.error(f"{given.downloads} is not a folder.")
    for line in build(given.downloads.resolve(), given.data.resolve()):
        print(line, flush=True)


if __name__ == "__main__":
    main()
