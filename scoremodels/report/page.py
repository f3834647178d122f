"""report.html: one file, with no script and nothing to fetch."""

from base64 import b64encode
from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.limits import WORST_FIRST
from scoremodels.report import crossed, overview
from scoremodels.report.cells import Sheet, sheet_of
from scoremodels.report.contents import LEADERBOARD, LEARNING_CURVES, SECTIONS, Listing, Picture, Section
from scoremodels.store.record import versions

# Rows in view. The rest of a longer table is folded away.
_IN_VIEW = 12
_MAX_CROSSED_LEVELS = 25
_FOLDED = {"leaderboard", "differences", "detection", "collinear_pairs", "fit_warnings"}


class Shown(NamedTuple):
    """A listing, ready for the template."""

    title: str
    caption: str
    in_view: Sheet | None
    folded: list[tuple[str, Sheet]]


def page_html(result: Analysis, figures: Mapping[str, str]) -> str:
    first = LEARNING_CURVES if LEARNING_CURVES.name in figures else LEADERBOARD
    findings = dict(result.findings)
    drawn = {name: b64encode(svg.encode()).decode() for name, svg in figures.items()}
    sections = [(section, _blocks(result, section, set(figures) - {first.name})) for section in SECTIONS]
    return _render(
        "report.html",
        result,
        findings=findings,
        first=first,
        figures=drawn,
        limits=_leaders_limits(result),
        sections=[(section, blocks) for section, blocks in sections if blocks or section.finding in findings],
        versions=versions(),
    )


def notebook_html(result: Analysis) -> str:
    """The leaderboard and the findings, without styles that would leak into a notebook."""
    return _render("notebook.html", result)


def _leaders_limits(result: Analysis) -> Sheet:
    """Of the subgroups, only the one with the worst verdict, and among those the furthest from zero."""
    own = result.tables["limits"][result.tables["limits"]["system"] == result.leader.name]
    parts = own[own["subgroup"] != ""].sort_values("value", key=abs, ascending=False, kind="stable")
    worst = parts.sort_values("verdict", key=lambda said: said.map(WORST_FIRST.index), kind="stable").head(1)
    shown = pd.concat([own[own["subgroup"] == ""], worst.assign(limit=worst["limit"] + ", worst subgroup")])
    return sheet_of(shown, ["limit", "value!", "verdict"])


def _render(template: str, result: Analysis, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("scoremodels.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["bars"] = _bars
    if crossed.has_several_rules(result):
        heading = f"QWK by model and rule, at {result.leader.size:,} training rows"
        board = crossed.model_by_rule(result)
    else:
        heading, board = overview.ranking(result)
    shared = {
        "title": overview.title(result),
        "simulated": overview.SIMULATED,
        "heading": heading,
        "board": board,
    }
    return environment.get_template(template).render(result=result, **shared, **values)


def _blocks(result: Analysis, section: Section, figures: set[str]) -> list[list[Picture] | Shown]:
    """The parts that have data. Neighbouring pictures share a row."""
    blocks: list[list[Picture] | Shown] = []
    for _, parts in groupby(section.parts, type):
        run = list(parts)
        if pictures := [part for part in run if isinstance(part, Picture) and part.name in figures]:
            blocks.append(pictures)
        blocks += [shown for part in run if isinstance(part, Listing) and (shown := _shown(result, part))]
    return blocks


def _shown(result: Analysis, listing: Listing) -> Shown | None:
    table = result.tables.get("leaderboard" if listing.name == "differences" else listing.name)
    if table is None or (listing.name == "differences" and len(table) == 1):
        return None
    if listing.name == "differences":
        table = table.iloc[1:]
    caption = f"{listing.caption} {result.notes.get(listing.name, '')}".strip()
    if listing.name == "leaderboard":
        caption = f"{caption} {result.notes.get('leaderboard_rounded', '')}"
    if listing.name == "confusion" and len(result.levels) > _MAX_CROSSED_LEVELS:
        return None
    if listing.per:
        each = [
            (str(name), _sheet(result, listing, _filled(part.drop(columns=listing.per))))
            for name, part in table.groupby(listing.per, sort=False)
        ]
        if listing.name == "confusion":  # the leader's is a figure
            return Shown(listing.title, caption, None, each) if len(each) > 1 else None
        return Shown(f"{listing.title}: {each[0][0]}", caption, each[0][1], each[1:])
    sheet = _sheet(result, listing, table)
    if listing.name in _FOLDED and len(sheet.rows) > _IN_VIEW + 3:
        rest = sheet._replace(rows=sheet.rows[_IN_VIEW:])
        folded = [(f"{len(rest.rows) + rest.omitted:,} more rows", rest)]
        return Shown(listing.title, caption, sheet._replace(rows=sheet.rows[:_IN_VIEW], omitted=0), folded)
    return Shown(listing.title, caption, sheet, [])


def _filled(table: pd.DataFrame) -> pd.DataFrame:
    """Only a logit has odds ratios."""
    odds = table.filter(like="odds_ratio")
    return table.drop(columns=odds.columns) if odds.isna().all(axis=None) else table


def _sheet(result: Analysis, listing: Listing, table: pd.DataFrame) -> Sheet:
    match listing.name:
        case "limits":
            return crossed.system_by_limit(table)
        case "plateaus":
            return crossed.system_by_size(result)
        case "cut_points" if len(result.levels) <= _MAX_CROSSED_LEVELS:
            return crossed.system_by_level(table)
        case "confusion":
            return crossed.human_by_machine(table, result.levels)
        case "leaderboard":
            return sheet_of(table, ["system", *overview.agreement_columns(result)])
    return sheet_of(table, listing.columns.split() or None)


def _bars(counts: str) -> str:
    """A histogram's counts as an SVG path, 16 units high. A bin that is not empty is always seen."""
    heights = [int(count) for count in counts.split() if count.isdigit()]
    return "".join(
        f"M{4 * place} 16v-{max(1, 16 * height / max(heights)):.1f}h3.4V16z"
        for place, height in enumerate(heights)
        if height
    )
