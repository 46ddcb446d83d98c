"""The one reader of tables. It goes by a file's content, never by its name."""

import re

from ftree_cli.errors import FtreeError
from ftree_cli.tables.sources import open_input, read_rest, source_name
from ftree_cli.tables.table import Table
from ftree_cli.tables.text_table import read_text_table

PARQUET_SIGNATURE = b"PAR1\x15"
OTHER_FORMATS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "is a workbook or an archive. Save the sheet as CSV in UTF-8.",
    rb'\s*\{\s*"format"': "is a model, but a table belongs here. Check the order of the arguments.",
    rb'\s*(\[\s*)?\{\s*"': "is JSON. Tables are read from CSV, TSV or Parquet.",
    rb"(?i)\s*<(!doctype|html|\?xml)": "is a web page or XML. Tables are read from CSV, TSV or Parquet.",
    rb"ARROW1|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "is in another format. Use CSV, TSV or Parquet.",
}


def read_table(path: str | Table, jobs: int = 1) -> Table:
    """A pipe can be read only once, so a command that needs a table twice passes on what it has read."""
    if isinstance(path, Table):
        return path
    name = source_name(path)
    with open_input(path) as stream:
        start = stream.peek()
        if start.startswith(PARQUET_SIGNATURE):
            from ftree_cli.tables.parquet_table import read_parquet_table

            return read_parquet_table(read_rest(stream, name), name)
        for signature, complaint in OTHER_FORMATS.items():
            if re.match(signature, start):
                raise FtreeError(f"{name} {complaint}")
        return read_text_table(stream, name, jobs)
