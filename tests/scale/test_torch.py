import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone

from skiso import LanguageEraser, PerLanguage, STSScorer, Whitener, diagnose
from tests.helpers import graded_pairs

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
pytestmark = pytest.mark.parametrize("device", DEVICES)


@pytest.fixture(autouse=True)
def no_whole_copies(monkeypatch, small_blocks):
    """On a GPU, NumPy cannot read a tensor. Make that so on the CPU too."""

    def refuse(*args, **kwargs):
        raise AssertionError("NumPy read a tensor directly")

    monkeypatch.setattr(torch.Tensor, "__array__", refuse)


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        (torch.float64, torch.float64),
        (torch.float32, torch.float32),
        (torch.bfloat16, torch.float32),
        (torch.int8, torch.float32),
    ],
)
def test_tensor_in_tensor_out(estimator, X, given, returned, device):
    tensor = torch.tensor(4 * X).to(device, given)
    weights = np.arange(len(X)) % 3
    same = tensor.to("cpu", returned).numpy()
    expected = clone(estimator).fit(same, sample_weight=weights).transform(same)
    result = estimator.fit(tensor, sample_weight=torch.tensor(weights)).transform(tensor)
    assert (result.dtype, result.device) == (returned, tensor.device)
    assert_allclose(result.cpu().numpy(), expected, atol=1e-4)
    assert not any(isinstance(value, torch.Tensor) for value in vars(estimator).values())
    assert_allclose(estimator.transform(same), expected, atol=1e-4)


def test_gradients_flow_through_transform(estimator, X, device):
    tensor = torch.tensor(X, device=device, requires_grad=True)
    rows = tensor[::200].detach().requires_grad_()
    assert torch.autograd.gradcheck(estimator.fit(tensor).transform, rows, fast_mode=True)


def test_measures(measure, X, device):
    tensor, expected = torch.tensor(X, device=device, requires_grad=True), measure(X)
    result = measure(tensor)
    if np.ndim(expected):
        assert result.device == tensor.device
        result = result.cpu().numpy()
    assert np.size(expected)
    assert_allclose(result, expected)


def test_nan_and_shapes_are_named(estimator, X, device):
    tensor = torch.tensor(X, device=device)
    fitted = clone(estimator).fit(tensor)
    with pytest.raises(ValueError, match=r"shape \(n, width\), got torch.float64 of shape \(20,\)"):
        fitted.transform(tensor[0])
    tensor[700, 5] = torch.nan
    for call in estimator.fit, fitted.transform:
        with pytest.raises(ValueError, match="NaN in row 700, column 5"):
            call(tensor)


def test_the_rest_of_the_library_reads_tensors(X, device):
    tensor, language = torch.tensor(X, device=device), np.repeat(["a", "b", "c"], 400)
    for transformer in LanguageEraser(method="leace"), PerLanguage():
        expected = clone(transformer).fit_transform(X, language=language)
        result = transformer.fit_transform(tensor, language=language)
        assert_allclose(torch.as_tensor(result).cpu().numpy(), expected, atol=1e-9)
    whitener = Whitener().fit(tensor)
    assert torch.allclose(whitener.inverse_transform(whitener.transform(tensor)), tensor)
    assert diagnose(tensor, language).findings == diagnose(X, language).findings
    pairs, gold = graded_pairs()
    assert STSScorer()(None, torch.tensor(pairs), gold) == STSScorer()(None, pairs, gold)
