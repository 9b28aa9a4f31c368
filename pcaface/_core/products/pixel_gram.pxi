# Exact inner products and squared distances of 8-bit pixels, in integer arithmetic.
#
# A slab of columns is packed into 32-bit words of WORD_PIXELS pixels. Rows go in groups of
# FLOAT_LANES, so that one vector holds the same word of every row in a group.

cdef enum:
    GROUP = FLOAT_LANES
    SLAB_WORDS = 1024   # at most 4096 pixels: 2 * 4096 * 255^2 is far inside an int32
    PACK_WORDS = 64     # words of each row that one task packs
    PACK_GROUPS = 64    # and of how many groups
    WORD_TILE_COLS = WORD_TILE_VECTORS * GROUP
    WORD_BLOCK_COLS = 96  # a multiple of every WORD_TILE_COLS; 384 kB of words, for the L2 cache
    WORD_BLOCK_ROWS = 1024

cdef struct Slab:
    Matrix pixels
    int32_t* packed
    int32_t* bias     # what dot_words gives for each row against a row of zeros
    int32_t* squares  # and each row's squared length
    index groups, group_step, first_pixel, words

cdef struct PixelProduct:
    Slab a, b
    Matrix out
    bint of_distances  # or else a is b, and the upper triangle gains their inner products
    index block_cols


cdef inline void pack_words(
    const uint8_t* pixels, index row_step, index col_step, int rows, int count, int32_t* out
) noexcept nogil:
    """One word of `count` pixels from each of `rows` rows."""
    cdef uint32_t word
    cdef int i, k
    for i in range(rows):
        if count == 4 and col_step == 1:  # already a word, on these little-endian processors
            memcpy(out + i, pixels + i * row_step, 4)
            continue
        word = 0
        for k in range(count):
            word |= <uint32_t>pixels[i * row_step + k * col_step] << (k * (32 // WORD_PIXELS))
        out[i] = <int32_t>word


cdef inline void pack_halves(
    const uint8_t* pixels, index row_step, index count, int32_t* out
) noexcept nogil:
    """An even `count` of words of two pixels, from a group of contiguous rows.

    Gathering from the rows is the slow part. So it moves four pixels, and vectors spread them.
    """
    cdef words four, low = splat_word(0xff), high = splat_word(0xff0000)
    cdef index w
    for w from 0 <= w < count by 2:
        pack_words(pixels + 2 * w, row_step, 1, GROUP, 4, out + w * GROUP)
    for w from 0 <= w < count by 2:
        four = load_words(out + w * GROUP)
        store_words(out + w * GROUP, four & low | four << 8 & high)
        store_words(out + (w + 1) * GROUP, four >> 16 & low | four >> 8 & high)


cdef int pack_slab_part(void* context, index task, Worker* worker) except -1 nogil:
    cdef Slab* job = <Slab*>context
    cdef Matrix m = job.pixels
    cdef index parts = ceil_div(job.words, PACK_WORDS), part = task % parts, group, w, first
    cdef index top = task // parts * PACK_GROUPS, start, end
    cdef int rows, count
    cdef const uint8_t* pixels
    cdef int32_t* out
    cdef int32_t staged[GROUP]  # cannot overlap the pixels, so the compiler may use vectors
    for group in range(top, min(top + PACK_GROUPS, job.groups)):
        rows = <int>max(0, min(GROUP, m.rows - group * GROUP))
        start, end = part * PACK_WORDS, min((part + 1) * PACK_WORDS, job.words)
        if WORD_PIXELS == 2 and rows == GROUP and m.col_step == 1:
            first = job.first_pixel + 2 * start
            w = min(end - start, (m.cols - first) // 2) // 2 * 2
            out = job.packed + group * job.group_step + start * GROUP
            pack_halves(<uint8_t*>address(&m, group * GROUP, first), m.row_step, w, out)
            start += w
        for w in range(start, end):
            first = job.first_pixel + w * WORD_PIXELS
            count = <int>min(WORD_PIXELS, m.cols - first)
            pixels = <uint8_t*>address(&m, group * GROUP, first)
            out = job.packed + group * job.group_step + w * GROUP
            if rows == GROUP and count == WORD_PIXELS and m.col_step == 1:
                pack_words(pixels, m.row_step, 1, GROUP, WORD_PIXELS, out)
            elif rows == GROUP and count == WORD_PIXELS and m.row_step == 1:
                pack_words(pixels, 1, m.col_step, GROUP, WORD_PIXELS, staged)
                store_words(out, load_words(staged))
            else:
                store_words(out, splat_word(0))
                pack_words(pixels, m.row_step, m.col_step, rows, count, out)
    return 0


cdef int measure_group(void* context, index group, Worker* worker) except -1 nogil:
    cdef Slab* job = <Slab*>context
    cdef const int32_t* packed = job.packed + group * job.group_step
    cdef words bias = splat_word(0), squares = splat_word(0), word
    cdef index w
    for w in range(job.words):
        word = load_words(packed + w * GROUP)
        bias, squares = dot_words(bias, word, splat_word(0)), dot_words(squares, word, word)
    store_words(job.bias + group * GROUP, bias)
    store_words(job.squares + group * GROUP, squares - bias)
    return 0


cdef Slab new_slab(Matrix pixels, index most_words, Caller caller) except *:
    cdef Slab slab
    if pixels.kind != UINT8:
        raise TypeError("pixels must be uint8")
    slab.pixels, slab.groups = pixels, round_up(pixels.rows, WORD_TILE_COLS) // GROUP
    slab.group_step = (most_words | 1) * GROUP  # odd, so groups spread over the cache
    slab.packed = <int32_t*>caller.allocate(slab.groups * slab.group_step // 2 + 1)
    slab.bias = <int32_t*>caller.allocate(slab.groups * GROUP)
    slab.squares = slab.bias + slab.groups * GROUP
    return slab


cdef int pack_slab(Slab* slab, index first_word, index count, Worker* worker) except -1 nogil:
    cdef index tasks = ceil_div(count, PACK_WORDS) * ceil_div(slab.groups, PACK_GROUPS)
    cdef double work = 8.0 * slab.pixels.rows * count
    slab.first_pixel, slab.words = first_word * WORD_PIXELS, count
    parallel_for(pack_slab_part, slab, tasks, work, worker)
    return parallel_for(measure_group, slab, slab.groups, work / 2, worker)


cdef void add_word_tile(const PixelProduct* job, index top, index left) noexcept nogil:
    cdef words totals[WORD_TILE_ROWS][WORD_TILE_VECTORS]
    cdef words b[WORD_TILE_VECTORS]
    cdef words a_word
    cdef int32_t sums[WORD_TILE_ROWS][WORD_TILE_COLS]
    cdef index step = job.a.group_step, w, j, cols = min(WORD_TILE_COLS, job.out.cols - left)
    cdef const int32_t* a = job.a.packed + top // GROUP * step + top % GROUP
    cdef const int32_t* columns = job.b.packed + left // GROUP * step
    cdef bint is_first = job.of_distances and not job.a.first_pixel
    cdef double* out
    cdef int i, v
    for i in range(WORD_TILE_ROWS):
        for v in range(WORD_TILE_VECTORS):
            totals[i][v] = splat_word(-job.a.bias[top + i])
    for w in range(job.a.words):
        for v in range(WORD_TILE_VECTORS):
            b[v] = load_words(columns + v * step + w * GROUP)
        for i in range(WORD_TILE_ROWS):
            a_word = splat_word(a[w * GROUP + i])
            for v in range(WORD_TILE_VECTORS):
                totals[i][v] = dot_words(totals[i][v], a_word, b[v])
    for i in range(WORD_TILE_ROWS):
        for v in range(WORD_TILE_VECTORS):
            if job.of_distances:  # |a|^2 + |b|^2 - 2 a.b, in which whole numbers lose nothing
                b[v] = load_words(job.b.squares + left + v * GROUP) - totals[i][v] - totals[i][v]
                totals[i][v] = splat_word(job.a.squares[top + i]) + b[v]
            store_words(&sums[i][v * GROUP], totals[i][v])
    for w in range(min(WORD_TILE_ROWS, job.out.rows - top)):
        out = row_of(&job.out, top + w) + left
        if is_first and cols == WORD_TILE_COLS:  # a constant length becomes whole vectors
            for j in range(WORD_TILE_COLS):
                out[j] = sums[w][j]
        else:
            for j in range(cols):
                out[j] = (0 if is_first else out[j]) + sums[w][j]


cdef int add_word_block(void* context, index task, Worker* worker) except -1 nogil:
    cdef PixelProduct* job = <PixelProduct*>context
    cdef index across = ceil_div(job.out.cols, job.block_cols), top, j
    cdef index left = (across - 1 - task % across) * job.block_cols  # in a triangle, tallest first
    cdef index right = min(left + job.block_cols, job.out.cols)
    cdef index first = task // across * WORD_BLOCK_ROWS
    for top from first <= top < min(first + WORD_BLOCK_ROWS, job.out.rows) by WORD_TILE_ROWS:
        for j from left <= j < right by WORD_TILE_COLS:
            if job.of_distances or j + WORD_TILE_COLS > top:
                add_word_tile(job, top, j)
    return 0


cdef int multiply_pixels(Matrix a, Matrix b, Matrix out, bint of_distances) except -1:
    cdef PixelProduct job
    cdef Caller caller = Caller()
    cdef Worker* worker = &caller.worker
    cdef index total = ceil_div(a.cols, WORD_PIXELS), first, count
    require_doubles(&out, a.rows, b.rows)
    if total == 0:
        return 0
    cdef index most = ceil_div(total, ceil_div(total, SLAB_WORDS))
    job.a = job.b = new_slab(a, most, caller)
    if of_distances:
        job.b = new_slab(b, most, caller)
    job.out, job.of_distances = out, of_distances
    job.block_cols = WORD_BLOCK_COLS if b.rows > 8 * WORD_BLOCK_COLS else WORD_TILE_COLS
    cdef index tasks = ceil_div(b.rows, job.block_cols) * ceil_div(a.rows, WORD_BLOCK_ROWS)
    with nogil:
        for first from 0 <= first < total by most:
            count = min(most, total - first)
            pack_slab(&job.a, first, count, worker)
            if of_distances:
                pack_slab(&job.b, first, count, worker)
            parallel_for(add_word_block, &job, tasks, a.rows * (count + 8.0) * b.rows / 4, worker)
        if not of_distances:
            mirror(out, worker)
    return 0


def add_pixel_gram(pixels, out):
    multiply_pixels(view(pixels), view(pixels), view(out), False)
