"""relspace.kernels, against its formulas in NumPy."""

import numpy as np
import pytest
import relspace
import torch
from numpy.testing import assert_allclose, assert_array_equal
from relspace import kernels
from scipy.spatial.distance import cdist
from scipy.special import softmax


@pytest.fixture(params=["numpy", "cpu", "cuda"])
def call(request):
    """call(kernel, ...) passes the matrices as one kind of array, and gives NumPy's."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")

    def run(kernel, *arguments, **options):
        if request.param == "numpy":
            return kernel(*arguments, **options)
        given = [torch.tensor(x, device=request.param) if np.ndim(x) == 2 else x for x in arguments]
        result = kernel(*given, **options)
        assert result.device.type == request.param
        return result.cpu().numpy()

    return run


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def test_gibbs_distributions(call):
    points, prototypes = normal(50, 18)[:, ::2], normal(7, 9)
    expected = softmax(-2 * cdist(points, prototypes), axis=1)
    assert_allclose(call(kernels.gibbs_distributions, points, prototypes, 2), expected, rtol=1e-3)


def test_context_sums(call):
    values, positions = np.abs(normal(30, 4)), normal(30, 2)
    sets = np.arange(30) < 12
    weights = np.exp(-0.5 * cdist(positions, positions)) * (sets[:, None] == sets)
    sums = call(kernels.context_sums, values, positions, [0, 12, 30], alpha=0.5)
    assert_allclose(sums, weights @ values, rtol=1e-4)

    across, down = (positions[None] - positions[:, None]).transpose(2, 0, 1)
    regions = [abs(across) >= abs(down), -down > abs(across), down > abs(across)]
    weights = np.exp(-(across**2 + down**2))
    expected = [weights * (region | np.eye(30, dtype=bool)) @ values for region in regions]
    parts = call(kernels.context_sums, values, positions, alpha=1, squared=True, parts=3)
    assert_allclose(parts, expected, rtol=1e-4)


def test_pyramid_histograms_and_their_intersection(call):
    points = np.array([[-5.0], [1], [9], [8], [-1]])
    centres, children = np.array([[0.0], [-3], [5], [2], [8]]), [1, 3, 3, 5, 5, 5]
    counts = call(kernels.pyramid_histograms, points, [0, 3, 5], centres, children)
    assert_array_equal(counts, [[3, 2, 1, 0, 1], [2, 1, 1, 0, 1]])
    gains = np.array([1, 1, 1, 2, 2])
    matched = np.minimum(counts[:, None], counts) @ gains
    expected = matched / np.sqrt(np.outer(matched.diagonal(), matched.diagonal()))
    assert_allclose(call(kernels.histogram_intersection, counts, counts, gains), expected, 1e-6)


def test_wrong_arguments_are_named():
    good = np.ones((3, 2))
    for wrong, message in [
        (lambda: kernels.gibbs_distributions(good, np.ones((2, 5)), 1), "prototypes"),
        (lambda: kernels.gibbs_distributions(good * np.nan, good, 1), "points"),
        (lambda: kernels.context_sums(good, good, [0, 9], alpha=1), "offsets"),
        (lambda: kernels.context_sums(good, good, alpha=1, parts=2), "parts"),
        (lambda: kernels.histogram_intersection(good, good), "a has type float64"),
        (lambda: kernels.histogram_intersection([[2**40]], [[1]]), "a must hold counts"),
    ]:
        with pytest.raises((relspace.Error, TypeError), match=message):
            wrong()
