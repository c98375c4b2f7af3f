"""Run row blocks on threads, within the caller's limit on BLAS threads."""

import contextlib
import functools
import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeAlias

from threadpoolctl import ThreadpoolController

Map: TypeAlias = Callable[..., Iterator[Any]]

_POOL_IN_USE = threading.Lock()


@contextlib.contextmanager
def threaded_map(*, when: bool, max_threads: float = math.inf) -> Iterator[Map]:
    """An ordered ``map`` that takes over BLAS's threads, and so never adds to them.

    BLAS's thread count belongs to the whole process, so one call at a time may lower it.
    Calls from other threads meanwhile, and nested ones, get the plain ``map``. So does a
    call for which BLAS has more than ``max_threads``, which then threads each product itself.
    ``when`` says whether there is enough work to pay for a pool, which takes milliseconds.
    """
    if not when or not _POOL_IN_USE.acquire(blocking=False):
        yield map
        return
    try:
        blas = ThreadpoolController().select(user_api="blas")
        n_threads = min((library["num_threads"] for library in blas.info()), default=1)
        if 1 < n_threads <= max_threads:
            with blas.limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
                yield functools.partial(_map_ahead, pool, n_threads)
        else:
            yield map
    finally:
        _POOL_IN_USE.release()


def blas_limit_to_oneself() -> contextlib.AbstractContextManager[Any]:
    """For a call that itself lowers BLAS's threads, and would put back a pool's count of 1."""
    return _POOL_IN_USE


def _map_ahead(
    pool: ThreadPoolExecutor, n_ahead: int, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """Unlike ``pool.map``, it holds only a few unread results, which may be large."""
    pending: deque[Future[Any]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) > n_ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
