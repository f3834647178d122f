"""The questions that a result answers, each in a few plain words."""

from typing import NamedTuple

from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.systems import GIVEN
from scoremodels.errors import option
from scoremodels.report import contents, meanings
from scoremodels.report.parts import Card, Command, Part


class _Question(NamedTuple):
    words: str
    chapter: contents.Chapter
    needs: str = ""  # what the data lack when it has no verdict; without this, it is then not asked
    option: str = ""  # that gives it


_SECOND_RATING = "a second rating of some responses"
# By the kind of verdict, in the order asked.
_QUESTIONS = {
    "recommendation": _Question("Which system should we use?", contents.CHOICE),
    "agreement": _Question("Does {system} agree with humans?", contents.AGREEMENT),
    "rater": _Question("Is it as good as a human rater?", contents.RATERS, _SECOND_RATING, "raters"),
    "limits": _Question("Does it meet the acceptance limits?", contents.LIMITS),
    "fairness": _Question("Is it fair?", contents.FAIRNESS, "each response's subgroups", "subgroups"),
    "prompts": _Question("Does it hold on every prompt?", contents.PROMPTS),
    "training size": _Question("Would more rated responses help?", contents.TRAINING_SIZE),
    "hybrid": _Question("How much should humans still score?", contents.HYBRID, _SECOND_RATING, "raters"),
    "detection": _Question("Does it catch the weak responses?", contents.DETECTION),
}


def answer_cards(result: Analysis) -> list[Card]:
    """A question that matters and that the data cannot raise is shown as unanswered, never left out."""
    name = result.recommended.name
    verdicts = {str(verdict.kind): verdict for verdict in result.verdicts if verdict.system == name}
    cards = []
    for kind, question in _QUESTIONS.items():
        words = question.words.format(system=name)
        if verdict := verdicts.get(kind):
            cards.append(Card(words, verdict.headline, verdict.answer, verdict.tone, question.chapter.title))
        elif question.needs == _SECOND_RATING and "rater" in verdicts:
            why = f"The ratings cannot support an answer. {verdicts['rater'].answer}"
            cards.append(Card(words, "Not checked", why, section=contents.RATERS.title))
        elif question.needs and result.verdicts:
            cards.append(not_checked(kind))
    if not cards:  # a folder from before there were verdicts
        cards = [Card("Which system leads?", result.leader.name, dict(result.findings).get("Leader", ""))]
    main = cards[0]._replace(parts=_what_it_is(result))
    # "Use this" is advice, and stands whether or not another system might be as good.
    return [main._replace(tone="neutral") if main.answer == f"Use {name}" else main, *cards[1:]]


def not_checked(kind: str) -> Card:
    question = _QUESTIONS[kind]
    return Card(question.words, "Not checked", f"This needs {question.needs} ({option(question.option)}).")


def _what_it_is(result: Analysis) -> list[Part]:
    key, parts = result.recommended, list[Part]()
    if key.rule != GIVEN:
        parts.append(meanings.steps_of(result, key))
    if result.options.refit_command:
        parts.append(Command("To fit it and save it", result.options.refit_command))
    return parts
