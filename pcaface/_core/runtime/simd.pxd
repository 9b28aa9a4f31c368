# The vector operations of simd.h. Each vector type is declared as its element type, so Cython
# passes + - * / & | through to the C compiler, which applies them lane by lane.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t


cdef extern from "simd.h" nogil:
    ctypedef double vec     # LANES doubles
    ctypedef int64_t mask   # LANES truth values
    ctypedef float fvec     # FLOAT_LANES floats
    ctypedef int32_t words  # FLOAT_LANES 32-bit words, each WORD_PIXELS pixels or one sum

    const char* INSTRUCTION_SET
    enum:
        LANES
        FLOAT_LANES
        TILE_VECTORS  # width of a register tile of vec or fvec
        CROSS_ROWS    # height of a register tile of vec that sums inner products; divides LANES
        CROSS_TILE    # and its width, which does too
        WORD_PIXELS
        WORD_TILE_ROWS  # divides FLOAT_LANES
        WORD_TILE_VECTORS

    vec load(const double* p)
    vec load_uint8(const uint8_t* p)
    vec load_uint16(const uint16_t* p)
    vec load_float32(const float* p)
    void store(double* p, vec v)
    vec splat(double x)
    double lane(vec v, int i)
    double lane_sum(vec v)
    vec multiply_add(vec a, vec b, vec c)  # a * b + c, rounded the same way wherever it stands
    vec minus_entry(vec a, const double* p)  # a - splat(p[0])
    vec square_root(vec a)
    vec magnitude(vec a)
    vec maximum(vec a, vec b)
    mask less(vec a, vec b)
    vec choose(mask m, vec if_true, vec if_false)
    bint any_lane(mask m)
    void transpose(vec* rows)  # LANES x LANES, in place
    vec swap_lanes(vec v, int m)  # lane i takes lane i ^ m
    mask earlier_lanes(int m)  # those for which i < i ^ m
    vec lane_sums(vec* rows)  # lane i is the sum of rows[i], for LANES rows, which it destroys
    void prefetch(const void* p)

    # A lane of a vec can also hold a pair of floats.
    vec pair_up(vec first, vec second)  # lane i holds lane i of each
    vec join(vec front, vec back)  # the lanes of `front`, then those of `back`, two by two
    fvec multiply_add_pairs(vec a, vec b, fvec c)
    vec pair_sums(fvec pairs)  # as doubles

    fvec load_floats(const float* p)
    fvec load_bytes_as_floats(const uint8_t* p)
    void store_floats(float* p, fvec v)
    fvec splat_float(float x)
    fvec float_maximum(fvec a, fvec b)  # b if a is NaN
    fvec float_square_root(fvec a)
    fvec in_register(fvec a)  # the same, but gcc will not load it again for each use
    vec vec_in_register(vec a)

    words load_words(const int32_t* p)
    void store_words(int32_t* p, words v)
    words splat_word(int32_t x)
    bint all_negative(words a)
    words dot_halves(words sum, words a, words b)  # each word of a and b is two int16
    # sum + (the pixels of a) . (the pixels of b - bias). The bias is 0 or 128.
    words dot_words(words sum, words a, words b)
