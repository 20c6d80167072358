import pytest

from oxcart import Limits
from support.bench import Bench


@pytest.fixture
def shop(bench):
    bench.write("data/orders.csv", "buyer,Amount EUR,order\n1,10.1,a\n2,20.2,b\n1,0.2,c\n")
    bench.write("2025 buyers.tsv", "buyer\tcity\n1\tRome\n2\tOslo\n")
    bench.write("broken.xlsx", b"not a workbook")
    return bench


def test_a_join_loads_only_the_tables_that_it_names(shop):
    sql = """WITH paid AS (SELECT * FROM Orders)
             SELECT city, sum("Amount EUR") AS total FROM paid JOIN "2025 buyers" USING (buyer)
             GROUP BY 1 ORDER BY 1;"""
    result = shop.result("table_query", sql=sql)
    assert result.output == {
        "columns": ["city", "total"],
        "rows": [["Oslo", 20.2], ["Rome", 10.3]],
        "num_rows": 2,
        "notes": [],
    }
    assert {source.path for source in result.sources} == {"data/orders.csv", "2025 buyers.tsv"}


@pytest.mark.parametrize("name", ["orders", "data_orders", "orders.csv", "'data/orders.csv'", "main.orders"])
def test_a_table_answers_to_its_stem_or_its_path(shop, name):
    assert shop.rows(f"SELECT count(*) FROM {name}") == [[3]]


@pytest.mark.parametrize("name", ["data门店销售.csv", "data门店销售", "'data门店销售.csv'"])
def test_a_path_without_its_slashes_is_taken_only_if_nothing_has_that_name(shop, name):
    shop.write("data/门店销售.csv", "金额\n5\n")
    assert shop.rows(f"SELECT 金额 FROM {name}") == [[5]]
    shop.write("data门店销售.csv", "金额\n7\n")
    assert shop.rows(f"SELECT 金额 FROM {name}") == [[7]]


def test_two_tables_of_one_name_are_never_confused(shop):
    shop.write("old/orders.csv", "buyer\n9\n")
    assert "data_orders, old_orders" in shop.error("table_query", sql="FROM orders").message
    assert shop.rows("FROM old_orders") == [[9]]


def test_a_changed_file_is_read_again(shop):
    assert shop.rows("SELECT count(*) FROM orders") == [[3]]
    shop.write("data/orders.csv", "buyer\n1\n")
    assert shop.rows("SELECT count(*) FROM orders") == [[1]]


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("SELECT amount FROM orders", 'orders has: buyer, Amount_EUR, "order".'),
        ("SELECT 1 FROM sales", "There is no table sales. Tables include: 2025_buyers, broken, orders."),
        ('SELECT 1 FROM "2025 buyers" WHERE city = "Rome"', "needs single quotes: 'Rome'"),
        ('SELECT sum(city) FROM "2025 buyers"', "city is text"),
        ("SELECT buyer + count(*) FROM orders", "Add buyer to GROUP BY"),
        ("SELECT sum(Amount EUR) FROM orders", "double quotes"),
    ],
)
def test_an_error_is_one_short_hint(shop, sql, hint):
    message = shop.error("table_query", sql=sql).message
    assert hint in message
    assert len(message) < 200
    assert "\n" not in message


def test_an_empty_result_shows_the_values_that_there_are(shop):
    assert "'Rome', 'Oslo'" in shop.result("table_query", sql="FROM \"2025 buyers\" WHERE city = 'rome'").text


@pytest.mark.parametrize(
    "sql",
    [
        "DROP TABLE orders",
        "SELECT 1; SELECT 2",
        "COPY (SELECT 1) TO '{outside}.new'",
        "ATTACH '{outside}.db'",
        "SET enable_external_access = true",
        "SELECT * FROM read_text('{outside}')",
        "SELECT * FROM read_csv('{outside}')",
        "SELECT * FROM '{outside}'",
        "SELECT * FROM glob('{outside}*')",
        "SELECT * FROM query('FROM read_text(''{outside}'')')",
        "",
    ],
)
def test_nothing_but_one_select_over_the_workspace_runs(shop, sql, tmp_path):
    outside = tmp_path / "outside/secret.csv"
    outside.parent.mkdir()
    outside.write_text("word\nswordfish\n")
    error = shop.error("table_query", sql=sql.format(outside=outside))
    assert error.code in ("invalid_sql", "outside_workspace")
    assert "swordfish" not in error.message
    assert list(outside.parent.iterdir()) == [outside]


def test_a_long_result_is_cut_with_its_true_count(bench):
    result = bench.result("table_query", sql="SELECT * FROM range(25000)")
    assert (len(result.output["rows"]), result.output["num_rows"]) == (1000, 25000)
    assert "1,000 of 25,000" in result.notes[0]
    assert len(result.text) < 300


@pytest.mark.parametrize(
    ("limits", "sql", "code"),
    [
        (
            Limits(seconds=1),
            "SELECT sum(hash(a.range * b.range)) FROM range(9999999) a, range(9999999) b",
            "time_limit",
        ),
        (
            Limits(memory_bytes=250_000_000),
            "SELECT list(repeat('x', 999) || range) FROM range(9999999)",
            "memory_limit",
        ),
    ],
)
def test_a_query_is_stopped_at_its_limits_and_the_next_one_runs(tmp_path, limits, sql, code):
    bench = Bench(tmp_path, limits=limits)
    with bench.agent:
        assert bench.error("table_query", sql=sql).code == code
        assert bench.rows("SELECT 1") == [[1]]


def test_the_analyzer_describes(shop):
    assert shop.output("table_analyzer", path="orders.csv", max_rows_preview=1) == {
        "path": "data/orders.csv",
        "table": "orders",
        "num_rows": 3,
        "num_columns": 3,
        "columns": ["buyer", "Amount EUR", "order"],
        "preview": [{"buyer": "1", "Amount EUR": "10.1", "order": "a"}],
        "describe": {
            "buyer": {"count": 3, "min": 1, "max": 2, "mean": pytest.approx(4 / 3)},
            "Amount EUR": {"count": 3, "min": 0.2, "max": 20.2, "mean": pytest.approx(30.5 / 3)},
        },
        "notes": [],
    }
    assert shop.output("table_analyzer", path="orders.csv", describe=False)["describe"] == {}
