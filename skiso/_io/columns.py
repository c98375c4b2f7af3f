"""Decide which column plays which role: by the user's word, by its name, or by its content."""

import re
import statistics
from collections import Counter
from typing import Any

from skiso._core.moments import check_width
from skiso._io.cells import as_number, is_flag, is_number, is_vector
from skiso._io.names import KNOWN, NAMES, NOT_VECTORS, OTHERS_IDS, SIDES, is_id_name, is_vector_name
from skiso._io.rows import Options, Row, Table, is_blank, key_of
from skiso.exceptions import Option, OptionError

ROLES = {
    "vectors": ["vector", "id", "label", "language", "group"],
    "texts": ["text", "id", "label", "language", "group"],
    "pairs": ["first", "second", "score", "id", "language", "language1", "language2", "group"],
    # A file of its own, for samples that have none.
    "labels": ["label", "id"],
    "scores": ["score", "id"],
}
_SAMPLE_ROLES = ("text", "vector", "first", "second")


class WrongKindError(OptionError):
    """The table does not hold the kind of sample that was asked for."""


class NoSuchColumnError(OptionError):
    """The user named a column that the table lacks."""


class Columns:
    """``roles`` gives each role's column. "vector" may take many, one per dimension."""

    def __init__(self, table: Table, sample: list[Row], kind: str, options: Options) -> None:
        chosen, roles = options.columns, ROLES[kind] + ["title"] * options.keyed
        self.names = table.names or [""] * table.width
        self._has_header = table.names is not None
        self._cells = [
            [cell for cell in column if not is_blank(cell)]
            for column in zip(*(row.cells for row in sample[:200]), strict=True)
        ]
        self._n_rows = len(sample[:200])
        self._kinds = [_kind_of(cells) for cells in self._cells]
        self._keys = [key_of(name) for name in self.names]
        self._chosen = chosen
        self.roles: dict[str, list[int]] = {"range": [table.width - 1] * (table.id_name == "")}
        for role, name in chosen.items():
            if role not in roles:
                raise WrongKindError(f"the roles for {kind} are {roles}, got {role!r}.")
            if name is None and role in _SAMPLE_ROLES:
                raise ValueError(f"{role!r} is the data itself, so it needs a column.")
            self.roles[role] = [] if name is None else [self._find(name)]
        if (sides := self._named_sides()) and self.roles.keys().isdisjoint(_SAMPLE_ROLES):
            has_own_text = "text" in self._keys and self._keys.index("text") not in sides
            if kind == "pairs":
                self.roles["first"], self.roles["second"] = [sides[0]], [sides[1]]
            elif all(map(self.holds_vectors, sides)) or (kind == "texts" and not has_own_text):
                raise self._unclear(ROLES[kind][0], sides)
        if "id" not in self.roles and len(self.names) > 1:
            self._find_id(table.id_name, kind)
        for role in ROLES[kind] if len(self.names) > 1 else ROLES[kind][:1]:
            self._by_name(role)
        self._find_row_numbers()
        if options.keyed:
            self._find_id_and_title()
        finders = {
            "vectors": self._find_vector,
            "texts": self._find_text,
            "pairs": self._find_sides,
        }
        finders.get(kind, lambda: self._find_only(ROLES[kind][0]))()
        self.roles.setdefault("id", self.roles["range"])
        self.roles = {role: self.roles[role] for role in roles if self.roles.get(role)}

    def title(self, column: int) -> str:
        return f"column {self.names[column]!r}" if self.names[column] else f"column {column + 1}"

    def holds_vectors(self, column: int) -> bool:
        return self._kinds[column] == "vector"

    def holds_numbers(self, column: int) -> bool:
        return self._kinds[column] == "number"

    def left(self) -> list[str]:
        """The columns that are not read, other than a frame's index."""
        return [self.title(i) for i in self._free() if self._keys[i] or not self._has_header]

    def listing(self) -> str:
        """Every column, with a value from it."""
        seen = [
            f"{self.title(column).removeprefix('column ')} ({_example(cells)})"
            for column, cells in enumerate(self._cells[:12])
        ]
        return f"The columns are {', '.join(seen)}{', ...' * (len(self._cells) > 12)}."

    def _find(self, name: str | int) -> int:
        for matches in (
            [i for i, own in enumerate(self.names) if own == name],
            [i for i, key in enumerate(self._keys) if key and key == key_of(name)],
            [i for i, own in enumerate(self.names) if own.endswith(f".{name}")],
            [i for i in range(len(self.names)) if str(i + 1) == str(name)],
        ):
            if len(matches) > 1:
                raise ValueError(f"{len(matches)} columns are named {name!r}. Give its number.")
            if matches:
                return matches[0]
        raise NoSuchColumnError(f"it has no column {name!r}. {self.listing()}")

    def _free(self, *kinds: str) -> list[int]:
        taken = {column for columns in self.roles.values() for column in columns}
        return [
            column
            for column, kind in enumerate(self._kinds)
            if column not in taken and (not kinds or kind in kinds)
        ]

    def _by_name(self, role: str) -> None:
        for names in NAMES.get(role, []) if role not in self.roles else []:
            found = [column for column in self._free() if self._keys[column] in names]
            if role == "score" and "label" in names:  # Unless the labels are words.
                found = [column for column in found if self._holds_scores(column)]
            if role == "id":
                found = [column for column in found if self._cells[column]]
            # "doc" may be a document's number, and "emb" the first of emb, emb.1 and emb.2.
            if role == "vector" or (role == "text" and "text" not in names):
                found = [column for column in found if self._kinds[column] != "number"]
            if len(found) > 1 and role != "id":
                raise self._unclear(role, found)
            if found:
                self.roles[role] = found[:1]
                return

    def _named_sides(self) -> list[int]:
        for sides in SIDES:
            if all(self._keys.count(key) == 1 for key in sides):
                found = [self._keys.index(key) for key in sides]
                # "embedding1" and "embedding2" may also be two dimensions of one vector.
                if not all(self._kinds[column] == "number" for column in found):
                    return found
        return []

    def _find_id(self, index: str | None, kind: str) -> None:
        """A column such as "chunk_id" or the file's own index, unless one has a usual name."""
        free = self._free("number", "word", "text")
        usual = [i for i in free if self._keys[i] in NAMES["id"][1] and self._is_unique(i)]
        found = [i for i in free if self._keys[i] == "customid"]  # Beside an API's own "id".
        if not (found or usual) and set(NAMES["id"][0]).isdisjoint(self._keys):
            # A user's id is the row's own only where it leads a table of vectors.
            leads = [i for i, key in enumerate(self._keys) if key not in ("", *NAMES["id"][2])][:1]
            found = [i for i in free if index and self.names[i] == index]
            ids = [i for i in free if is_id_name(self.names[i])]
            found += [i for i in ids if not OTHERS_IDS.search(self._keys[i])]
            found += [i for i in leads if i in ids and kind == "vectors"]
            found = [i for i in found if self._is_unique(i) and self._keys[i] not in KNOWN]
        if found:
            self.roles["id"] = found[:1]

    def _find_row_numbers(self) -> None:
        """Columns that pandas wrote as its index, or a nameless one that counts the rows."""
        free = self._free("number", "word") if len(self.names) > 1 else []
        self.roles["index"] = [i for i in free if self._keys[i] in NAMES["id"][2]]
        if 0 in free:
            values = [str(cell).strip() for cell in self._cells[0]]
            counts = any(values == [str(i + n) for i in range(len(values))] for n in (0, 1))
            if not self._keys[0] if self._has_header else counts and len(values) > 2:
                self.roles.setdefault("id" if "id" not in self.roles else "index", []).append(0)

    def _find_id_and_title(self) -> None:
        if "id" not in self.roles and len(self.names) > 1 and 0 in self._free("number", "word"):
            is_dimension = self._kinds[0] == "number" and not self._whole_numbers(0)
            self.roles["id"] = [] if is_dimension else [0]
        if "title" not in self.roles and ("text" in self.roles or "vector" in self.roles):
            self.roles["title"] = [i for i in self._free() if self._keys[i] == "title"][:1]

    def _find_only(self, role: str) -> None:
        if role not in self.roles:
            if len(left := self._free()) != 1:
                raise self._unclear(role, left)
            self.roles[role] = left

    def _find_text(self) -> None:
        if "text" not in self.roles:
            found = self._texts(1) or (self._free() if len(self._free()) == 1 else [])
            if len(found) != 1 or self._kinds[found[0]] == "vector":
                raise self._unclear("text", found if len(found) > 1 else [])
            self.roles["text"] = found
        if not any(self._cells[column] for column in self.roles["text"]):
            raise ValueError(f"its column of texts is empty. {self.listing()}")
        self._find_label()

    def _find_sides(self) -> None:
        missing = [side for side in ("first", "second") if side not in self.roles]
        ids = [i for i, key in enumerate(self._keys) if key.endswith("id") or self._are_codes(i)]
        words = set(self._free("word")) - set(ids)
        if missing and len(ids) > 1 and not (words or self._free("text", "vector")):
            raise ValueError(
                "it holds pairs of ids, as relevance judgements do. Read those with read_search, "
                "or compare them under the task 'search'."
            )
        flags = [i for i in self._free("word", "other") if self._holds_scores(i)]
        if "score" not in self.roles and len(flags) == 1:
            self.roles["score"] = flags
        self._by_name("label")  # So that a column of classes is not taken for a side.
        found = (self._free("vector") or self._texts(len(missing))) if missing else []
        if len(found) != len(missing):
            raise self._unclear(missing[0], found if len(found) > len(missing) else [])
        # Numbered names give the order, wherever the columns stand.
        if len({re.sub(r"[12ab]$", "", self._keys[column]) for column in found}) == 1:
            found.sort(key=self._keys.__getitem__)
        found.sort(key=lambda column: not re.search("quer|question", self._keys[column]))
        self.roles |= {side: [column] for side, column in zip(missing, found, strict=True)}
        if "score" not in self.roles:
            numbers = list(filter(self._could_be_scores, self._free("number")))
            if len(numbers) > 1:
                raise self._unclear("score", numbers)
            self.roles["score"] = numbers

    def _holds_scores(self, column: int) -> bool:
        return self._kinds[column] == "number" or (
            bool(self._cells[column]) and all(map(is_flag, self._cells[column]))
        )

    def _could_be_scores(self, column: int) -> bool:
        """Not ids, years or row numbers."""
        if self._keys[column].endswith(("id", "index")) or "unnamed" in self._keys[column]:
            return False
        whole = self._whole_numbers(column)
        return not whole or (
            max(whole) <= 100 and not (len(whole) > 11 and self._are_distinct(column))
        )

    def _whole_numbers(self, column: int) -> list[float]:
        """The column's numbers, if all are whole."""
        values = [as_number(cell) for cell in self._cells[column] if is_number(cell)]
        return values if all(value.is_integer() for value in values) else []

    def _find_vector(self) -> None:
        if "vector" not in self.roles:
            lists = [i for i in self._free("vector") if self._keys[i] not in NOT_VECTORS]
            named = [
                i for i in self._free("vector", "word", "text") if is_vector_name(self.names[i])
            ]
            is_long = [i for i in named if i in lists or _mean_length(self._cells[i]) > 10]
            lists = is_long if len(is_long) == 1 else lists or is_long
            if len(lists) > 1:
                raise self._unclear("vector", lists)
            dimensions = [] if lists else self._dimensions()
            # A score or two beside texts make no vector.
            is_wide = len(dimensions) > 2 * len(self._free("text"))
            self.roles["vector"] = lists or (dimensions if is_wide else [])
        if not self.roles["vector"]:
            raise self._unclear("vector", [])
        check_width(len(self.roles["vector"]))
        words = [column for column in self._free("word", "text") if self._are_distinct(column)]
        if "id" not in self.roles and words[:1] == [0]:
            self.roles["id"] = [0]
        self._find_label()

    def _dimensions(self) -> list[int]:
        """The columns named like x0, x1 and so on, in that order, or else all of numbers."""
        parts = {i: re.fullmatch(r"(\D*)(\d+)", self._keys[i]) for i in self._free()}
        numbered = {i: (match[1], int(match[2])) for i, match in parts.items() if match}
        stems = Counter(stem for stem, _ in numbered.values()).most_common(2)
        if stems and stems[0][1] > 1:
            if len(stems) > 1 and stems[1][1] == stems[0][1]:
                raise ValueError(
                    f"it has two sets of numbered columns, {stems[0][0]}* and {stems[1][0]}*. "
                    "Keep one."
                )
            found = [column for column in numbered if numbered[column][0] == stems[0][0]]
            others = [i for i in self._free("number") if i not in found]
            if not all(self._kinds[column] in ("text", "word") for column in found):
                first = [
                    i for i in others if self.names[min(i + 1, found[0])] == f"{self.names[i]}.1"
                ]
                is_most = len(found) >= sum(not self._whole_numbers(i) for i in others)
                return first + sorted(found, key=numbered.__getitem__) if is_most else []
        found = self._free("number")
        # Leftover numbers are no vector, while one may be hiding in another column.
        hiding = [
            i for i in self._free("word", "text", "other") if _could_hide_vector(self._cells[i])
        ]
        named = [
            i for i in self._free() if is_vector_name(self.names[i]) and not self._holds_scores(i)
        ]
        if not found or hiding or named or (len(found) == 1 and len(self.names) > 2):
            return []
        # A gap among them is a column of missing values, which must not pass unseen.
        found = sorted([*found, *(i for i in self._free("empty") if found[0] < i < found[-1])])
        self._refuse_whole_numbers(found)
        return found

    def _refuse_whole_numbers(self, found: list[int]) -> None:
        if None in self._chosen.values() or len(self._cells[found[0]]) < 4:
            return
        whole = list(filter(self._whole_numbers, found))
        edges = [column for column in whole if column in (found[0], found[-1])]
        rest = [column for column in found if column not in whole]
        are_outside = len(rest) > 1 and not any(rest[0] < column < rest[-1] for column in whole)
        if edges and (are_outside or len(whole) <= 2) and len(found) > 3:
            raise OptionError(
                f"{self.title(edges[0])} holds whole numbers among fractions, so it could be "
                "ids, labels or a dimension. Say which: ",
                *(Option("columns", {"id": edges[0] + 1}), ", "),
                *(Option("columns", {"label": edges[0] + 1}), " or "),
                *(Option("columns", {"id": None}), "."),
            )

    def _find_label(self) -> None:
        """The one column that is left, if its values recur."""
        left = self._free("number", "word", "text")
        if "label" not in self.roles and len(left) == 1 and not self._are_distinct(left[0]):
            # A constant may be the first class of a sorted file, unless its name says otherwise.
            is_constant = len(set(map(str, self._cells[left[0]]))) == 1
            if not is_constant or self._keys[left[0]] in ("", "y", "target"):
                self.roles["label"] = left

    def _texts(self, n_wanted: int) -> list[int]:
        """Columns of strings, narrowed to the likeliest while they are too many."""
        found = self._free("text", "word")
        for is_likely in (
            lambda column: self._kinds[column] == "text",
            lambda column: self._are_distinct(column) or _mean_length(self._cells[column]) > 30,
        ):
            narrowed = list(filter(is_likely, found))
            if len(found) > n_wanted <= len(narrowed):
                found = narrowed
        return found

    def _is_unique(self, column: int) -> bool:
        return len(set(map(str, self._cells[column]))) == self._n_rows

    def _are_codes(self, column: int) -> bool:
        """Words with digits, in a file without a header."""
        has_digits = all(re.search(r"\d", str(cell)) for cell in self._cells[column])
        return has_digits and self._kinds[column] == "word" and not self._has_header

    def _are_distinct(self, column: int) -> bool:
        return len(set(map(str, self._cells[column]))) > 0.8 * len(self._cells[column])

    def _unclear(self, role: str, found: list[int]) -> ValueError:
        what = {"first": "pairs' first side", "second": "pairs' second side"}.get(role, role)
        problem = f"{len(found)} columns could" if found else "no column seems to"
        error = WrongKindError if role in _SAMPLE_ROLES else OptionError
        problem = f"{problem} hold the {what}. {self.listing()} Choose by name or number with "
        return error(problem, Option("columns", {role: ...}), ".")


def _kind_of(cells: list[Any]) -> str:
    if not cells:
        return "empty"
    for kind, test in ("number", is_number), ("vector", is_vector):
        if 2 * sum(map(test, cells)) > len(cells):
            return kind
    if not any(isinstance(cell, str) for cell in cells):
        return "other"
    # Ids, codes and most labels are one ASCII word; a Chinese sentence has no spaces either.
    are_words = [" " not in str(cell).strip() and str(cell).isascii() for cell in cells]
    return "word" if statistics.mean(are_words) > 0.9 else "text"


def _could_hide_vector(cells: list[Any]) -> bool:
    """Whether cells are nested, binary, or a part of something in brackets."""
    return any(
        isinstance(cell, dict | bytes)
        or re.search(r"^\s*+[\[({].*\d\.\d|\d\.\d++[\])}]\s*$", str(cell)[:200])
        for cell in cells[:5]
    )


def _mean_length(cells: list[Any]) -> float:
    return statistics.mean(len(str(cell)) for cell in cells)


def _example(cells: list[Any]) -> str:
    if not cells:
        return "empty"
    text = " ".join(str(cells[0])[:200].split())
    return repr(text if len(text) <= 24 else text[:21] + "...")
