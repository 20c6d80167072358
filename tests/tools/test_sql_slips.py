"""Queries as small models write them, and what is shown beside a short result."""

import pytest

CREW = (
    "crew_id,name,port,Pay rate,joined\n1,Ann,Oban,10.0,2020-01-02\n2,Bo,Leith,30.0,2021-03-04\n"
    "3,Cy,Oban,30.0,2021-05-06\n4,Di,Oban,14.1,2022-01-01\n"
)
JOINED = "crew c JOIN shifts s ON c.crew_id = s.crew_id"


@pytest.fixture
def harbour(bench):
    bench.write("crew.csv", CREW)
    bench.write("shifts.csv", "crew_id,hours\n1,8\n1,4\n2,6\n")
    bench.write("渔获.csv", "港口,箱数\nFROM舟山,3\n温州,4\n")
    return bench


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT max(payrate) FROM crew", [[30]]),
        ("SELECT name FROM crew WHERE Pay_rate > avg(Pay_rate)", [["Bo"], ["Cy"]]),
        ("SELECT name FROM crew WHERE crew_id > 1 AND Pay_rate = min(Pay_rate)", [["Di"]]),
        ("SELECT sum(hours - min(hours)) FROM shifts", [[6]]),
        ("SELECT port, count(*) FROM crew ORDER BY 1", [["Leith", 1], ["Oban", 3]]),
        ("SELECT name, min(Pay_rate) FROM crew", [["Ann", 10]]),
        (f"SELECT name, sum(hours) FROM {JOINED} GROUP BY c.crew_id ORDER BY 2", [["Bo", 6], ["Ann", 12]]),
        (f"SELECT crew_id FROM {JOINED} WHERE hours = 6", [[2]]),
        (f"SELECT s.name FROM {JOINED} WHERE hours = 6", [["Bo"]]),
        (f"SELECT crew.name FROM {JOINED} WHERE hours = 6", [["Bo"]]),
        ("SELECT count(*) FROM crew WHERE joined LIKE '2021%'", [[2]]),
        ("SELECT std(hours) FROM shifts", [[2]]),
    ],
)
def test_a_slip_with_one_meaning_is_mended_and_told(harbour, sql, rows):
    result = harbour.result("table_query", sql=sql)
    assert result.output["rows"] == rows
    (told,) = [note for note in result.notes if "was mended" in note]
    assert harbour.rows(told.partition("It ran as: ")[2]) == rows


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("SELECT name, count(*) FROM crew GROUP BY port", "Add it to GROUP BY"),
        ("SELECT name FROM crew WHERE count(*) > 1", "cannot contain aggregates"),
        ("SELECT port FROM crew WHERE Pay_rate > avg(Pay_rate) GROUP BY port", "cannot contain aggregates"),
        ("SELECT crew_id FROM crew c JOIN shifts s ON c.crew_id = s.hours", "Two tables have crew_id"),
        ("SELECT shifts.crew_id FROM crew", "shifts is not in FROM"),
        ("SELECT pay FROM crew", "There is no column pay"),
    ],
)
def test_a_slip_that_would_take_a_guess_stays_an_error(harbour, sql, hint):
    assert hint in harbour.error("table_query", sql=sql).message


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT sum(pay_rate) AS Pay_rate, 'Pay_rate' FROM crew ORDER BY Pay_rate", [[84.1, "Pay_rate"]]),
        ("SELECT sum(箱数) FROM渔获 WHERE港口 = 'FROM舟山'", [[3]]),
    ],
)
def test_a_name_needs_no_quotes_and_a_text_is_left_as_it_is(harbour, sql, rows):
    result = harbour.result("table_query", sql=sql)
    assert (result.output["rows"], result.notes) == (rows, ())


def test_two_columns_that_would_share_a_plain_name_stay_apart(bench):
    bench.write("t.csv", "net kg,net_kg\n1,2\n")
    assert bench.rows('SELECT "net kg", net_kg FROM t') == [[1, 2]]
    assert "There is no column" in bench.error("table_query", sql="SELECT netkg FROM t").message


def test_a_median_has_more_places_than_its_cells(harbour):
    sql = "SELECT median(Pay_rate), quantile_cont(Pay_rate, 0.25), median(joined) FROM crew"
    assert harbour.rows(sql) == [[22.05, 13.075, "2021-04-04 12:00:00"]]


def test_the_rows_of_a_query_are_its_own_whatever_is_shown_beside_them(harbour):
    output = harbour.result("table_query", sql="SELECT port FROM crew ORDER BY joined LIMIT 1").output
    assert output["rows"] == [["Oban"]]
    assert output["in_context"] == {
        "columns": ["port", "name", "joined"],
        "rows": [["Oban", "Ann", "2020-01-02"]],
    }
