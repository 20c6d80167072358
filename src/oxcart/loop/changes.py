"""Noticing that a file has changed since it was read, or meanwhile."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from oxcart.core.events import EvidenceGathered
from oxcart.core.messages import Evidence, Source
from oxcart.files.file import changed_at

VersionOf = Callable[[str], str]
"""From a path in the workspace to a text that changes whenever the file does, and is empty without one."""

_UNKNOWN = "unknown"


def versions_in(sources: Iterable[Source], version_of: VersionOf, began_ns: int) -> dict[str, str]:
    """If a file has changed since the reading began, its old text may have been read, or half of each."""
    return {
        path: _UNKNOWN if began_ns < changed_at(version) <= time.time_ns() else version
        for path in {each.path for each in sources}
        if (version := version_of(path))
    }


def notes_on_changes(
    sources: Iterable[Source], as_read: Mapping[str, str], version_of: VersionOf
) -> list[str]:
    return [
        f"{path} changed during this run, so what was read may be out of date or incomplete. Ask again."
        for path in dict.fromkeys(each.path for each in sources)
        if as_read.get(path) and as_read[path] != version_of(path)
    ]


def changed_files(as_read: Mapping[str, str], version_of: VersionOf) -> tuple[str, ...]:
    return tuple(path for path, version in as_read.items() if version and version != version_of(path))


def with_changes(
    evidence: Evidence, as_read: Mapping[str, str], version_of: VersionOf, began_ns: int
) -> EvidenceGathered:
    changed = changed_files(as_read, version_of)
    if changed:
        note = f"{', '.join(changed)} changed since the last reading, so earlier answers may be out of date."
        text = f"Note: {note}\n{evidence.text}".strip()
        evidence = replace(evidence, text=text, notes=(*evidence.notes, note), changed=changed)
    versions = versions_in(evidence.sources, version_of, began_ns)
    return EvidenceGathered(evidence, dict.fromkeys(changed, "") | versions)
