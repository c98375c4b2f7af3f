"""Progress bars that stay hidden for short work."""

import sys

from tqdm.auto import tqdm

SECONDS_BEFORE_PROGRESS = 3


def progress_bar(title: str, total: int | None, unit: str, *, show: bool = True) -> tqdm:
    hidden = not show or total == 0
    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        delay=SECONDS_BEFORE_PROGRESS,
        disable=hidden,
        mininterval=0.1 if sys.stderr and sys.stderr.isatty() else 5,  # A log keeps every update.
    )
