"""The page and files of a whole test: a grid of its cells, each a click from its own report."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from rich.console import Console

from scoremodels.analysis.traits import BLUR
from scoremodels.analysis.whole_test import WholeTestAnalysis, cell_name
from scoremodels.data.cells import CellKey
from scoremodels.errors import counted
from scoremodels.files import write_csv
from scoremodels.report import meanings, overview
from scoremodels.report.answers import not_checked
from scoremodels.report.cells import Cell, Sheet, decimal, interval, sheet_of, verdict_mark
from scoremodels.report.charts import Axis, Estimate, Forest
from scoremodels.report.folder import write_result
from scoremodels.report.markup import summary_markdown
from scoremodels.report.parts import Card, Command, Link, Page, Part, Picture, Section, Table, Text
from scoremodels.report.rates import rates_link, rates_section
from scoremodels.report.render import write_page
from scoremodels.report.result_charts import qwk_limit
from scoremodels.report.terminal import print_answers, print_paragraphs, print_sheet

_GRID, _SYSTEMS, _TRAITS = "Every cell", "Systems across the cells", "Traits"
# By the kind of verdict: its question, and the section that has the evidence.
_QUESTIONS = {
    "recommendation": ("Which system should we use for the whole test?", _SYSTEMS),
    "agreement": ("Does it agree with humans?", _GRID),
    "limits": ("Does it meet the acceptance limits?", _GRID),
    "fairness": ("Is it fair?", _GRID),
    "traits": ("Does it tell the traits apart?", _TRAITS),
}
_HEADINGS = {
    "n_test": "Test rows",
    "verdict": "Limits",
    "missed": "Limits missed",
    "leader": "The cell's leader",
    "leader_qwk": "Its QWK",
    "lowest_qwk": "In its worst cell",
    "cells_behind": "Cells where behind",
    "trait_a": "Trait",
    "trait_b": "With",
    "human_r": "Humans' r",
    "machine_r": "Machine's r",
    "excess_r": "Excess",
    "profile_r": "Profile r",
}
_TERMS = {"cell": "One trait on one prompt, or on all of them together. Each is a study of its own."}
_MOST_PRINTED = 12
_MOST_WARNINGS = 12


def cell_folders(test: WholeTestAnalysis) -> dict[CellKey, str]:
    """Numbered, so that no two collide, whatever their names and the file system."""
    names = (re.sub(r"[^a-z0-9]+", "-", cell_name(test.labels(key), " ").lower())[:40] for key in test.cells)
    return {
        key: f"cells/{place}-{name}".rstrip("-")
        for place, (key, name) in enumerate(zip(test.cells, names, strict=True), 1)
    }


def write_whole_test(test: WholeTestAnalysis, folder: Path) -> None:
    for key, name in cell_folders(test).items():
        (folder / name).mkdir(parents=True)
        write_result(
            test.cells[key], folder / name, brief=True, back=Link("The whole test", "../../report.html")
        )
    page = _page(test)
    write_page(page, folder)
    (folder / "summary.md").write_text(summary_markdown(page), "utf-8")
    for name in ("metrics", "comparisons", "fits", "hybrid"):
        if len(frame := test.stacked(name)) or name != "hybrid":
            write_csv(frame, folder / f"{name}.csv")
    _join_predictions(test, folder)


def print_whole_test(test: WholeTestAnalysis) -> None:
    console = Console(highlight=False)
    print_sheet(
        "Each model under its best rule, averaged over the cells", _systems(test, best_only=True), console
    )
    columns = ["trait", "prompt", "scale", "qwk", "verdict"]
    cells = sheet_of(test.tables["cells"], columns, 5 * _MOST_PRINTED, _HEADINGS)
    print_sheet(f"{test.recommended.name} in each cell", cells, console)
    print_paragraphs(test.findings, _warnings(test), test.first.dataset.simulated, console)
    print_answers(_cards(test), console)


def cells_chart(test: WholeTestAnalysis) -> Forest:
    rows = test.tables["cells"].to_dict("records")
    estimates = [Estimate(cell_name(row), row["qwk"], row["qwk_low"], row["qwk_high"]) for row in rows]
    return Forest(estimates, Axis(f"QWK of {test.recommended.name}"), [qwk_limit(test.first)])


def _page(test: WholeTestAnalysis) -> Page:
    dataset, name = test.first.dataset, test.recommended.name
    links = {"Recommendation": rates_link("recommendation")}
    links["Traits"] = rates_link("traits") if "traits" in test.tables else None
    findings = {topic: Text(text, link=links.get(topic)) for topic, text in test.findings}

    def said(*topics: str) -> list[Part]:
        return [findings[topic] for topic in topics if topic in findings]

    ranked = test.tables["leaderboard"]
    every_system = _systems(test, best_only=False)
    sections = [
        Section(
            _GRID,
            [*said("Agreement", "Limits", "Human raters", "Fairness"), *_grid(test), _cells(test)],
            f"How {name} does in each cell. A cell opens its own report, which may recommend another system.",
        ),
        Section(
            _SYSTEMS,
            [
                *said("Recommendation"),
                Table(
                    "leaderboard",
                    "Mean QWK over the cells",
                    every_system,
                    _SYSTEMS_CAPTION,
                    ranked,
                    key=overview.key_of(every_system),
                ),
                *meanings.models_and_rules(test.first),
            ],
            "One model and rule for the whole test, fitted anew in each cell.",
        ),
    ]
    if "traits" in test.tables:
        traits = test.tables["traits"]
        table = Table(
            "traits", "Each pair of traits", sheet_of(traits, headings=_HEADINGS), _TRAITS_CAPTION, traits
        )
        sections.append(
            Section(_TRAITS, [*said("Traits"), table], f"The scores of {name} beside the humans'.")
        )
    # The other verdicts gather those of the cells, whose own reports have their rates.
    rates = rates_section({"recommendation", *({"traits"} & test.tables.keys())})
    sections += [rates] if rates.parts else []
    traits_counted = counted(len({key.trait for key in test.cells}), "trait")
    prompts = {key.prompt for key in test.cells} - {None}
    return Page(
        f"A whole test: {dataset.source}",
        traits_counted + (f" on {counted(len(prompts), 'prompt')}, each fitted alone." if prompts else "."),
        _cards(test),
        sections,
        _warnings(test),
        [overview.SIMULATED] if dataset.simulated else [],
        terms=_TERMS,
        names=meanings.names_in(test.first),
    )


_SYSTEMS_CAPTION = (
    "Every cell counts alike. Brackets are 95% intervals, from resamples that all the cells share. A system "
    "that failed in any cell is not listed."
)
_TRAITS_CAPTION = (
    "Humans' r and Machine's r are how closely the two traits' scores go together, within prompts. Excess is "
    f"their difference; surely over {BLUR} on average, the traits count as blurred. Raters' errors lower the "
    "humans' figure. Profile r is how well the machine follows the humans' difference between the two."
)


def _cards(test: WholeTestAnalysis) -> list[Card]:
    cards = []
    for verdict in test.verdicts:
        question, section = _QUESTIONS[verdict.kind]
        is_neutral = verdict.kind == "agreement" or verdict.headline == f"Use {test.recommended.name}"
        cards.append(
            Card(
                question, verdict.headline, verdict.answer, "neutral" if is_neutral else verdict.tone, section
            )
        )
    if all(verdict.kind != "fairness" for verdict in test.verdicts):
        cards.append(not_checked("fairness"))
    parts: list[Part] = [meanings.steps_of(test.first, test.recommended)]
    if test.refit_command:
        parts.append(Command("To fit it in every cell, and save them as one file", test.refit_command))
    return [cards[0]._replace(parts=parts), *cards[1:]]


def _warnings(test: WholeTestAnalysis) -> list[str]:
    shown, rest = test.warnings[:_MOST_WARNINGS], len(test.warnings) - _MOST_WARNINGS
    return [*shown, f"The cells' reports have {rest:,} more."] if rest > 0 else shown


def _grid(test: WholeTestAnalysis) -> list[Part]:
    """Prompts by traits. With one row or one column of them, a figure says more."""
    traits, prompts = (list(dict.fromkeys(part)) for part in zip(*test.cells, strict=True))
    if min(len(traits), len(prompts)) == 1:
        return [Picture("cells", "QWK in each cell", cells_chart(test), "Lines are 95% intervals.")]
    links, shown = cell_folders(test), {}
    for key, row in zip(test.cells, test.tables["cells"].itertuples(), strict=True):
        mark, ends = verdict_mark(row.verdict), interval(row.qwk_low, row.qwk_high)
        shown[key] = Cell(decimal(row.qwk), ends, mark, f"{links[key]}/report.html")
    rows = [
        [Cell(prompt), *(shown.get(CellKey(trait, prompt), Cell("left out")) for trait in traits)]
        for prompt in prompts
    ]
    sheet = Sheet(["Prompt", *traits], [False, *[True] * len(traits)], rows)
    key_lines = [
        ("met", "meets every limit"),
        ("missed", "misses a limit"),
        ("too close to tell", "cannot tell"),
    ]
    return [
        Table(
            "grid",
            "QWK and limits, by prompt and trait",
            sheet,
            "Select a figure to open that cell's report.",
            key=key_lines,
        )
    ]


def _cells(test: WholeTestAnalysis) -> Table:
    table = test.tables["cells"]
    named = table.assign(cell=[cell_name(row) for row in table.to_dict("records")])
    # A phone shows only the first three.
    columns = ["cell", "qwk", "verdict", "missed", "scale", "size", "n_test", "leader", "leader_qwk"]
    sheet = sheet_of(named, columns, len(named), _HEADINGS | {"cell": "Cell"})
    for row, folder in zip(sheet.rows, cell_folders(test).values(), strict=True):
        row[0] = row[0]._replace(link=f"{folder}/report.html")
    return Table(
        "cells",
        f"{test.recommended.name} in each cell",
        sheet,
        "Select a cell to open its own report.",
        table,
    )


def _systems(test: WholeTestAnalysis, best_only: bool) -> Sheet:
    table = test.tables["leaderboard"]
    if best_only:
        table = table.assign(standing=table["standing"].mask(table["recommended"], "recommended"))
        table = table[~table["model"].duplicated() | table["recommended"]]
        return sheet_of(table, ["system", "qwk", "lowest_qwk", "standing"], _MOST_PRINTED, _HEADINGS)
    columns = ["system", "qwk", "standing", "regret_high", "lowest_qwk", "cells_behind"]
    sheet = sheet_of(table, columns, headings=_HEADINGS)
    for row, is_recommended in zip(sheet.rows, table["recommended"], strict=False):
        row[0] = row[0]._replace(mark="recommended" if is_recommended else "")
    return sheet


def _join_predictions(test: WholeTestAnalysis, folder: Path) -> None:
    """A cell at a time. Where any scale has labels, all the levels are written as text."""
    as_text = any(cell.dataset.scale.labels for cell in test.cells.values())
    writer = None
    for key, name in cell_folders(test).items():
        table = pq.read_table(folder / name / "predictions.parquet")
        for level in ("human", "score") if as_text else ():
            table = table.set_column(table.column_names.index(level), level, table[level].cast(pa.string()))
        for column, label in reversed(test.labels(key).items()):
            table = table.add_column(0, column, pa.repeat(label, len(table)))
        writer = writer or pq.ParquetWriter(folder / "predictions.parquet", table.schema, compression="zstd")
        writer.write_table(table)
    if writer:
        writer.close()
