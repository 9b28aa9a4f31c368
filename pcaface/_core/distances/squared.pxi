# The squared distance between each row of a and each row of b.
#
# The expansion |a|^2 + |b|^2 - 2 a.b is a matrix product, but it cancels when a is near b, which
# is the case that a search cares about. So the differences themselves are squared and summed:
#
#     out[i, j] = sum over k of (a[i, k] - b[j, k])^2
#
# That is the loop of the product a b' around another term. It shares the product's blocks, panels
# and threads, and `multiply_tile` in products/micro_kernel.pxi holds the term, as DIFFERENCES.
#
# Between 8-bit pixels the expansion is exact, and several times as fast: see pixel_gram.pxi.

cdef enum:
    FEWEST_PACKED = 8  # rows on each side, to repay packing the pixels


def squared_distances(a, b, out):
    cdef Matrix x = view(a), y = view(b), target = view(out)
    if x.kind == y.kind == UINT8 and x.cols == y.cols > 0 and min(x.rows, y.rows) >= FEWEST_PACKED:
        multiply_pixels(x, y, target, True)
    else:
        call_product(x, transposed(y), target, target, DIFFERENCES)
