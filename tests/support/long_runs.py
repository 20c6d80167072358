"""A model and a tool for runs of many steps."""

import random
import re

from oxcart.testing import ScriptedEngine, call

TASK = "Search every page, and tell me the code of the Heron store."
KEY = "The code of the Heron store is QX-4821."
_WORDS = "tide rope mast crate wharf gull net barge lamp hull tar oar cove buoy keel deck".split()


def page_of(number, words=2000):
    draw = random.Random(number)
    sentences = [" ".join(draw.choices(_WORDS, k=9)).capitalize() + "." for _ in range(words // 10)]
    if number == 1:
        sentences[len(sentences) // 2] = KEY
    return f"Page {number}.\n" + " ".join(sentences)


def search(page: int) -> str:
    """Read a page."""
    return page_of(page)


def is_for_a_summary(prompt):
    return "Summarise the messages above" in prompt.rpartition("<|im_start|>user")[2]


def searching(pages, summary="Many pages were searched.", **options):
    """It asks for the pages in turn, and then answers with the code if it can see it."""
    asked = iter(range(1, pages + 1))

    def reply(prompt):
        if is_for_a_summary(prompt):
            return summary
        if page := next(asked, None):
            return call("search", page=page)
        return next(iter(re.findall(r"QX-\d+", prompt)), "Not found.")

    return ScriptedEngine(reply, **options)
