"""Writers of the containers other than JSON Lines. Each takes a path and rows."""

import csv
import gzip
import json
import zipfile

from tests.transcripts.growing.harnesses import INSPECT_RUN


def _cells(rows):
    """Yield the header and then each row, with lists as JSON text."""
    for number, row in enumerate(rows):
        if not number:
            yield list(row)
        yield [value if isinstance(value, str) else json.dumps(value) for value in row.values()]


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(_cells(rows))


def write_workbook(path, rows):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for cells in _cells(rows):
        sheet.append(cells)
    book.save(path)


def write_parquet(path, rows):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(rows)), path)


def write_eval(path, samples):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", json.dumps({"eval": INSPECT_RUN, "status": "success"}))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))


def write_array(path, rows):
    path.write_text(json.dumps(list(rows), indent=1), encoding="utf-8")


def write_gzip(path, rows):
    with gzip.open(path, "wt", compresslevel=1, encoding="utf-8") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)


def write_yaml(path, rows):
    lines = ("- " + "  ".join(f"{key}: {json.dumps(value)}\n" for key, value in row.items()) for row in rows)
    path.write_text("".join(lines), encoding="utf-8")
