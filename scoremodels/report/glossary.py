"""What the field's words mean, and the marking of those words on a page."""

import re
from collections.abc import Mapping

from markupsafe import Markup, escape

from scoremodels.evaluation.metrics import METRICS

_BETTER = {"higher": "Higher is better.", "lower": "Lower is better.", "zero": "Nearer 0 is better."}
_METRICS = {metric.heading: f"{metric.meaning} {_BETTER[metric.direction]}" for metric in METRICS}

# Explained wherever they occur.
TERMS = {
    **{name: meaning for name, meaning in _METRICS.items() if name.isupper()},
    "r": "Correlation: how closely two sets of figures rise and fall together, from -1 to 1, where 0 is not "
    "at all. It does not notice that one set is higher throughout.",
    "95% interval": "The range in which the true figure probably lies. It shows how far the figure might "
    "move with other candidates of the same kind. Tables give it in brackets.",
    "raw score": "The number that a model gives a response, before a rule turns it into a level of the "
    "scale.",
    "true score": "The mean score that a response would get from endlessly many raters.",
    "cut point": "The raw score at which a level starts.",
    "SD": "Standard deviation: the typical distance of a value from the mean.",
    "DSM": "Difference of standardised means: how much higher the machine places a subgroup than humans do, "
    "in SDs. A subgroup of unusually high or low ability has a DSM even under an unbiased machine.",
    "degradation": "The machine's agreement with a rater, minus the agreement of two raters. Below 0, "
    "something is lost by using the machine in place of a rater.",
    "ICC": "Intraclass correlation: the share of the variance in ratings that comes from the responses and "
    "not from the raters.",
    "VIF": "Variance inflation factor. Above 10, the other features all but determine this one.",
    "Holm": "Holm's correction raises each p to allow for the number of tests that were made.",
    "severity": "How many score points lower than the average rater a rater marks the same response. Above 0 "
    "is harsh.",
    "pMiss": "The share of the responses that humans rate under the threshold which the machine lets pass.",
    "pFA": "False alarms: the share of the responses that humans pass which the machine flags.",
    "DET": "Detection error trade-off: misses against false alarms, at every place where the raw score could "
    "be cut.",
    "training row": "A rated response that a model learns from, and is not tested on.",
    "test response": "A rated response that a system is judged on, and did not learn from.",
    "out of fold": "Scored by a fit that did not learn from the response, nor from others of its group.",
}

# Explained only as a whole heading, since in a sentence they may be ordinary words.
HEADINGS = {
    **_METRICS,
    "Standing": "The leader has the highest QWK on this test. A tied system may be the best, and one that is "
    "behind is not.",
    "At most behind the best": "The most QWK that could be lost by using this system in place of the truly "
    "best one, with 95% confidence.",
    "Enough at": "The fewest training rows that are shown to do about as well as the most that were tried.",
    "Bias": "How much higher the machine scores a subgroup than others of the same ability, in SDs of the "
    "human score.",
    "Ability gap": "How far a subgroup's human scores lie above the others', in SDs. It is no fault of the "
    "machine.",
    "Policy": "A way to choose which responses go to a human first.",
    "Safe share": "The least share of responses for humans that reaches the target QWK with 95% confidence.",
    "Cost of the rule": "The raw score's PRMSE minus that of the levels which the rule makes of it.",
    "System": "A way to score: a model together with a rule, or a set of scores made elsewhere.",
    "Model": "What learns from the rated responses, and gives each new one a raw score.",
    "Rule": "What turns a raw score into a level of the scale.",
    "Feature": "A measurement of a response, such as its speaking rate, from which a model predicts the "
    "score.",
    "Kappa": "Cohen's kappa: exact agreement beyond what chance would give. It treats every miss alike.",
    "Partial r": "A feature's correlation with the human score, once every other feature is allowed for.",
    "Disattenuated r": "The machine's correlation with the human score, corrected for the raters' own noise.",
    "Odds ratio": "How many times greater the odds of a higher level become with one SD more of a feature.",
    "N": "The number of responses.",
    "Groups": "The number of independent sources of those responses, such as speakers.",
    "p": "How often chance alone would give a difference this large. Under 0.05 is commonly taken as real.",
}
# A browser would break the line after a flag's hyphens, or before a limit's value.
_KEPT_WHOLE = re.compile(r"((?<![\w-])--[a-z][a-z-]*|[≥≤] -?[\d.]*\d)")


def _unbroken(text: str) -> Markup:
    joined = Markup('<span class="joined">{}</span>')
    pieces = enumerate(_KEPT_WHOLE.split(text))
    return Markup("").join(joined.format(piece) if place % 2 else piece for place, piece in pieces)


class Glossary:
    """Marks the terms in one page's text, and remembers which it met."""

    def __init__(self, terms: Mapping[str, str], names: Mapping[str, str]) -> None:
        self._terms = {**TERMS, **terms}
        self._meanings = {**HEADINGS, **names, **self._terms}
        self._spellings = {term[:1].upper() + term[1:]: term for term in self._terms if len(term) > 1}
        self._spellings |= {term: term for term in self._terms}
        longest_first = "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))
        self._pattern = re.compile(
            rf"([(|]?)(?<![\w+'-])(({longest_first})(?:(?<=\w\w)s)?)(?![\w+-])([).,;:|']*)"
        )
        self._ids: dict[str, str] = {}
        self._marked: dict[str, Markup] = {}

    def prose(self, text: str) -> Markup:
        """The text as HTML, with the first use of each term as a button that shows its meaning."""
        if text not in self._marked:
            pieces, end, seen = [], 0, set()
            for match in self._pattern.finditer(text):
                before, words, spelling, after = match.groups()
                term = self._spellings[spelling]
                if term not in seen:
                    seen.add(term)
                    marked = self._button(words, term)
                    if before or after:  # a line may break on either side of a button
                        marked = Markup('<span class="joined">{}{}{}</span>').format(before, marked, after)
                    pieces += [_unbroken(text[end : match.start()]), marked]
                    end = match.end()
            self._marked[text] = Markup("").join([*pieces, _unbroken(text[end:])])
        return self._marked[text]

    def heading(self, text: str) -> Markup:
        return self._button(text, text) if text in self._meanings else self.prose(text)

    def used(self) -> list[tuple[str, str, str]]:
        """The id, the term and the meaning of each term met so far, alphabetically."""
        return [(self._ids[term], term, self._meanings[term]) for term in sorted(self._ids, key=str.casefold)]

    def _button(self, text: str, term: str) -> Markup:
        target = self._ids.setdefault(term, f"term-{len(self._ids)}")
        return Markup(f'<button class="term" popovertarget="{target}">{escape(text)}</button>')
