"""The reduction that follows cuBLAS, in Triton: both directions from one read of the products."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def reduce_products(
    products: tl.tensor,
    stride: tl.tensor,
    weight: tl.tensor,
    tiles: tl.tensor,
    a_terms: tl.tensor,
    forward: tl.tensor,
    forward_stride: tl.tensor,
    offsets: tl.tensor,
    b_terms: tl.tensor,
    backward: tl.tensor,
    backward_stride: tl.tensor,
    both: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
    alignment: tl.constexpr,
) -> None:
    """One set of b against a tile of a, which is its first row, its set's end, and its set."""
    b_set, tile = tl.program_id(0), tiles + 3 * tl.program_id(1)
    rows = tl.load(tile) + tl.arange(0, height)
    in_set = rows < tl.load(tile + 1)
    row_terms = tl.load(a_terms + rows, in_set, float("inf"))
    # Divided and multiplied, so that the compiler knows that it can load vectors.
    first = tl.load(offsets + b_set) // alignment * alignment
    end = tl.load(offsets + b_set + 1) // alignment * alignment
    least = tl.full((height, width), float("inf"), tl.float32)
    for start in range(first, end, width):
        columns = start + tl.arange(0, width)
        inside = in_set[:, None] & (columns < end)[None, :]
        product = tl.load(products + rows[:, None] * stride + columns[None, :], inside, 0)
        column_terms = tl.load(b_terms + columns, columns < end, float("inf"))
        scores = weight * product.to(tl.float32) + row_terms[:, None] + column_terms[None, :]
        least = tl.minimum(least, scores)
        if both:
            place = backward + tl.load(tile + 2) * backward_stride + columns
            tl.atomic_min(place, tl.min(scores, 0), columns < end, sem="relaxed")
    tl.store(forward + b_set * forward_stride + rows, tl.min(least, 1), in_set)
