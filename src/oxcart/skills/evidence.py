"""Evidence first: what the folder holds on a question, found before the model is called.

A question that names files gets their matching passages, or their tables' columns. One that names none gets
the passages that a search finds, if any are close enough. Many questions then take one model call.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import PurePosixPath

from oxcart.core.errors import ToolError
from oxcart.core.figures import numbers_in
from oxcart.core.guidance import Example, Situation
from oxcart.core.messages import Evidence, Source
from oxcart.core.profile import Profile
from oxcart.core.text import clip_to_tokens, count_of, estimate_tokens
from oxcart.files.file import File
from oxcart.files.listing import UNEXPECTED
from oxcart.files.mentions import named_files, without_names
from oxcart.files.passages import Passage
from oxcart.files.tables.suffixes import TABLE_SUFFIXES
from oxcart.files.written import backs_nothing
from oxcart.search.ranking import close_to_best, rank
from oxcart.search.terms import query_terms
from oxcart.skills import cues, not_found
from oxcart.skills.focus import focused
from oxcart.skills.follow_ups import FollowUps, Lookup
from oxcart.skills.presenting import show_passages, show_shape, source_of
from oxcart.skills.resources import Resources

_MOST_FILES = 4
_CLOSE_TO_BEST = 0.6
_LEAST_COVERAGE = 0.25
_ABOUT_FILES = frozenset(query_terms("file note document folder record") + "文件 笔记 文档 资料".split())

EXAMPLES = (
    Example(
        evidence=(
            "[club/rules.txt]\nGuests pay 9 pounds a visit.\n"
            "Lockers cost 42 pounds a year. The gate code is GX-5172."
        ),
        question="What do I type in to open the gate?",
        answer="The gate code is GX-5172.",
    ),
    Example(
        evidence="[物业.md]\n车位每月 260 元，储物间每月 85 元。",
        question="储物间每月多少钱？",
        answer="每月 85 元。",
    ),
)


@dataclass
class _Findings:
    blocks: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    focus_on: str | None = None
    nothing_found: str = ""
    unbacked: list[str] = field(default_factory=list)

    def add_passages(self, passages: Sequence[Passage]) -> None:
        passages = focused(passages, self.focus_on) if self.focus_on else passages
        if passages:
            self.blocks.append(show_passages(passages))
            self.sources += [passage.source for passage in passages]

    def add_notes(self, notes: Sequence[str]) -> None:
        self.blocks += [f"Note: {note}" for note in notes]
        self.notes += notes


class EvidenceFinder:
    def __init__(self, resources: Resources, *, can_query: bool) -> None:
        """Without a tool for SQL, a table's columns would be of no use, and its rows are shown instead."""
        self._resources = resources
        self._table_suffixes = TABLE_SUFFIXES if can_query else ()
        self._follow_ups = FollowUps(resources, self._table_suffixes)

    def __call__(self, question: str, profile: Profile, earlier: Situation | None = None) -> Evidence:
        lookup = self._follow_ups.lookup_for(question, earlier) if earlier else Lookup(question)
        evidence = self._look_up(lookup, profile)
        if lookup.must_match and not evidence.sources:  # it is about something new after all
            return self._look_up(Lookup(question), profile)
        return replace(evidence, whole_question="" if lookup.text == question else lookup.text)

    def _look_up(self, lookup: Lookup, profile: Profile) -> Evidence:
        question, budget = lookup.text, profile.evidence_tokens
        named = named_files(question, self._resources.workspace)
        subject = lookup.focus or without_names(question, [file.name for file in named.found])
        wants_one_thing = profile.guided and profile.uses("focus") and not cues.EVERYTHING.search(subject)
        findings = _Findings(focus_on=subject if wants_one_thing else None)
        if cues.LISTING.search(subject) and not named.found:
            findings.blocks.append(self._listing(budget))
        named.found += [file for file in lookup.files if file not in named.found]
        files = named.found if named.found or named.missing else self._search(lookup, budget, findings)
        if len(files) > _MOST_FILES:
            findings.add_notes([f"Only the first {_MOST_FILES} of the named files are shown."])
        workspace, files = self._resources.workspace, files[:_MOST_FILES]
        drafts = [file for file in files if workspace.is_by_model(file.name)]
        self._show_files([file for file in files if file not in drafts], question, budget, findings)
        for draft in drafts:
            shown = _Findings(focus_on=findings.focus_on)
            self._show_files([draft], question, budget // len(files), shown)
            findings.blocks += shown.blocks
            findings.unbacked += shown.blocks
            findings.sources += [replace(source, by_model=True) for source in shown.sources]
            findings.notes += shown.notes
            findings.add_notes([backs_nothing(draft.name)])
        absent = [
            not_found.no_file(name, error, workspace, question) for name, error in named.missing.items()
        ]
        if findings.nothing_found:
            absent.append(findings.nothing_found)
        return Evidence(
            text="\n".join([*findings.blocks, *absent]),
            sources=tuple(findings.sources),
            unbacked=tuple(findings.unbacked),
            named=tuple(file.name for file in named.found),
            missing=tuple(named.missing),
            to_write=tuple(named.to_write),
            notes=(*findings.notes, *absent),
            looked=True,
            found_nothing=bool(findings.nothing_found or (named.missing and not named.found)),
        )

    def _listing(self, budget: int) -> str:
        listing = self._resources.workspace.listing()
        names = [file.name for file in listing.searched]
        listed = ", ".join(names[:budget])
        shown = clip_to_tokens(listed, budget)
        cut = len(shown) < len(listed) or len(names) > budget
        shown = shown.rpartition(", ")[0] + ", …" if cut else shown
        gaps = listing.not_looked_in(*UNEXPECTED)
        return f"The folder has {count_of(len(names), 'file')}: {shown}\n{gaps}".strip()

    def _show_files(self, files: Sequence[File], question: str, budget: int, findings: _Findings) -> None:
        tables = [file for file in files if file.suffix in self._table_suffixes]
        documents = [file for file in files if file not in tables]
        for file in documents:
            try:
                self._show_document(file, question, budget // len(documents), findings)
            except ToolError as error:
                findings.add_notes([str(error)])
        try:
            for shape in self._resources.shapes_of(tables, question):
                findings.blocks.append(show_shape(shape))
                findings.sources.append(source_of(shape.table, show_shape(shape)))
        except ToolError as error:
            findings.add_notes([str(error)])

    def _show_document(self, file: File, question: str, budget: int, findings: _Findings) -> None:
        document = self._resources.reader.read(file)
        start = list(islice(document.passages(), budget))
        whole = _within(start, budget)
        if whole == start:
            findings.add_passages(whole or [Passage(file.name, "(The file is empty.)")])
        elif hits := rank(document.passages(), without_names(question, [file.name])):
            chosen = _within([hit.passage for hit in close_to_best(hits, _CLOSE_TO_BEST)], budget)
            findings.add_passages(sorted(chosen, key=lambda passage: (passage.page or 0, passage.line or 0)))
            findings.blocks.append("(Excerpts only.)")
        else:
            findings.add_passages(whole)
            findings.add_notes([f"Only the start of {file.name} is shown."])
        findings.add_notes(document.notes)

    def _search(self, lookup: Lookup, budget: int, findings: _Findings) -> list[File]:
        """Add the passages that a search finds, and return the files that are better shown as a whole."""
        question = lookup.text
        words = {
            term for term in query_terms(question) if len(term) > 1 and not term.isdigit()
        } - _ABOUT_FILES
        found = self._resources.index.search(question, top_k=12)
        findings.add_notes(found.notes)
        is_about_files = cues.OWN_FILES.search(question) and not (
            findings.blocks or cues.MAKING.search(question)
        )
        is_personal = is_about_files or cues.OWN_AFFAIRS.search(question) or not numbers_in(question)
        # A question that brings its own numbers, and does not speak of the user, is most likely a sum.
        least = max(1 if len(words) <= 2 else 2, len(words) * (_LEAST_COVERAGE if is_personal else 0.5))
        possible = [hit for hit in found.hits if hit.matched & (lookup.must_match or words)]
        good = [hit for hit in possible if len(hit.matched & words) >= least]
        if is_personal and not good:
            good = [hit for hit in possible if _is_called_by(hit.passage.path, words)]
        hits = close_to_best(good, _CLOSE_TO_BEST)
        if not hits:
            weak = close_to_best(possible, _CLOSE_TO_BEST)
            if is_about_files and weak:
                findings.add_passages(_within([hit.passage for hit in weak], budget))
            elif is_about_files:
                del findings.blocks[:]  # the notes follow the verdict
                findings.nothing_found = " ".join(
                    [
                        not_found.no_match(found.searched, question),
                        *found.notes,
                        *filter(None, [found.other_gaps]),
                    ]
                )
            return []
        best = hits[0].passage
        if best.path.lower().endswith(self._table_suffixes):
            return named_files(best.path, self._resources.workspace).found
        prose = [hit.passage for hit in hits if not hit.passage.path.lower().endswith(self._table_suffixes)]
        # A note may only say where the data is.
        lines = rank([replace(best, text=line) for line in best.text.split("\n")], question)
        pointed_at = named_files(lines[0].passage.text, self._resources.workspace).found if lines else []
        findings.add_passages([lines[0].passage] if pointed_at else _within(prose, budget))
        return [file for file in pointed_at if file.name != best.path]


def _is_called_by(path: str, words: set[str]) -> bool:
    """People leave out a file's extension."""
    return words.issuperset(query_terms(PurePosixPath(path).stem) or [""])


def _within(passages: Sequence[Passage], budget: int) -> list[Passage]:
    """The first passages that fit, and always something of the first."""
    chosen: list[Passage] = []
    for passage in passages:
        if estimate_tokens(show_passages([*chosen, passage])) > budget:
            return chosen or [replace(passage, text=clip_to_tokens(passage.text, max(budget, 200)))]
        chosen.append(passage)
    return chosen
