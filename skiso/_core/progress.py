"""Progress bars that stay hidden for short work."""

from tqdm.auto import tqdm

SECONDS_BEFORE_PROGRESS = 3


def progress_bar(title: str, total: int | None, unit: str, *, show: bool = True) -> tqdm:
    hidden = not show or total == 0
    return tqdm(desc=title, total=total, unit=unit, delay=SECONDS_BEFORE_PROGRESS, disable=hidden)
