import pytest


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("12*7+5", 89),
        ("0.1 + 0.2", 0.3),
        ("1/3*3", 1),
        ("2^10 - 2**3", 1016),
        ("-2^2", -4),
        ("（１２＋３）×４÷８＝", 7.5),
        ("5² + √16 + 3!", 35),
        ("1,234.5 * 2", 2469),
        ("max(1,234)", 234),
        ("round(1,234.565, 2)", 1234.57),
        ("round(2.5) + round(-0.125, 2)", 2.87),
        ("200 * 15%", 30),
        ("15% of 200", 30),
        ("200 - 10%", 180),
        ("100 * (1 + 10% + 5%)", 115),
        ("17 % 5 + 17%5", 4),
        ("3.5万 + 1亿", 100_035_000),
        ("2(3+4) x 2", 28),
        ("007 + 1.05", 8.05),
        ("27^(1/3) + log10(1000) + log(8, 2) + ln(e)", 10),
        ("sin(30°) + cos(pi)", -0.5),
        ("sqrt(2)", 2**0.5),
        ("1000 * (1 + 0.05/365)^(365*30)", pytest.approx(4481.228688524)),
        ("mean([1, 2, 6])", 3),
        ("2^100", 2**100),
        ("12345678901234567.89 + 0.01", "12345678901234567.9"),
        ("2024-03-01 - 2024-02-01", 29),
        ("2024年3月1日 - 2023年3月1日", 366),
        ("days(2024-01-31, 2024-06-01) / 2", 61),
        ("date(2024, 2, 28) + 2", "2024-03-01"),
        ("2024-12-25 + 10 days", "2025-01-04"),
        ("2024-10-12", 2002),
    ],
)
def test_value(bench, expression, result):
    assert bench.output("calculator", expression=expression)["result"] == result


@pytest.mark.parametrize(
    ("expression", "code", "words"),
    [
        ("9**9**9**9", "too_large", "1,000 digits"),
        ("factorial(10^9)", "too_large", "1,000 digits"),
        ("1e999999999", "too_large", "1,000 digits"),
        ("round(1, 10^9)", "too_large", "1,000 digits"),
        ("+".join(map(str, range(1000, 1480))), "too_large", "characters"),
        ("1/0", "invalid_expression", "divides by zero"),
        ("sqrt(-1)", "invalid_expression", "no real value"),
        ("2023-02-29 - 2023-01-01", "invalid_expression", "day"),
        ("1,5 + 2", "invalid_expression", "not an arithmetic expression"),
        ("price * 2", "invalid_expression", "price is not"),
        ("__import__('os').getcwd()", "invalid_expression", "not an arithmetic expression"),
        ("", "invalid_expression", "not an arithmetic expression"),
    ],
    ids=lambda value: value[:20],
)
def test_refusal(bench, expression, code, words):
    error = bench.error("calculator", expression=expression)
    assert error.code == code
    assert words in error.message
