/* What the tests share. A test is compiled for the scalar type that LETTER names. */

#define _GNU_SOURCE
#include <backsolve_lapack.h>
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if LETTER == 's'
typedef float T;
#define PREFIX s
#elif LETTER == 'd'
typedef double T;
typedef float Single;
#define PREFIX d
#define MIXED ds
#elif LETTER == 'c'
typedef float _Complex T;
#define PREFIX c
#else
typedef double _Complex T;
typedef float _Complex Single;
#define PREFIX z
#define MIXED zc
#endif

/* The same code serves real and complex types. */
#pragma GCC diagnostic ignored "-Wabsolute-value"

#define IS_COMPLEX (LETTER == 'c' || LETTER == 'z')
#define IS_SINGLE (LETTER == 's' || LETTER == 'c')
#define ROUNDOFF (IS_SINGLE ? 0x1p-24 : 0x1p-53)
#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)
#define FORTRAN(stem) JOIN(PREFIX, stem, _)
#define LAPACKE(stem) JOIN(LAPACKE_, PREFIX, stem)
#define LAPACKE_MIXED(stem) JOIN(LAPACKE_, MIXED, stem)
#define CHECKED(stem) JOIN(backsolve_, PREFIX, stem)
#define BY_ROWS LAPACK_ROW_MAJOR
#define BY_COLS LAPACK_COL_MAJOR
#define REF(value) (&(int){value})
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

#define CHECK(condition)                                                                                     \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fprintf(stderr, "%s:%d, for %c: %s\n", __FILE__, __LINE__, LETTER, #condition);                  \
            exit(1);                                                                                         \
        }                                                                                                    \
    } while (0)

/* It marks what must not be touched. If it is read, it spoils the answer. */
#define POISON ((T)NAN)
#define IS_POISON(value) isnan(creal(value))

typedef struct {
    int layout, rows, cols, ld;
    T *data;
} Matrix;

#define AT(m, i, j) (m).data[(m).layout == BY_ROWS ? (size_t)(i) * (m).ld + (j) : (size_t)(j) * (m).ld + (i)]
#define EACH(m, i, j)                                                                                        \
    for (int j = 0; j < (m).cols; j++)                                                                       \
        for (int i = 0; i < (m).rows; i++)

static inline T uniform(void) {
    static _Thread_local unsigned short state[3] = {1, 2, 3};
    double re = erand48(state) - 0.5, im = erand48(state) - 0.5;
    return (T)(re + im * I);
}

static inline size_t length(Matrix m) { return (size_t)m.ld * (m.layout == BY_ROWS ? m.rows : m.cols); }

/* Random entries, with poison in the padding. */
static inline Matrix random_matrix(int layout, int rows, int cols) {
    Matrix m = {layout, rows, cols, (layout == BY_ROWS ? cols : rows) + 3, NULL};
    m.data = malloc((length(m) + 1) * sizeof(T));
    for (size_t k = 0; k < length(m); k++) m.data[k] = POISON;
    EACH (m, i, j) AT(m, i, j) = uniform();
    return m;
}

static inline Matrix definite_matrix(int layout, int n) {
    Matrix m = random_matrix(layout, n, n);
    EACH (m, i, j)
        if (i <= j) AT(m, i, j) = i == j ? 2 * sqrt(n) : conj(AT(m, j, i));
    return m;
}

static inline Matrix band_matrix(int layout, int n, int kl, int ku) {
    Matrix m = random_matrix(layout, n, n);
    EACH (m, i, j)
        if (i > j + kl || j > i + ku) AT(m, i, j) = 0;
    /* A random triangle is singular to working precision. */
    for (int i = 0; i < n && (kl > 2 * ku || ku > 2 * kl); i++) AT(m, i, i) += 2 + sqrt(kl + ku);
    return m;
}

/* In the storage of gbsv, with `fill` in the room for fill-in, and poison in the corners. */
static inline Matrix compact_band(Matrix a, int kl, int ku, T fill) {
    Matrix ab = random_matrix(a.layout, 2 * kl + ku + 1, a.cols);
    EACH (ab, row, j) {
        int i = j + row - kl - ku;
        AT(ab, row, j) = i < 0 || i >= a.rows ? POISON : row < kl ? fill : AT(a, i, j);
    }
    return ab;
}

static inline Matrix copy_of(Matrix m) {
    Matrix copy = m;
    copy.data = memcpy(malloc((length(m) + 1) * sizeof(T)), m.data, length(m) * sizeof(T));
    return copy;
}

static inline bool is_same(Matrix a, Matrix b) { return !memcmp(a.data, b.data, length(a) * sizeof(T)); }

/* Whether poison lies in just the same places. */
static inline bool has_same_poison(Matrix a, Matrix b) {
    for (size_t k = 0; k < length(a); k++)
        if (IS_POISON(a.data[k]) != IS_POISON(b.data[k])) return false;
    return true;
}

/* Whether op(A) X = B, to a small backward error, with the padding of X intact. */
static inline bool solves(Matrix a, char op, Matrix x, Matrix b) {
    for (int k = 0; k < b.cols; k++) {
        double worst = 0, scale = 0;
        for (int i = 0; i < b.rows; i++) {
            double _Complex rest = AT(b, i, k);
            double size = cabs(rest);
            for (int j = 0; j < b.rows; j++) {
                double _Complex entry = op == 'N' ? AT(a, i, j) : op == 'T' ? AT(a, j, i) : conj(AT(a, j, i));
                double _Complex term = entry * AT(x, j, k);
                rest -= term;
                size += fabs(creal(term)) + fabs(cimag(term));
            }
            worst = fmax(worst, cabs(rest));
            scale += size / b.rows;
        }
        if (!(worst <= 100 * sqrt(b.rows) * ROUNDOFF * scale)) return false;
    }
    return has_same_poison(x, b);
}
