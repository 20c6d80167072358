"""The Python in the docs runs, on the replies that a comment before it gives, and prints what it says."""

import json
import re
import shutil
from pathlib import Path

import pytest

from oxcart.testing import ScriptedEngine, call
from oxcart.wiring.model import Opener
from oxcart.wiring.settings import read_settings

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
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

    if script:
        monkeypatch.setattr(Opener, "open", open_scripted)
    shutil.copytree(ROOT / "examples", "examples")
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code) != []
    assert len(engine.prompts) == len(script)


def test_the_example_of_oxcart_toml_is_valid():
    Path("oxcart.toml").write_text(re.search(r"```toml\n(.*?)```", PAGES["models.md"], re.S)[1])
    assert read_settings(None).named("plan").thinking == 500
