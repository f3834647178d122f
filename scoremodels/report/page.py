"""The page of a bake-off or an evaluation."""

from collections.abc import Iterator, Sequence

from scoremodels.analysis.analyse import Analysis
from scoremodels.report import contents, crossed, meanings, overview
from scoremodels.report.answers import answer_cards
from scoremodels.report.cells import Cell, Sheet, sheet_of
from scoremodels.report.charts import Matrix
from scoremodels.report.contents import Chapter, Entry, Figure, Findings, Listing
from scoremodels.report.listings import Listings, filled, metric_columns
from scoremodels.report.lookup import shown_model, system_anchors
from scoremodels.report.parts import Facts, Fold, Link, Page, Part, Picture, Section, Table, Text
from scoremodels.report.rates import rates_link, rates_section
from scoremodels.report.render import templates
from scoremodels.report.result_charts import chart_names, chart_of
from scoremodels.report.table_html import table_html
from scoremodels.store.record import versions

_STANDINGS = {"leader": "highest QWK", "tied": "may be the best", "behind": "behind"}


def result_page(result: Analysis, exports: bool = True, back: Link | None = None) -> Page:
    """Without `exports`, the page links to no Markdown, LaTeX or figure file."""
    builder = _Builder(result)
    sections = [builder.section(chapter) for chapter in contents.CHAPTERS]
    sections += [builder.systems(), rates_section(builder.kinds)]
    sections = [section for section in sections if section.parts]
    sections.append(_record(result, builder.shown, exports))
    titles = {section.title for section in sections}
    return Page(
        overview.title(result),
        f"Scale {result.dataset.scale}. {result.options.design}",
        [card if card.section in titles else card._replace(section="") for card in answer_cards(result)],
        sections,
        result.warnings,
        flags=[overview.SIMULATED] if result.dataset.simulated else [],
        back=back,
        names=meanings.names_in(result),
    )


def notebook_html(result: Analysis) -> str:
    """The answers, the leaderboard and the findings, without styles that would leak into a notebook."""
    heading, sheet = overview.ranking(result)
    return (
        templates()
        .get_template("notebook.html")
        .render(result=result, cards=answer_cards(result), heading=heading, table=table_html(sheet))
    )


class _Builder:
    def __init__(self, result: Analysis) -> None:
        self.result, self.listings, self.charts = result, Listings(result), chart_names(result)
        self.shown: set[str] = set()  # the result's tables that the page has shown so far
        self.kinds = {str(verdict.kind) for verdict in result.verdicts}  # of the sentences so far

    def section(self, chapter: Chapter) -> Section:
        parts = [part for entry in chapter.entries for part in self._shown(entry)]
        if chapter is contents.CHOICE:
            parts += meanings.models_and_rules(self.result)
        if chapter is contents.AGREEMENT:
            # The finding, where there is one, is the verdict and what follows from it.
            said = [text for topic, text in self.result.findings if topic == "Agreement"] or [
                verdict.answer for verdict in self.result.verdicts if verdict.kind == "agreement"
            ]
            parts = [*(Text(answer, link=rates_link("agreement")) for answer in said), *parts]
        return Section(chapter.title, parts, self._worded(chapter.about))

    def systems(self) -> Section:
        """A panel for each system, with its own rows of the tables that the other sections show for one."""
        board, anchors = self.result.tables["leaderboard"], system_anchors(self.result)
        measures = filled(sheet_of(board, metric_columns(self.result), len(board)))
        entries = [entry for chapter in contents.CHAPTERS for entry in chapter.entries]
        listings = {entry.name: entry for entry in entries if isinstance(entry, Listing)}
        panels = []
        for place, row in enumerate(board.itertuples() if anchors else ()):
            name, agreement = row.system, crossed.transposed(measures, "Measure", place)
            parts: list[Part] = [
                Table("systems", f"Agreement of {name}", agreement, csv="tables/leaderboard.csv")
            ]
            lacking = []
            for listing in (listings[shown] for shown in contents.IN_PANELS):
                sheets = self.listings.each(listing)
                if name in sheets:
                    parts.append(
                        self._table(listing, sheets[name], system=name)._replace(name="systems", caption="")
                    )
                elif sheets and name not in self.listings.systems_in(listing):
                    lacking.append(listing.table)
            if lacking:
                parts.append(Text(_not_worked_out(lacking)))
            standing = _STANDINGS.get(row.standing, row.standing)
            note = f"QWK {measures.rows[place][0].text}, {standing}"
            if name == self.result.recommended.name:
                note += ", recommended"
            panels.append(Fold(name, parts, note, anchors[name]))
        return Section("Systems", panels, "Open any system to see its own figures. The highest QWK is first.")

    def _shown(self, entry: Entry) -> Iterator[Part]:
        match entry:
            case Findings():
                yield from self._findings(entry)
            case Figure() if entry.name in self.charts:
                yield self._picture(entry)
            case Listing(per="model") if entry.table in self.result.tables:
                yield from self._by_model(entry)
            case Listing(per="system"):
                if sheet := self.listings.each(entry).get(self.result.recommended.name):
                    yield self._table(entry, sheet)
            case Listing(per="") if sheet := self.listings.whole(entry):
                yield self._table(entry, sheet)

    def _findings(self, entry: Findings) -> list[Text]:
        texts = [Text(text) for topic, text in self.result.findings if topic in entry.topics]
        if texts:
            self.kinds.add(entry.kind)
            texts[-1] = texts[-1]._replace(link=rates_link(entry.kind))
        return texts

    def _picture(self, figure: Figure) -> Picture:
        is_of_one_model = figure.name in ("coefficients", "importance")
        model = shown_model(self.result, figure.name) if is_of_one_model else self.result.recommended.scorer
        chart = chart_of(self.result, figure.name)
        assert not isinstance(chart, Matrix)
        return Picture(
            figure.name,
            self._worded(figure.title, model=model),
            chart,
            self._worded(figure.caption, model=model) + self._of_another(model),
            f"figures/{figure.name}.svg",
        )

    def _by_model(self, listing: Listing) -> Iterator[Part]:
        sheets, first = self.listings.each(listing), shown_model(self.result, listing.table)
        table = self._table(listing, sheets[first], model=first)
        yield table._replace(caption=table.caption + self._of_another(first))
        others = [
            self._table(listing, sheet, model=model)._replace(name="other_models", caption="")
            for model, sheet in sheets.items()
            if model != first
        ]
        if others:
            note = ", ".join(model for model in sheets if model != first)
            yield Fold(self._worded(listing.title, model="the other models"), others, note)

    def _of_another(self, model: str) -> str:
        recommended = self.result.recommended.scorer
        if model == recommended:
            return ""
        return f" This is of {model}, since the recommended model, {recommended}, has none."

    def _table(self, listing: Listing, sheet: Sheet, **names: str) -> Table:
        self.shown.add(listing.table)
        notes = self.result.notes
        caption = [listing.caption, notes.get(listing.table, "")]
        if listing.name == "leaderboard":
            caption.append(notes.get("leaderboard_rounded", ""))
        return Table(
            listing.name,
            self._worded(listing.title, **names),
            sheet,
            " ".join(filter(None, caption)),
            csv=f"tables/{listing.table}.csv",
            key=overview.key_of(sheet),
            in_view=listing.in_view,
        )

    def _worded(self, text: str, **names: str) -> str:
        key = self.result.recommended
        return text.format(
            **{"system": key.name, "model": key.scorer, "leader": self.result.leader.name} | names
        )


def _not_worked_out(tables: Sequence[str]) -> str:
    return (
        f"Not worked out for this system: {', '.join(dict.fromkeys(tables))}. In a large study, only each "
        "model's best rule has them. Run the study with this model and rule alone to see them."
    )


def _record(result: Analysis, shown: set[str], exports: bool) -> Section:
    rows = []
    for name in overview.tables_elsewhere(result, shown):
        csv = f"tables/{name}.csv" if name in result.tables else f"{name}.csv"
        row = [Cell(contents.ELSEWHERE.get(name, name)), Cell("CSV", link=csv)]
        if exports and name not in contents.POINTS_TO_PLOT:
            row += [Cell("Markdown", link=f"tables/{name}.md"), Cell("LaTeX", link=f"tables/{name}.tex")]
        rows.append(row + [Cell("")] * (4 - len(row)))
    if exports:
        rows.append(
            [
                Cell("The confusion matrix as a figure"),
                Cell("SVG", link="figures/confusion.svg"),
                Cell(""),
                Cell(""),
            ]
        )
    files = filled(Sheet(["What", "In full", "To read", "To typeset"], [False] * 4, rows))
    facts = [("Data", note) for note in result.dataset.notes]
    facts += [("Features", f"From {result.dataset.backend}.")] if result.dataset.backend else []
    facts += [
        ("Seed", str(result.options.seed)),
        ("Made with", ", ".join(f"{name} {version}" for name, version in versions().items())),
    ]
    further = Table("", "Further files", files, "These lie beside this page.")
    return Section("Record", [further, Facts("This run", facts)])
