"""An ONNX graph of standard operators."""

from typing import Any

import numpy as np
from sklearn.preprocessing import Normalizer

from skiso._core.extras import require
from skiso._core.neighbours import Centres
from skiso.export._stages import vector_stages
from skiso.transforms import Affine, ClusterNullifier

_OPSET = 13
_REDUCTIONS = {"l1": "ReduceL1", "l2": "ReduceL2", "max": "ReduceMax"}


def to_onnx(estimator: Any, *, language: Any = None, normalize: bool | None = None) -> Any:
    """Turn a fitted correction into an ``onnx.ModelProto``.

    The graph takes "vectors" and gives "corrected", both float32 of shape (batch, width).

    Parameters
    ----------
    estimator : fitted transformer
        What :func:`to_affine` takes, :class:`~skiso.ClusterNullifier` and ``Normalizer``.
    language : label, optional
        Which map of a :class:`~skiso.PerLanguage` to take.
    normalize : bool, optional
        True ends the export in scaling to length 1, and False leaves such a last step out.
        By default the export is the estimator's ``transform``.

    Examples
    --------
    >>> import numpy as np
    >>> import onnxruntime
    >>> from skiso import AllButTheTop
    >>> from skiso.export import to_onnx
    >>> graph = to_onnx(AllButTheTop(0).fit([[1, 10], [3, 20]]))
    >>> session = onnxruntime.InferenceSession(graph.SerializeToString())
    >>> session.run(None, {"vectors": np.float32([[2, 16]])})
    [array([[0., 1.]], dtype=float32)]
    """
    onnx = require("onnx", extra="export", needed_by="to_onnx")
    stages, width_in = vector_stages(estimator, language, normalize)
    graph, rows, width = _Graph(onnx), "vectors", width_in
    for stage in stages:
        if isinstance(stage, Affine):
            mean, matrix, bias = stage._arrays()
            product = graph.op("MatMul", graph.op("Sub", rows, mean), matrix)
            rows, width = graph.op("Add", product, bias), len(bias)
        elif isinstance(stage, ClusterNullifier):
            rows = _nullify(graph, rows, stage)
        else:
            rows = _normalize(graph, rows, stage)
    graph.nodes[-1].output[0] = "corrected"

    helper = onnx.helper
    vectors, corrected = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", own])]
        for name, own in (("vectors", width_in), ("corrected", width))
    )
    body = helper.make_graph(graph.nodes, "correction", vectors, corrected, graph.constants)
    # The oldest file version that has this opset, so that older runtimes open it.
    return helper.make_model_gen_version(
        body, producer_name="skiso", opset_imports=[helper.make_opsetid("", _OPSET)]
    )


class _Graph:
    def __init__(self, onnx: Any) -> None:
        self._onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node on earlier outputs, by name, and on constants. Return its output's name."""
        names = [own if isinstance(own, str) else self._constant(own) for own in inputs]
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(self._onnx.numpy_helper.from_array(np.asarray(values, "f4"), name))
        return name


def _nullify(graph: _Graph, rows: str, stage: ClusterNullifier) -> str:
    """Every cluster's components in one product, with those of other clusters masked out."""
    centres = Centres.of(stage.cluster_centers_)
    closeness = graph.op("MatMul", graph.op("Sub", rows, centres.origin), centres.offsets)
    labels = graph.op("ArgMax", graph.op("Sub", closeness, centres.half_norms), axis=1, keepdims=0)
    centred = graph.op("Sub", rows, graph.op("Gather", stage.cluster_centers_, labels))
    n_clusters, n_components, width = stage.components_.shape
    if n_components == 0:
        return centred
    axes = stage.components_.reshape(-1, width)
    own = graph.op("Gather", np.eye(n_clusters).repeat(n_components, axis=1), labels)
    parts = graph.op("Mul", graph.op("MatMul", centred, axes.T), own)
    return graph.op("Sub", centred, graph.op("MatMul", parts, axes))


def _normalize(graph: _Graph, rows: str, stage: Normalizer) -> str:
    norms = graph.op(_REDUCTIONS[stage.norm], graph.op("Abs", rows), axes=[1])
    # scikit-learn leaves a row of next to no length as it is.
    is_zero = graph.op("Less", norms, 10 * np.finfo(np.float32).eps)
    return graph.op("Div", rows, graph.op("Where", is_zero, 1, norms))
