"""Turn a column's cells into numbers, texts or labels. Errors name the row and the value."""

import base64
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skiso._core.relevance import FLAGS
from skiso._io.rows import is_blank

_NUMBER = re.compile(r"\s*+[-+\u2212]?(\d++[.,]?\d*+|[.,]\d++)([eE][-+]?\d++)?\s*+")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
# What Python, NumPy, torch, R and SQL print around numbers, besides brackets.
_WRAPPING = re.compile(
    r"\b(dtype|device|grad_fn|requires_grad)=[^,)]++|(?<![\w.])[a-zA-Z][\w.]*+(?=[(\[])|::\w++.*+"
)
_SPACING = str.maketrans(dict.fromkeys("[](){},;|'\"\n\r\t", " "))
_TWO_LISTS = re.compile(r"[\]}][\s,]*+[\[{]|\]\)[\s,]*+\w+\(")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{10,}+={0,2}")


class Place(NamedTuple):
    """Where cells come from: each row's name, each column's name, and the file's convention."""

    row: Callable[[int], str]
    columns: Sequence[str]
    decimal_comma: bool = False

    def __call__(self, row: int, column: int = 0) -> str:
        return f"{self.row(row)}, {self.columns[min(column, len(self.columns) - 1)]},"


def is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return _NUMBER.fullmatch(cell) is not None
    return isinstance(cell, int | float | np.number) and not isinstance(cell, bool)


def as_number(cell: Any) -> float:
    return float(str(cell).replace(",", ".").replace("\u2212", "-"))


def is_vector(cell: Any) -> bool:
    if isinstance(cell, str):
        values = _plain(cell[:200]).split()[:3]
        if len(values) < 2 or not is_number(values[0]):
            return False
        if re.match(r"\s*+['\"]?[\w.]*+[\[({]", cell):
            return re.search(r"[\])}]['\"]?(::\w++.*+)?\s*+$", cell[-100:]) is not None
        return len(values) > 2 and all(is_number(own) and "." in own for own in values)
    if isinstance(cell, list):
        return any(is_number(own) or is_vector(own) for own in cell)
    return isinstance(cell, np.ndarray)


def to_numbers(grid: Any, place: Place, dtype: Any) -> NDArray[Any]:
    """A finite array from rows of equal length."""
    with np.errstate(over="ignore"):
        try:
            if isinstance(grid[0][0], str) and len(grid[0]) > 1:  # Several times as fast.
                numbers = np.loadtxt(map("\t".join, grid), dtype, None, "\t", ndmin=2)
                numbers = numbers.reshape(len(grid), len(grid[0]))
            else:
                numbers = np.asarray(grid, dtype=dtype)
        except (TypeError, ValueError, OverflowError):
            numbers = _as_people_write(grid, place).astype(dtype or np.float32)
    if not np.isfinite(numbers).all():
        row, column = np.argwhere(~np.isfinite(numbers))[0][:2]
        raise _not_a_number(grid[row][column], place(row, column))
    return numbers


def is_flag(cell: Any) -> bool:
    return isinstance(cell, str | bool | np.bool_) and str(cell).strip().lower() in FLAGS


def to_scores(cells: Sequence[Any], place: Place) -> NDArray[np.float64]:
    """Numbers, or yes and no, or True and False, as 1 and 0."""
    grid = [[FLAGS[str(cell).strip().lower()] if is_flag(cell) else cell] for cell in cells]
    return to_numbers(grid, place, np.float64)[:, 0]


def to_vectors(cells: Any, place: Place, width: int | None) -> NDArray[Any]:
    """Cells that each hold a whole vector. Binary ones keep their dtype."""
    is_grid = isinstance(cells, np.ndarray) and cells.ndim == 2
    rows = cells if is_grid else [_values(cell, place, row) for row, cell in enumerate(cells)]
    for row, values in enumerate(rows[:1] if is_grid else rows):
        if not isinstance(values, list | np.ndarray) or len(values) == 0:
            raise ValueError(f"{place(row)} holds no vector.")
        if np.iterable(values[0]) and not isinstance(values[0], str):
            raise ValueError(f"{place(row)} holds a list of lists, not one flat vector.")
        width = width or len(values)
        if len(values) != width:
            raise ValueError(f"{place(row)} has {len(values)} values, but others have {width}.")
    is_binary = isinstance(rows[0], np.ndarray) and rows[0].dtype.kind in "fiub"
    return to_numbers(rows, place, None if is_binary else np.float32)


def _values(cell: Any, place: Place, row: int) -> Any:
    if not isinstance(cell, str):
        is_wrapped = isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], list)
        return cell[0] if is_wrapped else cell
    if _BASE64.fullmatch(cell) and not is_number(cell):
        data = base64.b64decode(cell + "==")
        values = np.frombuffer(data[: len(data) // 4 * 4], "<f4")
        if len(data) % 4 or not 1e-4 < np.abs(values).max() < 1e6:
            raise ValueError(f"{place(row)} holds {cell[:20]!r}, which is no base64 of float32.")
        return values
    if ";" in cell and "," in cell:  # Decimal commas.
        return cell.strip("[](){} ").split(";")
    return [[]] if _TWO_LISTS.search(cell) else _plain(cell).split()


def _plain(text: str) -> str:
    has_words = "(" in text or ":" in text or text[:1].isalpha()
    return (_WRAPPING.sub(" ", text) if has_words else text).translate(_SPACING)


def to_texts(cells: Sequence[Any], place: Place, *, allow_empty: bool = False) -> list[str]:
    """Strings as typed, less the spaces around them, and with accents composed (NFC)."""
    filled = [cell if allow_empty or not is_blank(cell) else "" for cell in cells]
    texts = (unicodedata.normalize("NFC", text) for text in to_ids(filled, place, allow_empty))
    # Where every space is a no-break one, copying from a web page made them so.
    return [text if " " in text else text.replace("\xa0", " ") for text in texts]


def to_optional_texts(cells: Sequence[Any], place: Place) -> list[str]:
    return to_texts(
        ["" if cell is None or cell != cell else cell for cell in cells], place, allow_empty=True
    )


def to_ids(cells: Sequence[Any], place: Place, allow_empty: bool = False) -> list[str]:
    for row, cell in enumerate(cells):
        if isinstance(cell, list | dict | bytes | np.ndarray):
            raise ValueError(f"{place(row)} holds {cell!r:.40}, which is not a text.")
        if cell is None or cell != cell or not (allow_empty or _as_string(cell)):
            raise ValueError(f"{place(row)} has no value. Fill it in, or delete the row.")
    return [_as_string(cell) for cell in cells]


def to_languages(cells: Sequence[Any], place: Place) -> list[str]:
    return [language_code(text) for text in to_texts(cells, place)]


def language_code(text: str) -> str:
    """ "EN" and "en." are "en". What follows a hyphen, as in "zh-CN", keeps its case."""
    first, *rest = re.split("([-_])", unicodedata.normalize("NFKC", text).strip(" ."), maxsplit=1)
    return "".join([first.lower(), *rest])


def merge_spellings(labels: list[str]) -> list[str]:
    """Give labels that differ in letter case, width or a final period their commonest form."""
    usual: dict[str, str] = {}
    forms = {}
    for label, _ in Counter(labels).most_common():
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        forms[label] = usual.setdefault(key, label) if len(key) > 1 else label
    if merged := [f"{label!r} as {form!r}" for label, form in forms.items() if label != form]:
        warnings.warn(f"Read the label {', '.join(merged[:5])}.", stacklevel=2)
    return [forms[label] for label in labels]


def _as_string(cell: Any) -> str:
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).strip(" \t\r\n")


def _as_people_write(grid: Sequence[Sequence[Any]], place: Place) -> NDArray[np.float64]:
    """The slow way, for decimal commas and typographic minus signs, and to name a bad cell."""
    numbers = np.empty((len(grid), len(grid[0])))
    with_comma, with_point = [], None
    for row, cells in enumerate(grid):
        for column, cell in enumerate(cells):
            if not is_number(cell):
                raise _not_a_number(cell, place(row, column))
            text = str(cell).replace("\u2212", "-")
            if "," in text:
                with_comma.append((row, column, text))
            elif isinstance(cell, str) and "." in text:
                with_point = text
            numbers[row, column] = as_number(cell)
    could_be_thousands = all(_THOUSANDS.fullmatch(text) for _, _, text in with_comma)
    if with_comma and (with_point or (could_be_thousands and not place.decimal_comma)):
        row, column, text = with_comma[0]
        raise ValueError(
            f"{place(row, column)} holds {text!r}, whose comma could mark decimals or "
            "thousands. Write all numbers with a decimal point and no thousands separator."
        )
    return numbers


def _not_a_number(cell: Any, where: str) -> ValueError:
    if isinstance(cell, str) and cell == "...":
        return ValueError(f"{where} holds '...': it was cut short when it was saved. Use Parquet.")
    if is_blank(cell):
        return ValueError(f"{where} has no number. Fill it in, or delete the row.")
    return ValueError(f"{where} holds {str(cell)[:40]!r}, which is not a plain, finite number.")
