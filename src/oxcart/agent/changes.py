"""Noticing that a file has changed since an earlier turn read it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from oxcart.core.events import EvidenceGathered
from oxcart.core.messages import Evidence, Source

VersionOf = Callable[[str], str]
"""From a path in the workspace to a text that changes whenever the file does, and is empty without one."""


def versions_in(sources: Iterable[Source], version_of: VersionOf) -> dict[str, str]:
    return {path: version for path in {each.path for each in sources} if (version := version_of(path))}


def with_changes(evidence: Evidence, as_read: Mapping[str, str], version_of: VersionOf) -> EvidenceGathered:
    changed = tuple(path for path, version in as_read.items() if version and version != version_of(path))
    if changed:
        note = f"{', '.join(changed)} changed since the last reading, so earlier answers may be out of date."
        text = evidence.text if evidence.found_nothing else f"Note: {note}\n{evidence.text}".strip()
        evidence = replace(evidence, text=text, notes=(*evidence.notes, note), changed=changed)
    return EvidenceGathered(evidence, dict.fromkeys(changed, "") | versions_in(evidence.sources, version_of))
