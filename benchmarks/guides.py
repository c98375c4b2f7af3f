"""Follow the four guides on their real data, and print what a reader would see, with the times.

Files that the SKISO_DATA folder holds are copied from there, and not downloaded.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from common import parser

DOCS = Path(__file__).resolve().parent.parent / "docs"
GUIDES = ["search", "smaller-index", "topics", "duplicates"]


def steps(page: str) -> Iterator[list[str] | str]:
    """In order, each command as its words, and each piece of Python as its source."""
    for kind, code in re.findall(r"^```(sh|python)\n(.*?)^```", page, re.M | re.S):
        if kind == "python":
            yield code
        else:
            yield from map(shlex.split, code.replace("\\\n", "").splitlines())


def follow(guide: str) -> None:
    namespace: dict = {}
    for step in steps((DOCS / f"{guide}.md").read_text(encoding="utf-8")):
        print(f"\n$ {shlex.join(step) if isinstance(step, list) else 'python'}", flush=True)
        if isinstance(step, str):
            exec(step, namespace)
        elif step[0] == "skiso":
            subprocess.run([sys.executable, "-m", *step], check=True)
        else:
            name = step[step.index("-o") + 1] if "-o" in step else step[-1].rpartition("/")[2]
            if kept := list(Path(os.environ.get("SKISO_DATA", DOCS)).glob(f"*/{name}")):
                shutil.copyfile(kept[0], name)
            else:
                subprocess.run(step, check=True)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--guides", nargs="+", choices=GUIDES, default=GUIDES)
    arguments.add_argument("--folder", help="where the files stay (default: nowhere)")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(options.folder or scratch)
        for guide in options.guides:
            start = time.perf_counter()
            follow(guide)
            print(f"\n{guide}: {time.perf_counter() - start:.0f} s", flush=True)
        os.chdir(DOCS)
