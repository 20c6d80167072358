"""Tools from packages, by module, by name and by entry point."""

import json
import os

import pytest

from support.command import error_line, oxcart
from support.run_files import put


@pytest.fixture(autouse=True)
def _installed(tmp_path, monkeypatch):
    put("site/harbour/__init__.py", "")
    put("site/harbour/units.py", "FATHOM = 6\n")
    put(
        "site/harbour/depths.py",
        "from oxcart import tool\nfrom .units import FATHOM\n\n"
        "@tool\ndef feet(fathoms: int) -> int:\n    'In feet.'\n    return fathoms * FATHOM\n\n"
        "def knots(miles: int) -> int:\n    'In knots.'\n    return miles\n",
    )
    put("site/harbour/dues/__init__.py", "")
    put(
        "site/harbour/dues/berths.py",
        "from oxcart import tool\nfrom ..depths import feet\n\n"
        "@tool\ndef fee() -> int:\n    'A fee.'\n    return 9\n",
    )
    put("site/harbour-1.0.dist-info/METADATA", "Name: harbour\nVersion: 1.0\n")
    put("site/harbour-1.0.dist-info/entry_points.txt", "[oxcart.tools]\nsoundings = harbour.depths:feet\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)


def offered(*flags):
    return {each["function"]["name"] for each in json.loads(oxcart("tool", "schema", *flags).stdout)}


@pytest.mark.parametrize(
    ("named", "tools"),
    [
        ("harbour.depths:knots", {"knots"}),
        ("harbour.depths", {"feet"}),
        ("harbour", {"feet", "fee"}),
        ("soundings", {"feet"}),
        ("site/harbour/depths.py", {"feet"}),
    ],
)
def test_a_name_gives_its_tools(named, tools):
    assert offered("--tools", named) == tools


def test_a_package_gives_its_tools_however_they_are_marked_and_no_helper():
    body = "def {}() -> int:\n    'A figure.'\n    return 1\n"
    put("site/tides/__init__.py", "from ._inner import inner\n" + body.format("setup"))
    put("site/tides/_inner.py", "from oxcart import tool\n@tool\n" + body.format("inner"))
    put("site/tides/noted.py", "import oxcart\n@oxcart.tool  # today's\n" + body.format("noted"))
    put("site/tides/aliased.py", "from oxcart import tool as ox\n@ox\n" + body.format("aliased"))
    put("site/tides/helping.py", "# For the other tool\n" + body.format("helper"))
    assert offered("--tools", "tides") == {"inner", "noted", "aliased"}


def test_an_entry_point_is_used_only_when_named():
    assert offered() & {"feet", "calculator"} == {"calculator"}


def test_a_missing_name_is_one_line():
    line = error_line(oxcart("tool", "list", "--tools", "harbour.depths:metres"))
    assert "harbour.depths:metres" in line
