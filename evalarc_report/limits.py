"""How large an input may be. Past any of these it is refused, naming the limit."""

FILE_BYTES = 2 * 1024**3
UNPACKED_BYTES = 8 * 1024**3
EXPECTED_JUDGMENTS = 20_000_000
RUNS = 1_000
NESTING = 200
TEXT_BYTES = 10_000_000
# A table is read a line at a time, so a line must fit in memory. Room for six full text fields.
LINE_BYTES = 64 * 1024**2
# Empty rows count towards no other limit. A spreadsheet saves at most 1,048,576 of them.
EMPTY_ROWS = 1_100_000
