"""The Python in the docs runs, on the replies that a comment before it gives, and prints what it says."""

import json
import re
import shutil
from pathlib import Path

import pytest
from opentelemetry import trace

from oxcart.runtime.config_file import read_config
from oxcart.runtime.opening import Opener
from oxcart.testing import ScriptedEngine, call
from support.settings import trusted_settings

ROOT = Path(__file__).parents[1]
RELEASED = sorted(ROOT.glob("tests/data/programs/*.md"))
PAGES = {
    page.name: page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *RELEASED]
}
BLOCKS = {
    f"{name}-{number}": block
    for name, text in PAGES.items()
    for number, block in enumerate(
        re.findall(r"(?:<!-- replies: ([^\n]*) -->\n)?```python\n(.*?)```", text, re.S)
    )
}


@pytest.mark.parametrize("name", BLOCKS)
def test_an_example_prints_what_it_says(name, monkeypatch, capsys):
    replies, code = BLOCKS[name]
    script = [
        each if isinstance(each, str) else call(each[0], **each[1]) for each in json.loads(replies or "[]")
    ]
    engine = ScriptedEngine(script)

    def open_scripted(opener):
        yield from ()
        return opener._on_engine(engine)

    monkeypatch.setattr(trace, "_TRACER_PROVIDER", None)  # so that an example's ends with its test
    if script:
        monkeypatch.setattr(Opener, "open", open_scripted)
    shutil.copytree(ROOT / "examples", "examples")
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code) != []
    assert len(engine.prompts) == len(script)


def test_the_examples_of_oxcart_toml_are_valid():
    trusted_settings("".join(re.findall(r"(?s)```toml\n(.*?)```", PAGES["configuration.md"])))
    settings = read_config()
    assert (settings.named("plan").thinking, settings.for_commands["max_steps"]) == (500, 10)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / (name or page.name)
            assert target.exists(), (page.name, name)
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text("utf-8")) if anchor else []
            anchors = [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
            assert anchor in ["", *anchors], (page.name, name, anchor)
