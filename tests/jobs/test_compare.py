import textwrap

import pytest

from support.jobs import job, sheet
from support.run_files import put


def changes(old, new, suffix="md", question="Do it."):
    put(f"in/old.{suffix}", old)
    put(f"in/new.{suffix}", new)
    result, _, _ = job("in", "compare", question=question, old=f"old.{suffix}", new=f"new.{suffix}")
    assert result.doubts == []
    return [line[2:] for line in result.answer.splitlines() if line.startswith("- ")], result


def test_clauses_that_changed_came_or_went_and_none_that_was_only_renumbered():
    old = (
        "1. The fee is 2,400 a month. It is paid ahead.\n2. Keys stay with the porter.\n3. Notice is 30 days."
    )
    new = "1. Dogs are not allowed.\n2. The fee is 2,850 a month. It is paid ahead.\n4. Notice is 30 days."
    found, result = changes(old, new)
    assert found == [
        "Added (1.): Dogs are not allowed.",
        "Changed (2.): The fee is [2,400 → 2,850] a month.",
        "Removed (2.): Keys stay with the porter.",
    ]
    assert "2 sentences the same" in result.answer


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("30 days of notice are needed.", "90 days of notice are needed.", "[30 → 90] days"),
        ("The tenant may sublet the flat.", "The tenant may not sublet the flat.", "not"),
        ("2.5 kg is the limit.", "3.5 kg is the limit.", "[2.5 → 3.5]"),
        (
            "# Tenant\nPays the water.\n# Owner\nPays the tax.",
            "# Tenant\nPays the tax.\n# Owner\nPays the water.",
            "water",
        ),
    ],
)
def test_a_small_change_is_not_lost(old, new, shown):
    assert shown in " ".join(changes(old, new)[0])


def test_a_paragraph_that_is_wrapped_anew_is_the_same():
    text = "The supplier shall clean the offices on each working day and shall bring all that is needed. " * 3
    assert changes(textwrap.fill(text, 60), textwrap.fill(text, 75), "txt")[0] == []


def test_in_chinese():
    found, _ = changes(
        "第一条 租金为每月3000元。", "第一条 租金为每月3500元。\n第二条 不得转租。", question="有什么不同"
    )
    assert found == ["修改（第一条）：租金为每月[3000 → 3500]元。", "新增（第二条）：不得转租。"]


def test_tables_are_matched_by_key_whatever_their_order_and_form():
    old, new = (
        "town,sku,price,old\nAyr,a,1.50,x\nAyr,b,2,x\nRye,a,3,x",
        "sku;town;price\nc;Rye;9\nb;Ayr;2,00\na;Ayr;1,75",
    )
    assert changes(old, new, "csv")[0] == [
        "Removed: column old",
        "Added (town Rye, sku c): price 9",
        "Changed (town Ayr, sku a, price): 1.5 → 1.75",
        "Removed (town Rye, sku a): price 3",
    ]


def test_many_changes_are_all_saved():
    old, new = ("id,n\n" + "".join(f"{at},{at * factor}\n" for at in range(1, 1501)) for factor in (1, 2))
    found, result = changes(old, new, "csv")
    assert (len(found), len(sheet(result.files[0]))) == (25, 1501)
