"""Names in a CSV file stay text: a leading apostrophe keeps a spreadsheet from running one."""

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(name: str) -> str:
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name


def from_text(cell: str) -> str:
    return cell.removeprefix("'")
