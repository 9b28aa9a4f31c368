# The exact Gram matrix of 8-bit pixels, in integer arithmetic.
#
# A slab of columns is packed into 32-bit words of WORD_PIXELS pixels. Rows go in groups of
# FLOAT_LANES, so that one vector holds the same word of every row in a group.

cdef enum:
    GROUP = FLOAT_LANES
    SLAB_WORDS = 1024   # at most 4096 pixels: 4096 * 255^2 is far inside an int32
    PACK_WORDS = 64     # words of every row that one task packs
    WORD_TILE_COLS = WORD_TILE_VECTORS * GROUP
    WORD_BLOCK_COLS = 96  # a multiple of every WORD_TILE_COLS; 384 kB of words, for the L2 cache

cdef struct PixelGram:
    Matrix pixels, out
    int32_t* packed
    int32_t* bias       # what dot_words gives for each row against a row of zeros
    index groups, group_step
    index first_pixel, slab_words, block_cols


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


cdef int pack_slab_part(void* context, index part, Worker* worker) except -1 nogil:
    cdef PixelGram* job = <PixelGram*>context
    cdef Matrix m = job.pixels
    cdef index group, w, first
    cdef int rows, count
    cdef const uint8_t* pixels
    cdef int32_t* out
    cdef int32_t staged[GROUP]  # cannot overlap the pixels, so the compiler may use vectors
    for group in range(job.groups):
        rows = <int>max(0, min(GROUP, m.rows - group * GROUP))
        for w in range(part * PACK_WORDS, min((part + 1) * PACK_WORDS, job.slab_words)):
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


cdef int measure_bias(void* context, index group, Worker* worker) except -1 nogil:
    cdef PixelGram* job = <PixelGram*>context
    cdef const int32_t* packed = job.packed + group * job.group_step
    cdef words total = splat_word(0)
    cdef index w
    for w in range(job.slab_words):
        total = dot_words(total, load_words(packed + w * GROUP), splat_word(0))
    store_words(job.bias + group * GROUP, total)
    return 0


cdef void add_word_tile(const PixelGram* job, index top, index left) noexcept nogil:
    cdef words totals[WORD_TILE_ROWS][WORD_TILE_VECTORS]
    cdef words b[WORD_TILE_VECTORS]
    cdef words a_word
    cdef int32_t sums[WORD_TILE_ROWS][WORD_TILE_COLS]
    cdef const int32_t* a = job.packed + top // GROUP * job.group_step + top % GROUP
    cdef const int32_t* columns = job.packed + left // GROUP * job.group_step
    cdef index w, j, cols = min(WORD_TILE_COLS, job.out.cols - left)
    cdef double* out
    cdef int i, v
    for i in range(WORD_TILE_ROWS):
        for v in range(WORD_TILE_VECTORS):
            totals[i][v] = splat_word(-job.bias[top + i])
    for w in range(job.slab_words):
        for v in range(WORD_TILE_VECTORS):
            b[v] = load_words(columns + v * job.group_step + w * GROUP)
        for i in range(WORD_TILE_ROWS):
            a_word = splat_word(a[w * GROUP + i])
            for v in range(WORD_TILE_VECTORS):
                totals[i][v] = dot_words(totals[i][v], a_word, b[v])
    for i in range(WORD_TILE_ROWS):
        for v in range(WORD_TILE_VECTORS):
            store_words(&sums[i][v * GROUP], totals[i][v])
    for w in range(min(WORD_TILE_ROWS, job.out.rows - top)):
        out = row_of(&job.out, top + w) + left
        for j in range(cols):
            out[j] += sums[w][j]


cdef int add_word_block(void* context, index task, Worker* worker) except -1 nogil:
    cdef PixelGram* job = <PixelGram*>context
    cdef index n = job.out.cols, top, j
    cdef index left = (ceil_div(n, job.block_cols) - 1 - task) * job.block_cols  # tallest first
    cdef index right = min(left + job.block_cols, n)
    for top from 0 <= top < right by WORD_TILE_ROWS:
        for j from left <= j < right by WORD_TILE_COLS:
            if j + WORD_TILE_COLS > top:
                add_word_tile(job, top, j)
    return 0


def add_pixel_gram(pixels, out):
    cdef PixelGram job
    cdef Caller caller = Caller()
    cdef Worker* worker = &caller.worker
    job.pixels, job.out = view(pixels), view(out)
    cdef index n = job.pixels.rows, total_words = ceil_div(job.pixels.cols, WORD_PIXELS), slab
    cdef double work
    require_doubles(&job.out, n, n)
    if job.pixels.kind != UINT8:
        raise TypeError("pixels must be uint8")
    if total_words == 0:
        return
    cdef index slabs = ceil_div(total_words, SLAB_WORDS)
    cdef index words_per_slab = ceil_div(total_words, slabs)
    job.groups = round_up(n, WORD_TILE_COLS) // GROUP
    job.group_step = (words_per_slab | 1) * GROUP  # odd, so groups spread over the cache
    job.block_cols = WORD_BLOCK_COLS if n > 8 * WORD_BLOCK_COLS else WORD_TILE_COLS
    job.packed = <int32_t*>caller.allocate(job.groups * job.group_step // 2 + 1)
    job.bias = <int32_t*>caller.allocate(job.groups * GROUP // 2 + 1)
    with nogil:
        for slab in range(slabs):
            job.first_pixel = slab * words_per_slab * WORD_PIXELS
            job.slab_words = min(words_per_slab, total_words - slab * words_per_slab)
            work = 8.0 * n * job.slab_words
            parallel_for(pack_slab_part, &job, ceil_div(job.slab_words, PACK_WORDS), work, worker)
            parallel_for(measure_bias, &job, job.groups, work / 2, worker)
            parallel_for(add_word_block, &job, ceil_div(n, job.block_cols), work * n / 32, worker)
        mirror(job.out, worker)
