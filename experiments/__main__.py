"""Regenerate results/, but for results/benchmarks/ and the phone head's table.

python -m experiments --data DATA_FOLDER --work CACHE_FOLDER [SCRIPT ...]

Extracted features in the cache folder are reused: empty it after a change to the extractor.
"""

import subprocess
import sys

from experiments.flags import flags
from experiments.scripts import BY_NAME_ONLY, RESULTS, SCRIPTS


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("only", nargs="*", metavar="SCRIPT", help=f"only these, of {', '.join(SCRIPTS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(SCRIPTS):
        parser.error(f"There is no script {', '.join(sorted(unknown))}. Choose from {', '.join(SCRIPTS)}.")
    if not (arguments.data / "speechocean762").is_dir():
        parser.error(f"{arguments.data} has no speechocean762 folder. Give the data folder as --data.")
    folders = ["--data", str(arguments.data), "--work", str(arguments.work)]
    for name in SCRIPTS:
        if name in (arguments.only or SCRIPTS.keys() - BY_NAME_ONLY):
            print(f"== experiments.{name}", flush=True)
            command = [sys.executable, "-m", f"experiments.{name}", *folders]
            if status := subprocess.run(command, cwd=RESULTS.parent).returncode:
                sys.exit(f"experiments.{name} ended with status {status}.")


if __name__ == "__main__":
    main()
