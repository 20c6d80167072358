"""Which tables and gaps a model is shown, and how a result that reads two ways is told."""

import pytest

from oxcart import Agent, events
from oxcart.testing import ScriptedEngine

pytestmark = pytest.mark.usefixtures("one_worker")


def ask(folder, question, *replies):
    with Agent(ScriptedEngine(replies), workspace=folder, profile="guided") as agent:
        seen = list(agent.stream(question))
    (evidence,) = (each.evidence for each in seen if isinstance(each, events.EvidenceGathered))
    return evidence.text, seen[-1].result


@pytest.fixture
def year(tmp_path):
    (folder := tmp_path / "year").mkdir()
    for number, month in enumerate(["january", "february", "march"], start=1):
        (folder / f"fuel_{month}.csv").write_text(f"van,litres\nV{number},{number}0\n")
    (folder / "rules.md").write_text("Drivers sign the log.")
    return folder


def test_like_files_are_shown_as_one_table(year):
    shown, result = ask(year, "How many litres of fuel?", "table_query(SELECT sum(litres) FROM fuel_all)")
    assert shown.count("Table ") == shown.count("Table fuel_all (3 rows)") == 1
    assert (result.answer, len(result.sources), result.doubts) == ("sum(litres): 60", 3, [])


def test_a_query_on_one_of_them_is_doubted_even_if_its_name_is_in_the_question(year):
    reply = "table_query(SELECT sum(litres) FROM fuel_march)"
    assert "leaves out 2 files" in ask(year, "How many litres of fuel?", reply)[1].doubts[0]
    shown, result = ask(year, "How many litres of fuel in March?", reply)
    assert ("Table fuel_march" in shown, "Keys" in shown) == (True, False)
    assert "leaves out 2 files" in result.doubts[0]
    assert "1 of 3" in result.notes[0]


def test_the_one_that_a_note_points_at_stays_by_itself(year):
    (year / "trial.md").write_text("The figures of the Kestrel trial are in fuel_february.csv.")
    shown, _ = ask(year, "What did the Kestrel trial use?", "Answer: So.")
    assert ("Table fuel_february" in shown, "fuel_all" in shown) == (True, False)


def test_a_word_that_is_also_a_files_name_hides_none_of_the_others(year):
    (year / "fuel_may.csv").write_text("van,litres\nV4,40\n")
    shown, result = ask(year, "May I have the litres?", "table_query(SELECT sum(litres) FROM fuel_all)")
    assert "Table fuel_all (4 rows)" in shown
    assert (result.answer, result.doubts) == ("sum(litres): 100", [])


def test_a_follow_up_is_shown_the_one_that_was_queried_and_all_of_them(year):
    replies = [
        "table_query(SELECT sum(litres) FROM fuel_march)",
        "table_query(SELECT sum(litres) FROM fuel_all)",
    ]
    with Agent(ScriptedEngine(replies), workspace=year, profile="guided") as agent:
        agent.run("The litres in March?", conversation="fuel")
        seen = list(agent.stream("And altogether?", conversation="fuel"))
    (evidence,) = (each.evidence for each in seen if isinstance(each, events.EvidenceGathered))
    assert {"fuel_all", "fuel_march"} <= set(evidence.names)
    assert seen[-1].result.answer == "sum(litres): 60"


def test_a_copy_among_them_is_doubted(year):
    (year / "fuel_march (1).csv").write_bytes((year / "fuel_march.csv").read_bytes())
    _, result = ask(year, "How many litres of fuel?", "table_query(SELECT sum(litres) FROM fuel_all)")
    assert "share rows" in result.doubts[0]


def test_a_documents_table_is_offered_for_a_query_when_it_is_too_long_to_read(year):
    rows = "".join(f"| Pallet of bricks, lot {number} | {number} |\n" for number in range(1, 301))
    (year / "order.md").write_text(f"| Item | Tonnes |\n|--|--|\n{rows}")
    shown, result = ask(year, "The tonnes in order.md?", 'table_query(SELECT sum(Tonnes) FROM "order")')
    assert 'Table "order" (300 rows)' in shown
    assert result.answer == "sum(Tonnes): 45150"


def test_both_readings_are_in_the_answer(year):
    (year / "rent.csv").write_text("paid,n\n03/04/2025,5\n04/05/2025,7\n")
    _, result = ask(year, "April in rent.csv?", "table_query(SELECT sum(n) FROM rent WHERE month(paid) = 4)")
    assert result.answer == "sum(n): 5\n\nBut if 03/04/2025 in paid means 2025-03-04:\n\nsum(n): 7"
    assert result.doubts == ["paid can be read in two ways, and the file does not tell which."]


def test_a_file_that_was_not_read_is_told_only_where_it_may_matter(year):
    (year / "lease.pages").write_bytes(b"PK")
    told = ["lease.pages is in a format that Oxcart cannot read. Save it as a PDF."]
    assert ask(year, "Who signs the log?", "Answer: Drivers.")[1].notes == []
    assert ask(year, "Who signs the lease?", "Answer: Drivers.")[1].notes == told
    assert ask(year, "When is the rent due?", "Answer: I could not find that in the files.")[1].notes == told


def test_a_word_that_only_ends_like_an_unreadable_format_does_not_stop_the_search(year):
    shown, result = ask(year, "Who signs the log of fleet.one?", "Answer: Drivers.")
    assert ("Drivers sign the log." in shown, result.answer) == (True, "Drivers.")
