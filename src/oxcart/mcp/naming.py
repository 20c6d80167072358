"""What servers' tools are called among an agent's others."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, count

_LONGEST = 64


def free_names(tools: Sequence[tuple[str, str]], taken: Collection[str]) -> list[str]:
    """For each server and tool: the tool's own name, which a small model copies best, or else `server_tool`.

    Where two servers share a name, neither keeps it, so that their order does not decide who is called.
    """
    own = [_portable(tool) for _, tool in tools]
    uses = Counter([*own, *taken])
    used = {*own, *taken}
    names = []
    for (server, tool), name in zip(tools, own, strict=True):
        if uses[name] > 1:
            qualified = _portable(f"{server}_{tool}")
            numbered = (f"{qualified[: _LONGEST - 4]}_{number}" for number in count(2))
            name = next(each for each in chain([qualified], numbered) if each not in used)
            used.add(name)
        names.append(name)
    return names


def _portable(name: str) -> str:
    """Chat APIs take no dots, slashes or spaces."""
    return re.sub(r"[^\w-]+", "_", name.strip())[:_LONGEST] or "tool"
