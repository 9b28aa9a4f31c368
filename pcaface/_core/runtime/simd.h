/* The only file that knows an instruction set. simd.pxd documents each operation.
 *
 * Part 1 gives each instruction set its sizes and the operations that need an intrinsic.
 * Part 2 builds the rest from the compiler's vector types, or from plain scalars.
 */
#ifndef PCAFACE_SIMD_H
#define PCAFACE_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(PCAFACE_SCALAR) || !defined(__GNUC__) || !(defined(__x86_64__) || defined(__aarch64__))
#define LANES 1
#define FLOAT_LANES 1
#define OP static inline
typedef double vec;
typedef float fvec;
typedef int32_t words;
typedef int64_t mask;
#else
#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif
#define FLOAT_LANES (2 * LANES)
#define OP static inline __attribute__((always_inline))
typedef double vec __attribute__((vector_size(8 * LANES)));
typedef float fvec __attribute__((vector_size(8 * LANES)));
typedef int32_t words __attribute__((vector_size(8 * LANES)));
typedef int64_t mask __attribute__((vector_size(8 * LANES)));
#endif

/* Part 1. A tile's accumulators fill three quarters of the vector registers. */

#if LANES == 1
#define INSTRUCTION_SET "scalar"
enum { TILE_VECTORS = 2, WORD_PIXELS = 1, WORD_TILE_ROWS = 1, WORD_TILE_VECTORS = 4 };
OP vec multiply_add(vec a, vec b, vec c) { return a * b + c; }
OP vec square_root(vec a) { return sqrt(a); }
OP vec maximum(vec a, vec b) { return a > b ? a : b; }
OP fvec float_maximum(fvec a, fvec b) { return a > b ? a : b; }
OP fvec float_square_root(fvec a) { return sqrtf(a); }
OP int any_lane(mask m) { return m != 0; }
OP int all_negative(words a) { return a < 0; }
OP words dot_halves(words sum, words a, words b) {
    return sum + (int16_t)a * (int16_t)b + (a >> 16) * (b >> 16);
}
OP double lane_sum(vec a) { return a; }
OP words dot_words(words sum, words a, words b) { return sum + a * b; }

#elif defined(__AVX512F__)
#include <immintrin.h>
#define INSTRUCTION_SET "AVX-512 + VNNI"
#define HAS_CONVERSIONS
enum { TILE_VECTORS = 4, WORD_PIXELS = 4, WORD_TILE_ROWS = 8, WORD_TILE_VECTORS = 3 };
OP vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_pd(a, b, c); }
OP vec square_root(vec a) { return _mm512_sqrt_pd(a); }
OP vec maximum(vec a, vec b) { return _mm512_max_pd(a, b); }
OP fvec float_maximum(fvec a, fvec b) { return _mm512_max_ps(a, b); }
OP fvec float_square_root(fvec a) { return _mm512_sqrt_ps(a); }
OP int any_lane(mask m) { return _mm512_movepi64_mask((__m512i)m) != 0; }
OP int all_negative(words a) { return _mm512_movepi32_mask((__m512i)a) == 0xffff; }
OP double lane_sum(vec a) { return _mm512_reduce_add_pd(a); }
OP vec load_uint8(const uint8_t *p) {
    return _mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_loadl_epi64((const __m128i *)p)));
}
OP vec load_uint16(const uint16_t *p) {
    return _mm512_cvtepi64_pd(_mm512_cvtepu16_epi64(_mm_loadu_si128((const __m128i *)p)));
}
OP fvec load_bytes_as_floats(const uint8_t *p) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)p)));
}
OP vec load_float32(const float *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
OP vec join(vec a, vec b) {
    return (vec)_mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
}
OP vec pair_up(vec a, vec b) {
    words order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return (vec)_mm512_permutex2var_ps(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), (__m512i)order,
                                       _mm512_castps256_ps512(_mm512_cvtpd_ps(b)));
}
OP vec pair_sums(fvec v) {
    fvec sums = v + _mm512_movehdup_ps(v);
    return _mm512_cvtps_pd((__m256)_mm512_cvtepi64_epi32((__m512i)sums));
}
/* The entry is broadcast by the subtraction itself. Hiding its address stops gcc from sharing one
 * broadcast along a row of a tile, which is a fifth slower. */
OP vec minus_entry(vec a, const double *p) {
    __asm__("" : "+r"(p) : "v"(a));
    return a - _mm512_set1_pd(*p);
}
#define minus_entry minus_entry
/* VNNI multiplies unsigned by signed bytes, so b is taken as b - 128. It is written as assembly
 * because gcc copies the intrinsic's accumulator through memory in a full tile. */
OP words dot_words(words sum, words a, words b) {
    b ^= (int32_t)0x80808080;
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
OP words dot_halves(words sum, words a, words b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

#elif defined(__AVX2__)
#include <immintrin.h>
#define INSTRUCTION_SET "AVX2 + FMA"
#define HAS_CONVERSIONS
enum { TILE_VECTORS = 2, WORD_PIXELS = 2, WORD_TILE_ROWS = 4, WORD_TILE_VECTORS = 2 };
OP vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_pd(a, b, c); }
OP vec square_root(vec a) { return _mm256_sqrt_pd(a); }
OP vec maximum(vec a, vec b) { return _mm256_max_pd(a, b); }
OP fvec float_maximum(fvec a, fvec b) { return _mm256_max_ps(a, b); }
OP fvec float_square_root(fvec a) { return _mm256_sqrt_ps(a); }
OP int any_lane(mask m) { return _mm256_movemask_pd((__m256d)m); }
OP int all_negative(words a) { return _mm256_movemask_ps((__m256)a) == 0xff; }
OP double lane_sum(vec a) { return (a[0] + a[2]) + (a[1] + a[3]); }
OP vec load_uint8(const uint8_t *p) {
    int32_t bytes;
    memcpy(&bytes, p, 4);
    return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(bytes)));
}
OP vec load_uint16(const uint16_t *p) {
    return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_loadl_epi64((const __m128i *)p)));
}
OP fvec load_bytes_as_floats(const uint8_t *p) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)p)));
}
OP vec load_float32(const float *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
OP vec join(vec a, vec b) { return (vec)_mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a)); }
OP vec pair_up(vec a, vec b) {
    __m128 x = _mm256_cvtpd_ps(a), y = _mm256_cvtpd_ps(b);
    return (vec)_mm256_set_m128(_mm_unpackhi_ps(x, y), _mm_unpacklo_ps(x, y));
}
OP vec pair_sums(fvec v) {
    return _mm256_cvtps_pd(_mm_hadd_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1)));
}
/* The addition is assembly, or gcc would make every product first and spill the tile. */
OP words dot_halves(words sum, words a, words b) {
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b)));
    return sum;
}
/* Pixels are widened to 16 bits, since the byte instruction (pmaddubsw) saturates. */
#define dot_words dot_halves

#elif defined(__x86_64__)
#include <emmintrin.h>
#define INSTRUCTION_SET "SSE2"
enum { TILE_VECTORS = 2, WORD_PIXELS = 2, WORD_TILE_ROWS = 4, WORD_TILE_VECTORS = 2 };
OP vec multiply_add(vec a, vec b, vec c) { return a * b + c; }
OP vec square_root(vec a) { return _mm_sqrt_pd(a); }
OP vec maximum(vec a, vec b) { return _mm_max_pd(a, b); }
OP fvec float_maximum(fvec a, fvec b) { return _mm_max_ps(a, b); }
OP fvec float_square_root(fvec a) { return _mm_sqrt_ps(a); }
OP int any_lane(mask m) { return _mm_movemask_pd((__m128d)m); }
OP int all_negative(words a) { return _mm_movemask_ps((__m128)a) == 0xf; }
OP double lane_sum(vec a) { return a[0] + a[1]; }
OP words dot_halves(words sum, words a, words b) {
    return sum + (words)_mm_madd_epi16((__m128i)a, (__m128i)b);
}
#define dot_words dot_halves

#else
#include <arm_neon.h>
enum { TILE_VECTORS = 4, WORD_PIXELS = 4, WORD_TILE_ROWS = 4, WORD_TILE_VECTORS = 4 };
OP vec multiply_add(vec a, vec b, vec c) { return vfmaq_f64(c, a, b); }
OP vec square_root(vec a) { return vsqrtq_f64(a); }
OP vec maximum(vec a, vec b) { return vmaxq_f64(a, b); }
OP fvec float_maximum(fvec a, fvec b) { return vmaxnmq_f32(a, b); }
OP fvec float_square_root(fvec a) { return vsqrtq_f32(a); }
OP int any_lane(mask m) { return vmaxvq_u32((uint32x4_t)m) != 0; }
OP int all_negative(words a) { return vmaxvq_s32((int32x4_t)a) < 0; }
OP words dot_halves(words sum, words a, words b) {
    int32x4_t x = (int32x4_t)a, y = (int32x4_t)b;
    int32x4_t low = vmlal_s16((int32x4_t)sum, vmovn_s32(x), vmovn_s32(y));
    return (words)vmlal_s16(low, vshrn_n_s32(x, 16), vshrn_n_s32(y, 16));
}
OP double lane_sum(vec a) { return vaddvq_f64(a); }
#ifdef __ARM_FEATURE_DOTPROD
#define INSTRUCTION_SET "NEON + dot product"
OP words dot_words(words sum, words a, words b) {
    return (words)vdotq_u32((uint32x4_t)sum, (uint8x16_t)a, (uint8x16_t)b);
}
#else
#define INSTRUCTION_SET "NEON"
OP words dot_words(words sum, words a, words b) {
    uint8x16_t x = (uint8x16_t)a, y = (uint8x16_t)b;
    uint32x4_t low = vpaddlq_u16(vmull_u8(vget_low_u8(x), vget_low_u8(y)));
    return sum + (words)vpaddq_u32(low, vpaddlq_u16(vmull_high_u8(x, y)));
}
#endif
#endif

/* Part 2. */

enum { CROSS_ROWS = LANES < 4 ? LANES : 4, CROSS_TILE = LANES < TILE_VECTORS ? LANES : TILE_VECTORS };

OP vec load(const double *p) { vec v; memcpy(&v, p, sizeof v); return v; }
OP fvec load_floats(const float *p) { fvec v; memcpy(&v, p, sizeof v); return v; }
OP words load_words(const int32_t *p) { words v; memcpy(&v, p, sizeof v); return v; }
OP void store(double *p, vec v) { memcpy(p, &v, sizeof v); }
OP void store_floats(float *p, fvec v) { memcpy(p, &v, sizeof v); }
OP void store_words(int32_t *p, words v) { memcpy(p, &v, sizeof v); }
OP vec splat(double x) { return x - (vec){0}; }
OP fvec splat_float(float x) { return x - (fvec){0}; }
OP words splat_word(int32_t x) { return x - (words){0}; }
OP mask less(vec a, vec b) { return (mask)(a < b); }

#if LANES == 1
#define lane(v, i) ((&(v))[i])
#define prefetch(p) ((void)0)
OP fvec in_register(fvec a) { return a; }
OP vec vec_in_register(vec a) { return a; }
OP vec choose(mask m, vec a, vec b) { return m ? a : b; }
OP vec magnitude(vec a) { return fabs(a); }
OP void transpose(vec *rows) {}
OP vec lane_sums(vec *rows) { return rows[0]; }
OP fvec multiply_add_pairs(vec a, vec b, fvec c) {
    union { vec whole; float half[2]; } x = {a}, y = {b};
    return c + (x.half[0] * y.half[0] + x.half[1] * y.half[1]);
}
#else
#define lane(v, i) ((v)[i])
#define prefetch(p) __builtin_prefetch(p)
#ifdef __x86_64__
OP fvec in_register(fvec a) { __asm__("" : "+v"(a)); return a; }
#else
OP fvec in_register(fvec a) { return a; }
#endif
OP vec vec_in_register(vec a) { return (vec)in_register((fvec)a); }
OP vec choose(mask m, vec a, vec b) { return (vec)((m & (mask)a) | (~m & (mask)b)); }
OP vec magnitude(vec a) { return (vec)((mask)a & INT64_MAX); }
OP fvec multiply_add_pairs(vec a, vec b, fvec c) { return (fvec)a * (fvec)b + c; }

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (mask){__VA_ARGS__})
#endif
/* Exchange the off-diagonal halves of each 2w x 2w block of the rows a and b. */
OP void exchange(vec *a, vec *b, int w) {
    vec x = *a, y = *b;
#if LANES == 2
    *a = SHUFFLE(x, y, 0, 2), *b = SHUFFLE(x, y, 1, 3);
#elif LANES == 4
    if (w == 1) *a = SHUFFLE(x, y, 0, 4, 2, 6), *b = SHUFFLE(x, y, 1, 5, 3, 7);
    if (w == 2) *a = SHUFFLE(x, y, 0, 1, 4, 5), *b = SHUFFLE(x, y, 2, 3, 6, 7);
#else
    if (w == 1) *a = SHUFFLE(x, y, 0, 8, 2, 10, 4, 12, 6, 14),
                *b = SHUFFLE(x, y, 1, 9, 3, 11, 5, 13, 7, 15);
    if (w == 2) *a = SHUFFLE(x, y, 0, 1, 8, 9, 4, 5, 12, 13),
                *b = SHUFFLE(x, y, 2, 3, 10, 11, 6, 7, 14, 15);
    if (w == 4) *a = SHUFFLE(x, y, 0, 1, 2, 3, 8, 9, 10, 11),
                *b = SHUFFLE(x, y, 4, 5, 6, 7, 12, 13, 14, 15);
#endif
}
OP void transpose(vec *rows) {
#pragma GCC unroll 3
    for (int w = 1; w < LANES; w *= 2)
#pragma GCC unroll 8
        for (int i = 0; i < LANES; i++)
            if (!(i & w)) exchange(rows + i, rows + i + w, w);
}
OP vec lane_sums(vec *rows) {
#pragma GCC unroll 3
    for (int w = 1; w < LANES; w *= 2)
#pragma GCC unroll 4
        for (int i = 0; i < LANES; i += 2 * w) {
            exchange(rows + i, rows + i + w, w);
            rows[i] += rows[i + w];
        }
    return rows[0];
}
#endif

OP mask earlier_lanes(int m) { mask r; for (int i = 0; i < LANES; i++) lane(r, i) = -(i < (i ^ m)); return r; }
#if LANES == 1 || defined(__clang__)
OP vec swap_lanes(vec v, int m) { vec r; for (int i = 0; i < LANES; i++) lane(r, i) = lane(v, i ^ m); return r; }
#else
OP vec swap_lanes(vec v, int m) {
    mask order;
    for (int i = 0; i < LANES; i++) order[i] = i;
    return __builtin_shuffle(v, order ^ m);
}
#endif

#ifndef minus_entry
OP vec minus_entry(vec a, const double *p) { return a - splat(*p); }
#endif

#ifndef HAS_CONVERSIONS
OP vec load_uint8(const uint8_t *p) { vec v; for (int i = 0; i < LANES; i++) lane(v, i) = p[i]; return v; }
OP vec load_uint16(const uint16_t *p) { vec v; for (int i = 0; i < LANES; i++) lane(v, i) = p[i]; return v; }
OP fvec load_bytes_as_floats(const uint8_t *p) { fvec v; for (int i = 0; i < FLOAT_LANES; i++) lane(v, i) = p[i]; return v; }
OP vec load_float32(const float *p) { vec v; for (int i = 0; i < LANES; i++) lane(v, i) = p[i]; return v; }
OP vec join(vec a, vec b) {
    float f[2 * LANES];
    for (int i = 0; i < LANES; i++) f[i] = lane(a, i), f[LANES + i] = lane(b, i);
    memcpy(&a, f, sizeof f);
    return a;
}
OP vec pair_up(vec a, vec b) {
    float f[2 * LANES];
    for (int i = 0; i < LANES; i++) f[2 * i] = lane(a, i), f[2 * i + 1] = lane(b, i);
    memcpy(&a, f, sizeof f);
    return a;
}
OP vec pair_sums(fvec f) { vec v = {0}; for (int i = 0; i < FLOAT_LANES; i++) lane(v, i / 2) += lane(f, i); return v; }
#endif

#endif
