"""Limits on the size of a stored vector, and the candidates that meet one in bytes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import Normalizer

from skiso._core.compose import chain, own_steps
from skiso._core.params import check_flag, check_integer
from skiso.evaluation import PairSimilarity
from skiso.exceptions import Option, OptionError
from skiso.selection._candidates import Candidate, Situation
from skiso.transforms import Affine, Quantizer, Rotator


class Budget(NamedTuple):
    max_width: int | None
    max_bytes: int | None
    hamming: bool
    rescore: int | None

    def check(self) -> None:
        for name in "max_width", "max_bytes", "rescore":
            check_integer(name, getattr(self, name), minimum=1, optional=True)
        check_flag("hamming", self.hamming)
        for name in "hamming", "rescore":
            if getattr(self, name) and self.max_bytes is None:
                raise OptionError(Option(name), " needs a budget: set ", Option("max_bytes"), ".")

    def allows(self, width: int, n_bytes: float | None) -> bool:
        is_narrow = self.max_width is None or width <= self.max_width
        return is_narrow and (self.max_bytes is None or (n_bytes or 4 * width) <= self.max_bytes)

    def __str__(self) -> str:
        limits = [f"width {self.max_width}"] * bool(self.max_width)
        return (
            " and ".join(limits + [f"{self.max_bytes} bytes"] * bool(self.max_bytes)) + " or less"
        )

    def binds(self, width: int) -> bool:
        """Whether float32 vectors of this width take too many bytes, or bits are asked for."""
        return self.max_bytes is not None and (self.hamming or 4 * width > self.max_bytes)

    def baselines(self, case: Situation) -> Iterator[Candidate]:
        """What people do without skiso."""
        assert self.max_bytes is not None
        widest = min(case.width, self.max_width or case.width)
        first = np.eye(case.width, min(8 * self.max_bytes, widest))
        cut = [Affine(first)] * (first.shape[1] < case.width)
        yield Candidate("plain sign bits", chain([*cut, Normalizer(), self._quantizer(1)]))
        if (n_floats := min(self.max_bytes // 4, widest)) and not self.hamming:
            yield Candidate("plain truncation", Affine(np.eye(case.width, n_floats)))

    def crossed(self, base: Candidate, case: Situation) -> Iterator[Candidate]:
        """A correction, followed by each way of spending the bytes that is worth trying."""
        steps = own_steps(base.estimator)
        if steps and isinstance(steps[-1], Quantizer):
            yield base._replace(estimator=chain([*steps[:-1], self._quantizer(steps[-1].bits)]))
            return
        layouts = [(*own, "itq") for own in self._layouts(case.width)]
        for width, bits, method in [*layouts, (*layouts[0][:2], "random")]:
            rotator = Rotator(method, n_components=width, random_state=case.seed)
            name = f"{base.name}, {width} x {bits} bit{'s' * (bits > 1)}"
            tail = [rotator, Normalizer(), self._quantizer(bits)]
            yield Candidate(
                name + ", random" * (method == "random"),
                chain(steps + tail),
                base.view,
                head=base.estimator,
            )

    def _layouts(self, width: int) -> list[tuple[int, int]]:
        """The two widest pairs of a width and bits that use the budget."""
        assert self.max_bytes is not None
        # Between bits, more of them than dimensions still help.
        widest = min(self.max_width or 4 * width, 4 * width if self.hamming else width)
        layouts = {min(8 * self.max_bytes // bits, widest): bits for bits in (1, 2, 4, 8)}
        return [(min(8 * self.max_bytes, widest), 1)] if self.hamming else list(layouts.items())[:2]

    def _quantizer(self, bits: int) -> Quantizer | PairSimilarity:
        if self.hamming:
            return Quantizer(bits)
        return PairSimilarity(Quantizer(bits), query_transformer="passthrough")
