"""One file per task. The file's name is the task's, and it defines ``TASK``, a ``Task`` class."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skiso.selection._task import Task

NAMES = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]


def task_class(name: str) -> "type[Task]":
    from skiso._core.params import check_choice

    check_choice("task", name, NAMES)
    return importlib.import_module(f"{__name__}.{name}").TASK
