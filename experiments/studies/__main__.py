"""Run the studies, and write their tables, their figures and results/README.md.

python -m experiments.studies --data DATA_FOLDER --work CACHE_FOLDER [--reuse]
"""

from experiments.flags import flags
from experiments.scripts import RESULTS
from experiments.studies import (
    basic_scores,
    combination,
    defaults,
    hard_cases,
    learning_curves,
    readme,
    sparse_pairs,
)
from experiments.studies.bench import Bench
from experiments.studies.corpora import simulated, speechocean


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("--reuse", action="store_true", help="redraw from the last run's measurements")
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    bench = Bench(work / "studies", RESULTS, arguments.reuse)

    sentences, words = (speechocean(data, work, unit) for unit in ("sentences", "words"))
    by_context = {kind: speechocean(data, work, "words", kind) for kind in ("biphone", "monophone")}
    three = [sentences, words, simulated()]
    claims = {
        "2012": learning_curves.run(bench, three) + hard_cases.run(bench, three),
        "2015": basic_scores.run(bench, words, by_context) + combination.run(bench, words),
        "ours": defaults.run(bench, [sentences, words, simulated(9000, 20, test_share=1 / 3)])
        + sparse_pairs.run(bench, sentences),
    }
    readme.write(bench, claims, {corpus.name: corpus.features.shape[1] for corpus in three})


if __name__ == "__main__":
    main()
