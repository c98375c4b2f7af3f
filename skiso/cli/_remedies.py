"""A diagnosis's remedies, as commands on the user's own files."""

import dataclasses
from pathlib import Path
from typing import Any

from sklearn.utils import Bunch

from skiso.cli._commands import ENCODING, PROMPTS, READING, command, given
from skiso.datasets._search import is_search_folder
from skiso.diagnostics import Diagnosis
from skiso.diagnostics._findings import Remedy

_QUERIES, _JUDGEMENTS, _PAIRS = "QUERIES.csv", "JUDGEMENTS.tsv", "PAIRS.csv"
_STAND_INS = {
    _QUERIES: f" For {_QUERIES}, give a file of your queries.",
    _JUDGEMENTS: (
        f" In {_JUDGEMENTS}, each line has a query's id, the id of a document that answers it, "
        "and 1. In a file without ids, the rows are numbered from 0."
    ),
    _PAIRS: f" In {_PAIRS}, each row has two texts or vectors, then yes or no: are they the same?",
}


def with_commands(diagnosis: Diagnosis, file: Path, queries: Path | None, data: Bunch) -> Diagnosis:
    spell = _Remedies(file, queries, data, diagnosis.measures["width"]).spell
    commands = [[spell(remedy) for remedy in own] for own in diagnosis._remedies]
    findings = [
        text + "".join(own for name, own in _STAND_INS.items() if f" {name} " in " ".join(lines))
        for text, lines in zip(diagnosis.findings, commands, strict=True)
    ]
    return dataclasses.replace(diagnosis, findings=findings, commands=commands)


@dataclasses.dataclass
class _Remedies:
    file: Path
    queries: Path | None
    data: Bunch
    width: int

    def spell(self, remedy: Remedy) -> str:
        is_judged = is_search_folder(self.file) or self.data.kind == "pairs"
        words: tuple[Any, ...]
        match remedy:
            case "hubs" if not is_judged:
                return self._fit("corpus", "--queries", self.queries or _QUERIES, by_side=True)
            case "search" | "hubs":
                return self._compare("best.skiso")
            case "bytes" if is_judged:
                return self._compare("small.skiso", "--max-bytes", max(self.width // 8, 1))
            case "bytes":
                return self._fit("rotate")
            case "topics" if self.data.labels is not None:
                words = self.file, "--task", "clustering", "--save", "topics.skiso"
                return command("compare", *words, *self._of_documents(), repeating=READING)
            case "topics":
                return self._fit("neighbours", "--normalize")
            case "zca":
                return self._fit("zca", "--regularization", 10)
            case "languages":
                return self._fit("centre-each-language")
            case "duplicates" if self._pair_task() == "duplicates":
                return self._compare("best.skiso")
            case "duplicates":
                words = _PAIRS, "--task", "duplicates", "--save", "duplicates.skiso"
                return command("compare", *words, *self._of_documents())

    def _fit(self, method: str, *words: Any, by_side: bool = False) -> str:
        encoding = given(*ENCODING, *PROMPTS) if by_side else self._of_documents()
        words = self.file, "--method", method, *words, "-o", f"{method}.skiso", *encoding
        return command("fit", *words, repeating=READING)

    def _compare(self, save: str, *more: Any) -> str:
        words: tuple[Any, ...] = (self.file, "--task", "search")
        options: tuple[str, ...] = ("queries", "column", "encoding", *PROMPTS)
        if task := self._pair_task():
            words, options = (self.file, "--task", task), READING + PROMPTS * (task == "retrieval")
        elif not is_search_folder(self.file):
            files = "--corpus", self.file, "--queries", self.queries or _QUERIES
            words, options = (_JUDGEMENTS, "--task", "search", *files), options[1:]
        return command("compare", *words, *more, "--save", save, repeating=ENCODING + options)

    def _pair_task(self) -> str | None:
        if self.data.kind != "pairs":
            return None
        if self.data.scores is None:
            return "retrieval"
        return "duplicates" if set(self.data.scores) <= {0, 1} else "sts"

    @staticmethod
    def _of_documents() -> list[str]:
        """The encoder's options, for a command that knows no queries."""
        if not (prompt := given("document_prompt")):
            return given(*ENCODING)
        return [*given(*(name for name in ENCODING if name != "prompt")), "--prompt", prompt[1]]
