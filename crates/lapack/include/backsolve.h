/* backsolve's checked solve: one call picks the method, solves AX = B, and checks its answer.
 * The routines with LAPACK's names are in backsolve_lapack.h. Link with `pkg-config --libs backsolve-lapack`. */

#ifndef BACKSOLVE_H
#define BACKSOLVE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#include <complex>
typedef std::complex<float> backsolve_complex_float;
typedef std::complex<double> backsolve_complex_double;
extern "C" {
#else
typedef float _Complex backsolve_complex_float;
typedef double _Complex backsolve_complex_double;
#endif

/* Layouts, with the values that LAPACKE and CBLAS give them. */
enum { BACKSOLVE_ROW_MAJOR = 101, BACKSOLVE_COL_MAJOR = 102 };

/* What a solve returns. */
enum {
    BACKSOLVE_SOLVED = 0,        /* X passed the check. */
    BACKSOLVE_SINGULAR = 1,      /* A is singular to working precision. */
    BACKSOLVE_NOT_CONVERGED = 2, /* No method reached an answer that passes. */
    BACKSOLVE_INVALID_INPUT = 3, /* An argument, an option or an entry is wrong. */
    BACKSOLVE_UNAVAILABLE = 4    /* The machine cannot do it: memory, or the device. */
};

/* Zero or NULL in a field means its default. Later versions add fields at the end, and go by `size`. */
typedef struct backsolve_options {
    size_t size;
    const char *method;         /* "auto", "lu", "cholesky", "ldlt", "qr", "cg", "gmres", ... */
    const char *precision;      /* "auto", or "full" for factors in the input's own precision */
    const char *preconditioner; /* "auto", "none", "jacobi", "ic", "ilu" or "multigrid" */
    const char *device;         /* "cpu" or "cuda" */
    double tol;                 /* The relative residual at which an iteration may stop */
    int64_t max_iterations;
    int64_t restart;      /* The steps between restarts of GMRES */
    int64_t memory_limit; /* The most bytes for sparse factors */
    int32_t threads;
    int32_t allow_ill_conditioned;
} backsolve_options;

/* Filled in on failure too. A figure that is not known is NaN, and a word that is not known is empty.
 * Later versions add fields at the end, and write no more than `size` bytes. */
typedef struct backsolve_report {
    size_t size;
    double backward_error;
    double rcond;    /* An estimate of the reciprocal 1-norm condition, after scaling */
    double residual; /* From an iteration, the largest |b - Ax| / |b| */
    double seconds;
    int64_t iterations;
    int32_t equilibrated; /* Whether rows or columns were scaled */
    int32_t has_x;        /* Whether X was written: the answer, or a failed iteration's best iterate */
    char method[32];
    char precision[8]; /* Of the factors: "f32", "f64", "c32" or "c64" */
    char structure[32];
    char preconditioner[16];
    char message[512]; /* Why it failed, in UTF-8 */
} backsolve_report;

/* Start each structure as `backsolve_options options = BACKSOLVE_OPTIONS_INIT;`. */
#define BACKSOLVE_OPTIONS_INIT {sizeof(backsolve_options), NULL, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0}
#define BACKSOLVE_REPORT_INIT {sizeof(backsolve_report), 0, 0, 0, 0, 0, 0, 0, "", "", "", "", ""}

/* A is n by n, and B and X are n by nrhs. All dense arrays are in `layout`, each with its leading dimension.
 * A and B are not changed, except that x may be b. `options` and `report` may be NULL.
 *
 * In compressed rows, row i has the entries from offsets[i] up to offsets[i + 1]. Offsets and columns
 * count from offsets[0], which is 0 or 1. Columns may come in any order, and duplicates are summed. */
#define BACKSOLVE_DECLARE_CSR(name, T, Index)                                                             \
    int name(int layout, int64_t n, int64_t nrhs, const Index *offsets, const Index *columns,             \
             const T *values, const T *b, int64_t ldb, T *x, int64_t ldx,                                 \
             const backsolve_options *options, backsolve_report *report);
#define BACKSOLVE_DECLARE(name, T)                                                                        \
    int name(int layout, int64_t n, int64_t nrhs, const T *a, int64_t lda, const T *b, int64_t ldb, T *x, \
             int64_t ldx, const backsolve_options *options, backsolve_report *report);                    \
    BACKSOLVE_DECLARE_CSR(name##_csr, T, int32_t)                                                         \
    BACKSOLVE_DECLARE_CSR(name##_csr64, T, int64_t)

BACKSOLVE_DECLARE(backsolve_ssolve, float)
BACKSOLVE_DECLARE(backsolve_dsolve, double)
BACKSOLVE_DECLARE(backsolve_csolve, backsolve_complex_float)
BACKSOLVE_DECLARE(backsolve_zsolve, backsolve_complex_double)

#undef BACKSOLVE_DECLARE
#undef BACKSOLVE_DECLARE_CSR

/* The library's version, such as "0.1.0". */
const char *backsolve_version(void);

#ifdef __cplusplus
}
#endif

#endif
