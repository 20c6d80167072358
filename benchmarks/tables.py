"""Time `table_query` over generated tables of 100,000 and 1,000,000 rows, beside DuckDB's own reader.

Each side is timed in a process that has already imported DuckDB; the median of three loads counts.
"""

import random
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from statistics import median

from measuring import PeakMemory, scratch_folder, tools_on, verdict

MOST_TIMES_SLOWER, MOST_BYTES = 5, 1e9
QUERY = "SELECT region, sum(amount) FROM {} GROUP BY 1 ORDER BY 1"


def write_tables(folder, count):
    """The same rows twice: clean, and as a European spreadsheet on Windows saves them."""
    chance = random.Random(0)
    with (
        (folder / "clean.csv").open("w", encoding="utf-8") as clean,
        (folder / "messy.csv").open("w", encoding="cp1252", newline="\r\n") as messy,
    ):
        clean.write("id,day,region,customer,quantity,amount\n")
        messy.write("Sales export;;;;;\n\nid;day;region;customer;quantity;amount\n")
        for number in range(count):
            day = date(2023, 1, 1) + timedelta(days=chance.randrange(900))
            region = chance.choice(["North", "South", "East", "Zürich"])
            rest = [region, f"Customer {chance.randrange(20_000)}", str(chance.randint(1, 50))]
            amount = chance.randint(100, 500_000) / 100
            european = f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))
            clean.write(",".join([str(number), str(day), *rest, f"{amount:.2f}"]) + "\n")
            messy.write(";".join([str(number), f"{day:%d.%m.%Y}", *rest, f"{european} €"]) + "\n")


def by_duckdb(path):
    import duckdb

    times = []
    for _ in range(3):
        started = time.perf_counter()
        with duckdb.connect() as database:
            database.execute("CREATE TABLE t AS FROM read_csv(?)", [path])
            rows = database.execute(QUERY.format("t")).fetchall()
        times.append(time.perf_counter() - started)
    return [[region, round(amount, 2)] for region, amount in rows], median(times)


def by_oxcart(folder, name):
    with tools_on(folder) as timed, PeakMemory() as memory:
        timed("table_query", sql="SELECT 1")
        loads = []
        for _ in range(3):
            (folder / f"{name}.csv").touch()  # a changed file is loaded again
            output, seconds = timed("table_query", sql=QUERY.format(name))
            loads.append(seconds)
        again = timed("table_query", sql=QUERY.format(name))[1]
    return output["rows"], median(loads), again, memory.bytes


def measure(count):
    met = True
    with scratch_folder() as folder:
        write_tables(folder, count)
        with ProcessPoolExecutor(1) as apart:
            expected, own = apart.submit(by_duckdb, str(folder / "clean.csv")).result()
        for name in ("clean", "messy"):
            rows, first, again, peak = by_oxcart(folder, name)
            assert rows == expected, (rows, expected)
            print(
                f"| {count:,} | {name} | {own:.2f} s | {first:.2f} s | {first / own:.1f}x"
                f" | {again:.3f} s | {peak / 1e6:.0f} MB |"
            )
            met &= peak < MOST_BYTES and (name == "messy" or first < own * MOST_TIMES_SLOWER)
    return met


if __name__ == "__main__":
    print("| Rows | File | DuckDB, clean file | First load | Ratio | Next query | Peak memory |")
    met = [measure(100_000), measure(1_000_000)]
    print(f"Clean file within {MOST_TIMES_SLOWER}x, and both under 1 GB: {verdict(all(met))}")
