"""Evidence first: what the folder holds on a question, found before the model is called.

Named files are shown. Otherwise a search picks the tables and passages that share its rarest words.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import islice
from pathlib import PurePosixPath

from oxcart.answering import excerpts
from oxcart.answering.messages import no_file
from oxcart.answering.schemas import MOST_TABLES, schemas_of, with_like_ones_joined, worth_querying
from oxcart.builtin.presenting import show_passages
from oxcart.builtin.resources import Resources
from oxcart.core.errors import ToolError
from oxcart.core.guidance import Situation
from oxcart.core.messages import Evidence, Source
from oxcart.core.text import clip_to_tokens, count_of, is_chinese
from oxcart.files.file import File
from oxcart.files.mentions import named_files, without_names
from oxcart.files.passages import Passage
from oxcart.files.readers import is_data
from oxcart.files.written import backs_nothing
from oxcart.search.findings import Findings
from oxcart.search.ranking import CLOSE, RELATED, Hit, rarity, worth_of
from oxcart.search.terms import query_terms

_MOST_FILES = 4
_MOST_NAMES = 300
_MOST_NEARBY = 40
_WRITTEN = (".xlsx", ".csv", ".docx", ".md", ".png")
_HITS = 30
_SHORT = 4
"""A follow-up with fewer words than this may lean on the question before."""
_RIVAL = 0.6
"""A table or a passage is shown if it has this share of the best one's weight of words."""
_NEARLY = 0.8
"""Of the best likeness."""
_VERY_CLOSE = 0.6
_SEARCHED_SHARE, _SEARCHED_SHARE_IN_CHINESE = 0.42, 0.55
"""Of the budget. A file that is named gets all of it."""
_A_NUMBER = 0.3
"""What a number counts for in a table, which has so many."""
_LISTED_TOKENS = 60


@dataclass
class _Shown:
    """The parts of the evidence, in their order. Columns come first, since they are the same each time."""

    columns: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unbacked: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    alike: list[str] = field(default_factory=list)
    alone: list[str] = field(default_factory=list)
    unread: tuple[str, ...] = ()
    weights: dict[str, float] = field(default_factory=dict)
    passages: list[Passage] = field(default_factory=list)
    found: Findings = field(default_factory=lambda: Findings([]))
    singled_out: list[str] = field(default_factory=list)
    """Tables that a passage or the turn before names. They are not joined with their like."""

    def add_passages(self, passages: Sequence[Passage]) -> None:
        if passages:
            self.blocks.append(show_passages(passages))
            self.sources += [passage.source for passage in passages]
            self.passages += passages

    def add_notes(self, notes: Sequence[str]) -> None:
        self.blocks += [f"Note: {note}" for note in notes]
        self.notes += notes


class EvidenceFinder:
    def __init__(self, resources: Resources, *, can_query: bool) -> None:
        """Without a tool for SQL, a table's columns would be of no use, and its rows are shown instead."""
        self._resources = resources
        self._can_query = can_query

    def __call__(
        self, question: str, budget: int, earlier: Situation | None, in_view: str, changed: Sequence[str]
    ) -> Evidence:
        """`earlier` is the turn before, and `in_view` the evidence that the model can still see.

        Files that have `changed` since they were read are shown if the question finds nothing else.
        """
        workspace, shown = self._resources.workspace, _Shown()
        named = named_files(question, workspace)
        files = named.found[:_MOST_FILES]
        if len(named.found) > _MOST_FILES:
            shown.add_notes([f"Only the first {_MOST_FILES} of the named files are shown."])
        subject = without_names(question, [*(file.name for file in files), *named.missing])
        # A missing name may be that of a file to write. But no text of a near file may stand in for it.
        if is_searched := not files and all(name.lower().endswith(_WRITTEN) for name in named.missing):
            files = self._search(subject, earlier, budget, shown, in_view)
            files = files or self._files_called(() if shown.sources else changed[:_MOST_FILES])
            if any(_is_like_one_of(name, shown.passages) for name in named.missing):
                shown = _Shown(blocks=[_listed(shown.found.names)], found=shown.found)
        drafts = [file for file in files if workspace.is_by_model(file.name)]
        self._show_files(
            [file for file in files if file not in drafts], subject, budget, shown, joins=is_searched
        )
        for draft in drafts:
            self._show_draft(draft, subject, budget // len(files), shown)
        absent = [no_file(name, error, workspace, question) for name, error in named.missing.items()]
        columns = "\n".join(each for each in shown.columns if each not in in_view)
        return Evidence(
            text="\n".join(filter(None, [columns, *shown.blocks, *absent])),
            sources=tuple(shown.sources),
            named=tuple(file.name for file in named.found),
            missing=tuple(named.missing),
            notes=(*shown.notes, *absent),
            looked=True,
            unbacked=tuple(shown.unbacked),
            tables=tuple(shown.tables),
            columns=columns,
            names=tuple(dict.fromkeys(shown.names))[:_MOST_NAMES],
            values=tuple(shown.values),
            alike=tuple(shown.alike),
            alone=tuple(shown.alone),
            unread=tuple(note for note in shown.unread if not (earlier and note in earlier.evidence.unread)),
            weights=shown.weights,
            nearby=_nearby(shown.sources, shown.found),
        )

    def _is_table(self, name: str) -> bool:
        return self._can_query and is_data(name)

    def _show_files(
        self, files: Sequence[File], question: str, budget: int, shown: _Shown, *, joins: bool = False
    ) -> None:
        documents = [file for file in files if not self._is_table(file.name)]
        for file in documents:
            try:
                self._show_document(file, question, budget // len(documents), shown)
            except ToolError as error:
                shown.add_notes([str(error)])
        try:
            data = [file for file in files if file not in documents]
            tables = [table for file in data for table in self._resources.tables.within(file)]
            if joins:
                wording = " ".join([question, *shown.alone])
                tables = with_like_ones_joined(self._resources, tables, wording, shown.singled_out)
            within = worth_querying(self._resources, shown.passages) if self._can_query else []
            schemas = schemas_of(self._resources.catalog, [*tables, *within], question, budget)
        except ToolError as error:
            shown.add_notes([str(error)])
            return
        shown.columns.append(schemas.columns)
        shown.blocks += [*schemas.notes, schemas.text]
        shown.sources += schemas.sources
        shown.names += schemas.names
        shown.values += schemas.values
        shown.tables += dict.fromkeys(part.file.name for table in tables for part in table.parts or [table])
        shown.alike += dict.fromkeys(part.file.name for table in tables for part in table.parts)
        shown.alone = [
            table.file.name for table in tables if not table.parts and table.file.name in shown.alike
        ]

    def _show_draft(self, file: File, question: str, budget: int, shown: _Shown) -> None:
        own = _Shown()
        self._show_files([file], question, budget, own)
        shown.columns += own.columns
        shown.blocks += own.blocks
        shown.unbacked += filter(None, [*own.columns, *own.blocks])
        shown.tables += own.tables
        shown.sources += [replace(source, by_model=True) for source in own.sources]
        shown.notes += own.notes
        shown.add_notes([backs_nothing(file.name)])

    def _show_document(self, file: File, question: str, budget: int, shown: _Shown) -> None:
        document = self._resources.reader.read(file)
        passages, extent = excerpts.from_document(
            document, lambda: self._resources.hits_in(file, document.passages(), question), budget
        )
        shown.add_passages(passages or [Passage(file.name, "(The file is empty.)")])
        if extent == "start":
            shown.add_notes([f"Only the start of {file.name} is shown."])
        elif extent == "excerpts":
            shown.blocks.append("(Excerpts only.)")
        shown.add_notes(document.notes)

    def _search(
        self, question: str, earlier: Situation | None, budget: int, shown: _Shown, in_view: str
    ) -> list[File]:
        """Add the passages that a search finds, and return the tables to show."""
        own = set(query_terms(question))
        shown.found = found = self._survey(question)
        shown.add_notes([note for note in found.notes if note not in in_view])
        shown.unread = found.unread
        weights = {term: rarity(len(found.holders.get(term, ())), len(found.names)) for term in own}
        shown.weights = {term: round(weight, 2) for term, weight in weights.items()}

        nearest = max([0.0, *found.likeness.values(), *(hit.likeness for hit in found.hits)])

        def by_meaning(likeness: float) -> float:
            """It chooses between tables and text only where the words cannot."""
            counts = found.is_weak and likeness >= max(RELATED, _NEARLY * nearest)
            return sum(weights.values()) * worth_of(likeness) if counts else 0

        def weight_of(hit: Hit) -> float:
            return sum(weights[term] for term in hit.matched & own) + by_meaning(hit.likeness)

        tables = {
            name: sum(
                weights[term] * (_A_NUMBER if term.isdigit() else 1)
                for term in own
                if name in found.holders.get(term, ())
            )
            + by_meaning(found.likeness.get(name, 0))
            for name in found.names
            if self._is_table(name)
        }
        hits = [hit for hit in found.hits if hit.matched & own or hit.likeness >= RELATED]
        of_text = max([0.0, *map(weight_of, hits)])
        best = max([of_text, *tables.values()])
        chosen = self._tables_to_show(tables, best, found)
        hits = hits if of_text >= _RIVAL * best > 0 else []
        in_use = earlier.evidence.tables if earlier else ()
        if earlier and len(own) < _SHORT:
            # It may leave its subject unsaid, or change it. So what came before only settles ties.
            if any(tables.get(name, 0) >= of_text for name in in_use):
                hits = []
            elif hits or not chosen:
                wider = self._survey(f"{question} {earlier.question}")
                hits = _ranked_by_both(hits, wider.hits, own)
                found = replace(found, around={**wider.around, **found.around})
        if hits:
            is_weak = all(
                len(hit.matched & own) < min(2, len(own)) and hit.likeness < RELATED for hit in hits
            )
            if found.is_weak and _says_it_in_other_words(hits[0], question):
                shown.weights = {}  # so that no doubt is raised for the question's own
            share = _SEARCHED_SHARE_IN_CHINESE if is_chinese(question) else _SEARCHED_SHARE
            passages = excerpts.from_search(found, hits, int(budget * share / (2 if is_weak else 1)))
            shown.add_passages(passages)
            # A note may only say where the data is.
            pointed_at = named_files(show_passages(passages[-3:]), self._resources.workspace).found
            shown.singled_out += [file.name for file in pointed_at if self._is_table(file.name)][:1]
            chosen += shown.singled_out
        elif found.names and not (chosen or in_use):
            shown.blocks.append(f"No passage matches. {_listed(found.names)} {found.other_gaps}".strip())
        if earlier:
            before = earlier.evidence
            shown.singled_out += [name for name in before.tables if name not in before.alike]
            chosen += before.tables
            made = (
                each.files[0] for each in earlier.results if each.call.name == "extract_fields" and each.files
            )
            chosen[:0] = filter(self._is_table, made)
            shown.alone += before.alone
        return self._files_called(list(dict.fromkeys(chosen))[:MOST_TABLES])

    def _survey(self, query: str) -> Findings:
        return self._resources.index.survey(
            query, _HITS, lambda file: not self._is_table(file.name), MOST_TABLES
        )

    def _tables_to_show(self, weights: dict[str, float], best: float, found: Findings) -> list[str]:
        """Of files that are numbered alike, the best stands for all, so that they crowd out no other."""
        if len(weights) == len(found.names) <= MOST_TABLES:
            return sorted(weights)
        by_pattern: dict[str, list[str]] = {}
        for name in sorted(weights, key=lambda name: -weights[name]):
            by_pattern.setdefault(re.sub(r"\d+", "", name), []).append(name)
        fitting = [names for names in by_pattern.values() if weights[names[0]] >= _RIVAL * best > 0]
        return sorted(
            name for names in fitting[:_MOST_FILES] for name in (names if len(names) <= 2 else names[:1])
        )

    def _files_called(self, names: Sequence[str]) -> list[File]:
        files = []
        for name in names:
            with suppress(ToolError):  # it may have gone since the turn before
                files.append(self._resources.workspace.resolve(name))
        return files


def _ranked_by_both(hits: Sequence[Hit], wider: Sequence[Hit], own: set[str]) -> list[Hit]:
    """`wider` were found with the question before added. Those on its subject alone are a last resort."""
    merged = {hit.passage: hit for hit in hits}
    for hit in wider:
        if known := merged.get(hit.passage):
            merged[hit.passage] = replace(known, score=known.score + hit.score)
        elif hit.matched & own or (not hits and hit.likeness >= RELATED):
            merged[hit.passage] = replace(hit, score=hit.score + (hits[-1].score if hits else 0))
    # Of passages with the same of the question's own words, those far from the earlier subject go.
    leaders: dict[frozenset[str], float] = {}
    for hit in wider:
        words = frozenset(hit.matched & own)
        if words and hit.score < excerpts.CLOSE_TO_BEST * leaders.setdefault(words, hit.score):
            del merged[hit.passage]
    return sorted(merged.values(), key=lambda hit: -hit.score)


def _is_like_one_of(name: str, passages: Sequence[Passage]) -> bool:
    if is_data(name):
        return False
    own = PurePosixPath(name.lower()).stem
    stems = {PurePosixPath(each.path.lower()).stem for each in passages}
    return any(each in own for each in stems) or bool(get_close_matches(own, stems, 1, 0.7))


def _nearby(sources: Sequence[Source], found: Findings) -> tuple[str, ...]:
    paths = [*(each.path for each in sources), *(hit.passage.path for hit in found.hits)]
    folders, every = {name.rpartition("/")[0] for name in paths[:_MOST_FILES]}, found.names
    beside = (name for name in every if name.rpartition("/")[0] in folders or len(every) <= _MOST_NEARBY)
    return tuple(dict.fromkeys([*paths, *islice(beside, _MOST_NEARBY)]))[:_MOST_NEARBY]


def _says_it_in_other_words(hit: Hit, question: str) -> bool:
    """In one language, texts that share only their field are already close."""
    return hit.likeness >= (_VERY_CLOSE if is_chinese(question) == is_chinese(hit.passage.text) else CLOSE)


def _listed(names: Sequence[str]) -> str:
    whole = ", ".join(names[:_LISTED_TOKENS])
    start = clip_to_tokens(whole, _LISTED_TOKENS)
    is_cut = len(start) < len(whole) or len(names) > _LISTED_TOKENS
    listed = f"{start.rpartition(', ')[0]}, …" if is_cut else whole
    return f"The folder has {count_of(len(names), 'file')}: {listed}"
