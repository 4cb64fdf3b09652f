"""Gradients, against finite differences and against PyTorch's own on the table of all pairs."""

import numpy as np
import pytest
import relspace
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

pytestmark = pytest.mark.filterwarnings("ignore::relspace.InputWarning")
REDUCTIONS = ["none", "mean", "max", "chamfer", "hausdorff", "maxsim"]
ON_GPU = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


def draw(*shape, dtype=torch.float64, device="cpu"):
    values = np.random.default_rng(shape).normal(size=shape)
    return torch.tensor(values, dtype=dtype, device=device, requires_grad=True)


def finite(table):
    return table[table.isfinite()]


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("paired", [False, True])
def test_gradcheck_on_ragged_padded_and_masked_sets(reduce, metric, paired):
    a, b = draw(3, 4, 3), draw(3, 5, 3)
    mask = torch.tensor([[1, 0, 1, 1, 0], [0, 1, 1, 1, 1], [0, 0, 0, 1, 0]]).bool()
    options = {"reduce": reduce, "metric": metric, "paired": paired}

    def padded(a, b):
        return finite(relspace.distances(a, b, lengths_a=[4, 2, 0], mask_b=mask, **options))

    def ragged(a, b):
        rows = relspace.Ragged(b.flatten(0, 1), [0, 6, 15, 15])
        return finite(relspace.distances([a[0], a[1, :1], a[2]], rows, **options))

    assert padded(a, b).dtype == torch.float64
    assert gradcheck(padded, (a, b), fast_mode=True) and gradcheck(ragged, (a, b), fast_mode=True)


@pytest.mark.parametrize(
    "options",
    [
        {"reduce": "none", "neighbors": 6},
        {"reduce": "chamfer", "squared": True},
        {"reduce": "maxsim", "top": 2},
        {"reduce": "hausdorff", "top": 4},
    ],
)
def test_gradcheck_of_other_forms_and_of_a_gallery(options):
    a, b = draw(2, 4, 3), draw(3, 5, 3)
    gallery = relspace.Gallery(b)

    def values(result):
        return result[0] if "top" in options else result

    plain = values(relspace.distances(a.detach(), b.detach(), **options))
    assert_close(values(relspace.distances(a, b, **options)).float(), plain)
    assert_close(values(gallery.distances(a, **options)).float(), plain)
    assert gradcheck(lambda a, b: finite(values(relspace.distances(a, b, **options))), (a, b))
    for candidates in (None, [2, -1, 0], [[1, 2], [0, -1]]):

        def of_queries(a, candidates=candidates):
            return finite(values(gallery.distances(a, candidates=candidates, **options)))

        assert gradcheck(of_queries, (a,), fast_mode=True)


@pytest.mark.parametrize("reduce", ["chamfer", "hausdorff", "maxsim"])
def test_second_derivatives(reduce):
    assert gradgradcheck(lambda a, b: relspace.distances(a, b, reduce), (draw(4, 2), draw(3, 2)))


@pytest.mark.parametrize("device", ["cpu", ON_GPU])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_loss_agrees_with_autograd_on_all_pairs(device, dtype):
    a, b = (draw(*shape, dtype=dtype, device=device) for shape in [(5, 300, 64), (4, 200, 64)])
    pairs = torch.cdist(a.double()[:, None], b.double()[None])
    expected = pairs.amin(3).mean(2) + pairs.amin(2).mean(2)
    table = relspace.distances(a, b, "chamfer")
    assert_close(table, expected.float())
    weights = torch.arange(20.0, device=device).view(5, 4)
    ours, theirs = (torch.autograd.grad((x * weights).sum(), (a, b)) for x in (table, expected))
    assert_close(ours, theirs)


@pytest.mark.parametrize("device", ["cpu", ON_GPU])
@pytest.mark.parametrize("paired", [False, True])
def test_maxsim_and_its_curvature_agree_with_autograd_on_all_pairs(device, paired):
    sides = draw(4, 30, 24, device=device), draw(4, 50, 24, device=device)

    def ours(a, b):
        return relspace.distances(a, b, "maxsim", paired=paired).square().sum()

    def theirs(a, b):
        table = torch.einsum("aid,bjd->abij", a, b).amax(3).sum(2)
        return (table.diagonal() if paired else table).square().sum()

    assert_close(*(torch.autograd.grad(loss(*sides), sides) for loss in (ours, theirs)))
    # hvp differentiates the second derivative once more.
    assert_close(*(torch.autograd.functional.hvp(loss, sides, sides) for loss in (ours, theirs)))


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_float32_has_the_values_and_gradients_of_float64(reduce, metric):
    def results(dtype):
        a, b = draw(4, 9, 20, dtype=dtype), draw(3, 7, 20, dtype=dtype)
        lengths = {"lengths_a": [9, 0, 3, 1], "lengths_b": [0, 7, 2]}
        table = relspace.distances(a, b, reduce, metric=metric, **lengths)
        entries = finite(table)
        gradients = torch.autograd.grad(entries, (a, b), torch.arange(len(entries)).to(dtype))
        return [one.float() for one in (table, *gradients)]

    assert_close(results(torch.float32), results(torch.float64), rtol=1e-4, atol=1e-4)


def test_rows_and_directions_that_tie_for_a_maximum_share_its_gradient():
    a = torch.tensor([[0.0], [2.0]], requires_grad=True)
    relspace.distances(a, torch.ones(1, 1), "hausdorff").backward()
    # Each direction has half. Forward, both rows share that; backward, the first is the match.
    assert_close(a.grad, torch.tensor([[-0.75], [0.25]]))


@pytest.mark.parametrize("reduce", REDUCTIONS[:-1])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_gradient_at_distance_zero_is_zero(reduce, metric):
    rows = draw(6, 3, dtype=torch.float32)
    twice = rows.detach().repeat(2, 1).numpy()  # Ties, and a side that is no tensor.
    relspace.distances(twice, rows, reduce, metric=metric).sum().backward()
    assert not rows.grad.any()


def test_the_backward_pass_keeps_no_table_of_pairs():
    a, b, kept = draw(3000, 3), draw(2000, 3), []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: kept.append(x.numel()) or x, lambda x: x
    ):
        relspace.distances(a, b, "chamfer")
    assert 0 < max(kept) <= a.numel()


def test_without_grad_such_tensors_are_simply_used():
    a = draw(2, 4, 3)
    with torch.no_grad():
        table = relspace.distances(a, list(a))
    assert table.dtype == torch.float32 and not table.requires_grad
    assert_close(table, relspace.distances(a.detach()))


def test_nothing_to_compare_with():
    a, gallery = draw(2, 3, 5), relspace.Gallery(draw(1, 4, 5))
    assert relspace.distances(a, []).shape == (2, 0)
    assert relspace.Gallery().search(a, 2)[0].isinf().all()
    assert gallery.distances(a, "chamfer", candidates=[[], []]).shape == (2, 0)


def test_an_array_may_change_before_the_backward_pass():
    point, target = torch.zeros(1, 2, requires_grad=True), np.array([[3, 4]], np.float32)
    loss = relspace.distances(point, target)
    target[:] = -1
    loss.backward()
    assert_close(point.grad, torch.tensor([[-0.6, -0.8]]))
