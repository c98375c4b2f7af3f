"""Settings and helpers that the benchmarks share."""

import argparse
import os
from pathlib import Path

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")

OUTPUT = Path(__file__).resolve().parent / "output"
CACHE = OUTPUT / "cache"

MBERT = "google-bert/bert-base-multilingual-cased"
XLMR = "FacebookAI/xlm-roberta-base"
STS17_TRACKS = ["ar-ar", "ar-en", "es-es", "es-en", "es-en-wmt", "tr-en", "en-en"]


def parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def show(title: str, table: object, digits: int = 2) -> None:
    text = table.to_string(float_format=f"{{:.{digits}f}}".format, na_rep="-")
    print(f"\n{title}\n{text}", flush=True)
