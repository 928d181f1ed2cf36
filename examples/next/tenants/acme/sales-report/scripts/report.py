"""Totals a CSV's amounts by seller, and writes totals.csv and chart.svg."""

import csv
import sys
from collections import Counter
from decimal import Decimal, InvalidOperation
from html import escape

if len(sys.argv) != 2:
    sys.exit("Usage: report.py SALES.csv")

totals = Counter()
try:
    with open(sys.argv[1], encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, restval="")
        if not {"seller", "amount"} <= set(rows.fieldnames or []):
            sys.exit(f"The columns seller and amount are needed, and the file has {rows.fieldnames}.")
        for row in rows:
            totals[row["seller"].strip()] += Decimal(row["amount"])
except InvalidOperation:
    sys.exit(f"Line {rows.line_num}: {row['amount']!r} is not a plain number, such as 1200.50.")
except (OSError, UnicodeDecodeError) as error:
    sys.exit(f"The file cannot be read as UTF-8 text: {error}")

ranked = totals.most_common()
with open("totals.csv", "w", encoding="utf-8-sig", newline="") as file:
    # A spreadsheet would run a name that starts like a formula.
    as_text = [("'" + seller if seller.startswith(tuple("=+-@")) else seller, total) for seller, total in ranked]
    csv.writer(file).writerows([("seller", "total"), *as_text])

most = max([1, *totals.values()])
bars = []
for place, (seller, total) in enumerate(ranked):
    top, width = 16 + 32 * place, round(380 * max(total, 0) / most)
    bars.append(
        f'<text x="150" y="{top + 17}" text-anchor="end">{escape(seller)}</text>'
        f'<rect x="160" y="{top}" width="{width}" height="24" rx="3" fill="#2554c7"/>'
        f'<text x="{168 + width}" y="{top + 17}">{total:,.2f}</text>'
    )
    print(f"{seller}: {total:,.2f}")
with open("chart.svg", "w", encoding="utf-8") as file:
    size = f'width="640" height="{24 + 32 * len(ranked)}"'
    file.write(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">{"".join(bars)}</svg>')
