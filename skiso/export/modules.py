"""The sentence-transformers modules behind exports that stock modules cannot express.

Saved models name these classes by this path, so it never changes. They serve vectors, and
pass no gradients. Importing this module imports torch.
"""

import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sentence_transformers.base.modules import InputModule, Module

from skiso._core.compose import apply, chain, steps_of
from skiso._core.labels import check_language
from skiso._persistence import load, save

__all__ = ["TextPipeline", "VectorCorrection"]

_FILE = "correction.skiso"
_HUB_OPTIONS = ("subfolder", "token", "cache_folder", "revision", "local_files_only")


class VectorCorrection(Module):
    """Applies fitted steps to the sentence vector."""

    config_keys = ["language", "width"]

    def __init__(self, steps: Any, language: Any, width: int) -> None:
        super().__init__()
        self.steps, self.language, self.width = steps, language, width

    def forward(self, features: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        vectors = features["sentence_embedding"]
        corrected = self._apply_steps(self.steps, vectors.detach().float().cpu().numpy())
        return features | {"sentence_embedding": corrected.to(vectors.device)}

    def get_embedding_dimension(self) -> int:
        return self.width

    def save(self, output_path: str, *args: Any, **kwargs: Any) -> None:
        self.save_config(output_path)
        save(self.steps, Path(output_path, _FILE))

    @classmethod
    def load(cls, model_name_or_path: str, **options: Any) -> Self:
        folder = _folder(cls, model_name_or_path, options)
        return cls(load(folder / _FILE), **cls.load_config(str(folder)))

    def _apply_steps(self, steps: Any, X: Any) -> Any:
        result = apply(steps, X, check_language(self.language, len(X)))
        return torch.from_numpy(np.array(result, dtype=np.float32))


class TextPipeline(VectorCorrection, InputModule):
    """Runs a whole pipeline from texts. A saved one holds its encoder's weights."""

    config_keys = ["language", "width", "follows_task"]
    save_in_root = False

    def __init__(self, steps: Any, language: Any, width: int, follows_task: bool = True) -> None:
        super().__init__(steps, language, width)
        self.follows_task = follows_task  # Not as one of two sides, each encoded as it was fitted.
        self.register_buffer("placement", torch.empty(0), persistent=False)  # Follows .to().

    def preprocess(self, inputs: Any, prompt: str | None = None, **kwargs: Any) -> dict[str, Any]:
        return {"texts": list(inputs), "prompt": prompt, "task": kwargs.get("task")}

    def forward(self, features: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        encoder, *rest = steps_of(self.steps)
        encoder = copy.copy(encoder)
        if isinstance(encoder.model, str | Path):
            encoder.set_params(device=str(self.placement.device))
        if features.get("prompt"):
            encoder.set_params(prompt=features["prompt"], prompt_name=None)
        if self.follows_task and features.get("task"):
            encoder.set_params(side=features["task"])
        corrected = self._apply_steps(chain([encoder, *rest]), features["texts"])
        return {"sentence_embedding": corrected.to(self.placement.device)}

    def save(self, output_path: str, *args: Any, **kwargs: Any) -> None:
        encoder, *rest = steps_of(self.steps)
        weights = Path(output_path, "encoder")
        encoder._load().model.save(str(weights), create_model_card=False)
        self.save_config(output_path)
        save(chain([_reading(encoder, weights), *rest]), Path(output_path, _FILE))

    @classmethod
    def load(cls, model_name_or_path: str, **options: Any) -> Self:
        folder = _folder(cls, model_name_or_path, options)
        encoder, *rest = steps_of(load(folder / _FILE))
        # The caller's word to sentence-transformers covers the model inside.
        encoder.set_params(trust_remote_code=bool(options.get("trust_remote_code")))
        steps = chain([_reading(encoder, folder / "encoder"), *rest])
        return cls(steps, **cls.load_config(str(folder)))


def _folder(cls: Any, name: str, options: dict[str, Any]) -> Path:
    return Path(cls.load_dir_path(name, **{k: options[k] for k in _HUB_OPTIONS if k in options}))


def _reading(encoder: Any, weights: Path) -> Any:
    own = {"model": str(weights.resolve()), "revision": None}
    return copy.copy(encoder).set_params(memory_cache=False, progress=False, **own)
