"""Small tables for the tests of reading, and their columns as plain lists."""

from datetime import date

from tree2rules.model.values import Kind


def cells(column):
    if column.categories is not None:
        return [None if code < 0 else column.categories[code] for code in column.values]
    plain = (lambda day: date.fromordinal(int(day))) if column.kind is Kind.DATE else float
    return [None if value != value else plain(value) for value in column.values]


def contents(table):
    return {column.name: cells(column) for column in (*table.features, table.target)}


def written(folder, text, name="data.csv"):
    path = folder / name
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def one_column(folder, values):
    """A file with the values in the column x. Tabs leave commas free, and say nothing of the decimal mark."""
    return written(folder, "x\ty\n" + "".join(f"{value}\t{'ab'[n % 2]}\n" for n, value in enumerate(values)))
