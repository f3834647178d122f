"""What the field's words mean, and the marking of those words on a page."""

import re
from collections.abc import Mapping

from markupsafe import Markup, escape

# Explained wherever they occur.
TERMS = {
    "95% interval": "The range in which the true figure probably lies. It shows how far the figure might "
    "move with other candidates of the same kind. Tables give it in brackets.",
    "QWK": "Quadratic weighted kappa, the usual measure of agreement between two sets of scores. 1 is "
    "perfect agreement and 0 is no better than chance. A miss by two levels counts four times a miss by one. "
    "Testing programmes commonly ask for 0.70.",
    "r": "Pearson's correlation: how closely one set of scores rises and falls with another, from -1 to 1. "
    "Unlike QWK, it does not notice scores that are all too high, too low or too close together.",
    "raw score": "The number that a model gives a response, before a rule turns it into a level of the "
    "scale.",
    "true score": "The mean score that a response would get from endlessly many raters.",
    "cut point": "The raw score at which a level starts.",
    "SD": "Standard deviation: the typical distance of a value from the mean.",
    "SMD": "Standardised mean difference: the machine's mean score minus the humans', in SDs of the human "
    "scores. Above 0 the machine is more generous.",
    "DSM": "Difference of standardised means: how much higher the machine places a subgroup than humans do, "
    "in SDs. A subgroup of unusually high or low ability has a DSM even under an unbiased machine.",
    "PRMSE": "Proportional reduction in mean squared error: the share of the variance in true scores that "
    "the machine predicts, so noisy raters do not lower it. 1 is perfect. Below 0, giving everyone the mean "
    "would come closer.",
    "degradation": "The machine's agreement with a rater, minus the agreement of two raters. Below 0, "
    "something is lost by using the machine in place of a rater.",
    "MAE": "Mean absolute error: the average distance between the machine's score and the human's.",
    "RMSE": "Root mean squared error: the typical distance between the machine's score and the human's, with "
    "large misses counting more.",
    "MSE": "Mean squared error: the average of the squared distance between two scores.",
    "R²": "The share of the variance in one figure that another accounts for. 1 is all of it.",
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
    "out of fold": "Scored by a fit that did not learn from the response, nor from others of its group.",
}

# Explained only as a whole heading, since in a sentence they may be ordinary words.
HEADINGS = {
    "System": "A way to score: a model together with a rule, or a set of scores made elsewhere.",
    "Model": "What learns from the rated responses, and gives each new one a raw score.",
    "Rule": "What turns a raw score into a level of the scale.",
    "Feature": "A measurement of a response, such as its speaking rate, from which a model predicts the "
    "score.",
    "Exact": "The share of responses to which both give the same level.",
    "Adjacent": "The share of responses on which the two scores are at most one level apart.",
    "Kappa": "Cohen's kappa: exact agreement beyond what chance would give. It treats every miss alike.",
    "Raw r": "The correlation of the human score with the model's raw score, before any rule.",
    "Partial r": "A feature's correlation with the human score, once every other feature is allowed for.",
    "Disattenuated r": "The machine's correlation with the human score, corrected for the raters' own noise.",
    "Odds ratio": "How many times greater the odds of a higher level become with one SD more of a feature.",
    "N": "The number of responses.",
    "Groups": "The number of independent sources of those responses, such as speakers.",
    "p": "How often chance alone would give a difference this large. Under 0.05 is commonly taken as real.",
}


class Glossary:
    """Marks the terms in one page's text, and remembers which it met."""

    def __init__(self, terms: Mapping[str, str], names: Mapping[str, str]) -> None:
        self._terms = {**TERMS, **terms}
        self._meanings = {**HEADINGS, **names, **self._terms}
        self._spellings = {term[:1].upper() + term[1:]: term for term in self._terms if len(term) > 1}
        self._spellings |= {term: term for term in self._terms}
        longest_first = "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w+'-])({longest_first})((?<=\w\w)s)?(?![\w+-])")
        self._ids: dict[str, str] = {}
        self._marked: dict[str, Markup] = {}

    def prose(self, text: str) -> Markup:
        """The text as HTML, with the first use of each term as a button that shows its meaning."""
        if text not in self._marked:
            pieces, end, seen = [], 0, set()
            for match in self._pattern.finditer(text):
                term = self._spellings[match[1]]
                if term not in seen:
                    seen.add(term)
                    pieces += [escape(text[end : match.start()]), self._button(match[0], term)]
                    end = match.end()
            self._marked[text] = Markup("").join([*pieces, text[end:]])
        return self._marked[text]

    def heading(self, text: str) -> Markup:
        return self._button(text, text) if text in self._meanings else self.prose(text)

    def used(self) -> list[tuple[str, str, str]]:
        """The id, the term and the meaning of each term met so far, alphabetically."""
        return [(self._ids[term], term, self._meanings[term]) for term in sorted(self._ids, key=str.casefold)]

    def _button(self, text: str, term: str) -> Markup:
        target = self._ids.setdefault(term, f"term-{len(self._ids)}")
        return Markup(f'<button class="term" popovertarget="{target}">{escape(text)}</button>')
