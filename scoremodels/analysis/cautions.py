"""What a reader should know before trusting the findings."""

from collections import Counter, defaultdict

import numpy as np

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Tables, Topic
from scoremodels.analysis.wording import joined
from scoremodels.errors import counted
from scoremodels.outcome import RULE_FAILED


def cautions_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    found = [*study.dataset.warnings, *study.options.warnings, *board.warnings.values()]
    tasks, failed = Counter(fit.task.model for fit in study.outcomes), defaultdict(list)
    for fit in study.outcomes:
        if fit.status != "ok":
            failed[fit.task.model].append(fit.status)
    for model, causes in failed.items():
        found.append(
            f"{model} failed in {len(causes):,} of {counted(tasks[model], 'fit')}, and those repeats are "
            f"left out of its figures. The first cause: {causes[0]}"
        )
    # A rule that fails leaves a gap in the tables, though its fit stands.
    by_rules = [
        (fit.task.model, said) for fit in study.outcomes for said in fit.warnings if RULE_FAILED in said
    ]
    if by_rules:
        model, said = by_rules[0]
        found.append(f"A rule failed {counted(len(by_rules), 'time')}, first after {model}. {said}")
    constant = [s.key.name for s in board.ranked if all(np.ptp(scores) == 0 for scores in study.scores(s))]
    if constant:
        found.append(f"Every response gets the same score from {joined(constant)}, so r is undefined there.")
    if np.ptp(study.human) == 0:
        found.append("Every test response has the same human score, so r and QWK say nothing.")
    return Topic(warnings=found)
