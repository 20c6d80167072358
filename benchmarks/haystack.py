"""Generated pages of about 2,000 tokens, with one key among them and two that look like it."""

from string import ascii_uppercase, digits
from typing import NamedTuple

PAGES = 20
_SENTENCES_A_PAGE = 131


class Case(NamedTuple):
    question: str
    key: str
    name: str
    """It also stands in other sentences, which say nothing of the key."""
    look_alike: str


CASES = [
    Case(
        "What is the access key for the Heron store?",
        "The access key for the Heron store is {code}.",
        "Heron",
        "The access key for the {other} store is {code}.",
    ),
    Case(
        "What is the booking code of the Larch room?",
        "The Larch room has the booking code {code}.",
        "Larch",
        "The {other} room has the booking code {code}.",
    ),
    Case(
        "Which password opens the Tern archive?",
        "The password that opens the Tern archive is {code}.",
        "Tern",
        "The password that opens the {other} archive is {code}.",
    ),
    # This key shares only a name with its question, and the next one shares no word.
    Case(
        "What is the entry code for the Otter depot?",
        "To get into Otter, dial {code} on the panel.",
        "Otter",
        "The entry code for the {other} depot is {code}.",
    ),
    Case(
        "What is the combination of the safe?",
        "The strongbox unlocks with {code}.",
        "Wren",
        "The {other} van has the plate {code}.",
    ),
]

_PLACES = "Alder Birch Cedar Dunlin Elder Finch Grebe Hazel Ibis Juniper Kestrel Linnet".split()
_KINDS = "store depot archive room yard office".split()
_GOODS = "rope timber canvas paint bolts lamps gravel tiles flour paper".split()
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday".split()
_FILLER = [
    "The {place} {kind} took in {count} crates of {goods} on {day}.",
    "A delivery of {goods} for the {place} {kind} came {small} hours late.",
    "Ticket TK-{long} about the {goods} was closed on {day}.",
    "The roof of the {place} {kind} is to be inspected before the winter.",
    "Staff asked whether the {goods} could be moved nearer to the loading bay.",
    "Heating the {place} {kind} cost {count} euros last month.",
    "Nobody objected when the {day} meeting was put off by {small} weeks.",
    "The supplier of {goods} has raised its prices by {small} percent.",
    "Visitors to the {place} {kind} must sign the book at the front desk.",
    "An audit found {small} pallets of {goods} that were not on any list.",
    "Invoice {long} covers the {goods} that was ordered in the spring.",
    "The lights in the {kind} were left on again after the {day} shift.",
]
_SHAPES = ["AA-0000", "AAA-000", "A0A0-00A", "0000-AA", "AA00AA"]


def haystack(case, key_page, draw):
    """The pages, and the key."""

    def filler():
        return draw.choice(_FILLER).format(
            place=draw.choice([*_PLACES, case.name]),
            kind=draw.choice(_KINDS),
            goods=draw.choice(_GOODS),
            day=draw.choice(_DAYS),
            count=draw.randrange(20, 900),
            small=draw.randrange(2, 10),
            long=draw.randrange(10000, 99999),
        )

    def code():
        alphabets = {"A": ascii_uppercase, "0": digits, "-": "-"}
        return "".join(draw.choice(alphabets[mark]) for mark in draw.choice(_SHAPES))

    pages = [[filler() for _ in range(_SENTENCES_A_PAGE)] for _ in range(PAGES)]
    key = code()
    planted = [(key_page - 1, case.key.format(code=key))] + [
        (draw.randrange(PAGES), case.look_alike.format(other=other, code=code()))
        for other in draw.sample(_PLACES, 2)
    ]
    for page, sentence in planted:
        pages[page].insert(draw.randrange(10, _SENTENCES_A_PAGE), sentence)
    return [" ".join(page) for page in pages], key
