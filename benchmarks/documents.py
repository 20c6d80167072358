"""Thirty made-up invoices in ten layouts, with their right values. A third are Chinese. Model-written."""

# ruff: noqa: E501  (a layout reads best in long lines)
import random
from datetime import date

from docx import Document
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas

TERMS = (
    "Goods remain our property until paid for in full. Interest of 8% a year is charged on sums that are"
    " overdue by more than 30 days. Claims for damage must reach us in writing within 7 days of delivery."
)
# `|` separates a line's left and right parts, or a table's cells.
LAYOUTS = [
    ("pdf", "en", "{d:%d %B %Y}", "INVOICE|{s}\n|14 Quay Street, Leith EH6 6RX\nCustomer: {c}|VAT GB 221 7730 45\n"
     "Invoice No: {n}|Date: {when}\nPO 77120|Due: 30 days\nDescription|Qty|Amount\n{items}\n||Subtotal {net}\n"
     "||VAT {tax}\n||TOTAL £{total}\n" + TERMS[:95]),
    ("txt", "en", "{d:%b %d, %Y}", "Hi {c},\nThanks for your order 118-4471, placed last week.\nYour receipt {n} of"
     " {when} comes to ${total}, of which ${tax} is sales tax.\n{items}\nYou have 1,250 reward points.\nBest,\n{s}"),
    ("docx", "en", "{d:%Y-%m-%d}", "Bill To\n{c}\nRemit To\n{s}\nAccount|Invoice #|Invoice Date|Terms\n"
     "550912|{n}|{when}|Net 45\nItem|Qty|Amount\n{items}\n{items}\n{items}\nSubtotal|{net}\nTax|{tax}\n"
     "Balance Due|{total}\n" + TERMS + "\n" + TERMS.replace("8", "9")),
    ("pdf", "eu", "{d:%d.%m.%Y}", "{s} · Hafenweg 3 · 20457 Hamburg\n{c}|Kundennummer 40021\nRECHNUNG\n"
     "Rechnungsnummer|Rechnungsdatum|Lieferschein\n{n}|{when}|L-5512\nPos.|Menge|Betrag\n{items}\n"
     "Summe netto||{net} €\nzzgl. USt.||{tax} €\nRechnungsbetrag||{total} €\nIBAN DE02 1203 0000 0000 2020 51"),
    ("html", "fr", "{d.day} {month} {d.year}", "Facture n° {n}\nÉmise le {when}\nClient : {c}\nDésignation|Qté|Montant\n"
     "{items}\nTotal HT||{net} €\nTVA||{tax} €\nTotal TTC||{total} €\n{s}, SAS au capital de 150 000 €, RCS 512 300 118"),
    ("pdf", "eu", "{d:%d-%m-%Y}", "FACTUUR|{s}\nAan: {c}|KvK 24330087\nFactuurnummer: {n}\nOrdernummer: 9913370\n"
     "Factuurdatum: {when}\nArtikel|Aantal|Prijs\n{items}\nExclusief btw||€ {net}\nBtw||€ {tax}\nTe betalen||€ {total}"),
    ("txt", "eu", "{d:%d/%m/%Y}", "{s}\nCIF B-8841207\nFactura {n}   Fecha {when}\nCliente: {c}\n{items}\n"
     "Base imponible {net}\nIVA {tax}\nImporte total {total} EUR\nVencimiento 28/12/2025"),
    ("pdf", "zh", "{d.year}年{d.month:02}月{d.day:02}日", "增值税普通发票|发票代码：031002100211\n|发票号码：{n}\n"
     "|开票日期：{when}\n购买方名称：{c}\n纳税人识别号：91310115MA1K3X\n货物名称|数量|金额\n{items}\n合计|¥{net}|税额 ¥{tax}\n"
     "价税合计（小写）||¥{total}\n销售方名称：{s}\n开户行及账号：建设银行 3105016100"),
    ("docx", "zh", "{d:%Y/%m/%d}", "{s}\n收费单\n致：{c}\n单号|日期|合同号\n{n}|{when}|HT-2207\n项目|数量|小计\n{items}\n"
     "不含税金额||{net}\n税金||{tax}\n应付总额||{total}\n逾期每日加收 50.00 元。"),
    ("txt", "zh", "{d.year}年{d.month}月{d.day}日", "{c}：\n贵司订单 88213 已发货，现附上发票（编号 {n}）。\n{items}\n"
     "货款 {net} 元，税款 {tax} 元，共计 {total} 元，请于十五日内付清。\n{s}\n{when}"),
]  # fmt: skip
MONTHS = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre".split()
NAMES = "Harlow Okoro Brandt Vasseur Tanaka Lindqvist Moreau Castell Wexford Daalder Pinar Rowan".split()
TRADES = ["Tools Ltd", "& Sons", "Logistics Inc.", "Technik GmbH", "Media B.V.", "Supplies"]
CHINESE = "杭州云帆 深圳联创 成都锦程 北京恒远 宁波海纳 武汉楚天 西安长青".split()
GOODS = {"zh": "打印纸 硒鼓 技术服务 运费 网线".split(), "": "Toner Cable Service Licence Transport".split()}


def written(amount, language):
    text = f"{amount:,.2f}"
    marks = {"eu": ".,", "fr": " ,"}.get(language, ",.")
    return text.translate(str.maketrans(",.", marks))


def make(folder, seed=0):
    """The right values by file name: supplier, number, date and total."""
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    chance, truth = random.Random(seed), {}
    for number, (suffix, language, when, layout) in enumerate(
        [*LAYOUTS[:6] * 3, *LAYOUTS[6:7] * 2, *LAYOUTS[7:] * 3, LAYOUTS[7]]
    ):
        if language == "zh":
            supplier, customer = (
                f"{each}{chance.choice(['科技', '贸易'])}有限公司" for each in chance.sample(CHINESE, 2)
            )
        else:
            supplier, customer = (f"{each} {chance.choice(TRADES)}" for each in chance.sample(NAMES, 2))
        code = chance.choice(["INV-{:05}", "{:08}", "2025/{:04}", "R{}"]).format(chance.randrange(100, 9999))
        day, copies = date(2025, chance.randint(1, 12), chance.randint(1, 28)), layout.count("{items}")
        amounts = [round(chance.uniform(9, 2500), 2) for _ in range(chance.randint(2, 5))]
        goods = GOODS.get(language, GOODS[""])
        items = (
            f"{name}|{chance.randint(1, 12)}|{written(each, language)}"
            for name, each in zip(goods, amounts, strict=False)
        )
        net = round(sum(amounts) * copies, 2)
        figures = {"net": net, "tax": (tax := round(net * 0.13, 2)), "total": (total := round(net + tax, 2))}
        text = layout.format(
            s=supplier, c=customer, n=code, items="\n".join(items), when=when.format(d=day, month=MONTHS[day.month - 1]),
            **{name: written(each, language) for name, each in figures.items()},
        )  # fmt: skip
        save(
            path := folder / f"{number:02}.{suffix}", [line.split("|") for line in text.split("\n")], language
        )
        truth[path.name] = [supplier, code, str(day), total]
    return truth


def save(path, lines, language):
    if path.suffix == ".txt":
        path.write_text("\n".join("   ".join(cells) for cells in lines), "utf-8")
    elif path.suffix == ".html":
        rows = (
            f"<tr><td>{'<td>'.join(cells)}</tr>" if cells[1:] else f"</table><p>{cells[0]}</p><table>"
            for cells in lines
        )
        path.write_text(
            f"<meta charset=utf-8><table>{''.join(rows)}</table>".replace("& ", "&amp; "), "utf-8"
        )
    elif path.suffix == ".docx":
        document, table = Document(), None
        for cells in lines:
            if not cells[1:]:
                document.add_paragraph(cells[0])
                table = None
                continue
            table = table if table and len(table.columns) == len(cells) else document.add_table(0, len(cells))
            for cell, text in zip(table.add_row().cells, cells, strict=True):
                cell.text = text
        document.save(path)
    else:
        page = Canvas(str(path))
        page.setFont("STSong-Light" if language == "zh" else "Helvetica", 10)
        for row, cells in enumerate(lines):
            for column, text in enumerate(cells):
                page.drawString(50 + column * 340 / max(1, len(cells) - 1), 780 - 20 * row, text)
        page.save()
