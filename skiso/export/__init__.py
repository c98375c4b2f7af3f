"""Run a fitted correction where the embeddings are served."""

from skiso.export._affine import to_affine
from skiso.export._faiss import to_faiss
from skiso.export._onnx import to_onnx
from skiso.export._sentence_transformer import to_sentence_transformer

__all__ = ["to_affine", "to_faiss", "to_onnx", "to_sentence_transformer"]
