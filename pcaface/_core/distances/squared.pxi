# The squared distance between each row of a and each row of b.
#
# The expansion |a|^2 + |b|^2 - 2 a.b is a matrix product, but it cancels when a is near b, which
# is the case that a search cares about. So the differences themselves are squared and summed:
#
#     out[i, j] = sum over k of (a[i, k] - b[j, k])^2
#
# That is the loop of the product a b' around another term. It shares the product's blocks, panels
# and threads, and `multiply_tile` in products/micro_kernel.pxi holds the term, as DIFFERENCES.

def squared_distances(a, b, out):
    cdef Matrix target = view(out)
    call_product(view(a), transposed(view(b)), target, target, DIFFERENCES)
