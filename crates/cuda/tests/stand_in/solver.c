/* libcusolver */
#include "stand_in.h"

#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, EXECUTION_FAILED = 6 };
enum { WORK = 96, HOST_WORK = 40 };

#define START                \
    BEGIN(EXECUTION_FAILED); \
    catch_up(handle)
#define LAPACK(type, routine, ...)                                        \
    (type == R_32F   ? LAPACKE_s##routine(LAPACK_COL_MAJOR, __VA_ARGS__)  \
     : type == R_64F ? LAPACKE_d##routine(LAPACK_COL_MAJOR, __VA_ARGS__)  \
     : type == C_32F ? LAPACKE_c##routine(LAPACK_COL_MAJOR, __VA_ARGS__)  \
                     : LAPACKE_z##routine(LAPACK_COL_MAJOR, __VA_ARGS__))

static int the_params;

static void *matrix(const void *a, int type, int64_t stride, int64_t cols) {
    return on_device(a, size_of(type) * stride * cols);
}

static int query(Handle *handle, void *params, int is_one_type, size_t *bytes, size_t *host_bytes) {
    START;
    REQUIRE(params == &the_params && is_one_type);
    return *bytes = WORK, *host_bytes = HOST_WORK, SUCCESS;
}

static void use_work(void *params, void *work, size_t bytes, void *host, size_t host_bytes) {
    REQUIRE(params == &the_params && bytes >= WORK && host_bytes >= HOST_WORK);
    memset(on_device(work, bytes), 0, bytes), memset(host, 0, host_bytes);
    stand_in_factorizations++;
}

static int finish(int *info, int value) {
    REQUIRE(value >= 0);
    return *(int *)on_device(info, sizeof *info) = value, SUCCESS;
}

static void maybe_spoil(void *b, int type) {
    if (stand_in_spoil && size_of(type & 1) == 4) *(float *)b += 1;
    else if (stand_in_spoil) *(double *)b += 1;
}

EXPORT int cusolverDnCreate(Handle **handle) {
    /* A GPU does not look for NaN either. */
    LAPACKE_set_nancheck(0);
    return create_handle(handle);
}

EXPORT int cusolverDnSetStream(Handle *handle, void *stream) { return set_stream(handle, stream); }

#ifndef TOO_OLD
EXPORT int cusolverDnCreateParams(void **params) { return *params = &the_params, SUCCESS; }
#endif

EXPORT int cusolverDnXgetrf_bufferSize(Handle *handle, void *params, int64_t m, int64_t n, int type, void *a, int64_t lda,
                                       int compute, size_t *bytes, size_t *host_bytes) {
    REQUIRE(lda >= m && matrix(a, type, lda, n));
    return query(handle, params, type == compute, bytes, host_bytes);
}

EXPORT int cusolverDnXgetrf(Handle *handle, void *params, int64_t m, int64_t n, int type, void *a, int64_t lda,
                            int64_t *pivots, int compute, void *work, size_t bytes, void *host, size_t host_bytes, int *info) {
    START;
    REQUIRE(m == n && type == compute);
    use_work(params, work, bytes, host, host_bytes);
    int *narrow = malloc(n * sizeof *narrow), value = LAPACK(type, getrf, m, n, matrix(a, type, lda, n), lda, narrow);
    pivots = on_device(pivots, n * sizeof *pivots);
    for (int64_t i = 0; i < n; i++) pivots[i] = narrow[i];
    free(narrow);
    return finish(info, value);
}

EXPORT int cusolverDnXgetrs(Handle *handle, void *params, int op, int64_t n, int64_t cols, int type, void *a, int64_t lda,
                            int64_t *pivots, int b_type, void *b, int64_t ldb, int *info) {
    START;
    REQUIRE(params == &the_params && type == b_type && (op != OP_C || type >= C_32F));
    int *narrow = malloc(n * sizeof *narrow);
    pivots = on_device(pivots, n * sizeof *pivots), b = matrix(b, type, ldb, cols);
    for (int64_t i = 0; i < n; i++) narrow[i] = pivots[i];
    int value = LAPACK(type, getrs, "NTC"[op], n, cols, matrix(a, type, lda, n), lda, narrow, b, ldb);
    free(narrow), maybe_spoil(b, type);
    return finish(info, value);
}

EXPORT int cusolverDnXpotrf_bufferSize(Handle *handle, void *params, int upper, int64_t n, int type, void *a, int64_t lda,
                                       int compute, size_t *bytes, size_t *host_bytes) {
    REQUIRE(upper <= 1 && matrix(a, type, lda, n));
    return query(handle, params, type == compute, bytes, host_bytes);
}

EXPORT int cusolverDnXpotrf(Handle *handle, void *params, int upper, int64_t n, int type, void *a, int64_t lda, int compute,
                            void *work, size_t bytes, void *host, size_t host_bytes, int *info) {
    START;
    REQUIRE(type == compute);
    use_work(params, work, bytes, host, host_bytes);
    return finish(info, LAPACK(type, potrf, "LU"[upper], n, matrix(a, type, lda, n), lda));
}

EXPORT int cusolverDnXpotrs(Handle *handle, void *params, int upper, int64_t n, int64_t cols, int type, void *a, int64_t lda,
                            int b_type, void *b, int64_t ldb, int *info) {
    START;
    REQUIRE(params == &the_params && type == b_type);
    b = matrix(b, type, ldb, cols);
    int value = LAPACK(type, potrs, "LU"[upper], n, cols, matrix(a, type, lda, n), lda, b, ldb);
    maybe_spoil(b, type);
    return finish(info, value);
}

EXPORT int cusolverDnXgeqrf_bufferSize(Handle *handle, void *params, int64_t m, int64_t n, int type, void *a, int64_t lda,
                                       int tau_type, void *tau, int compute, size_t *bytes, size_t *host_bytes) {
    REQUIRE(lda >= m && matrix(a, type, lda, n) && matrix(tau, type, n, 1));
    return query(handle, params, type == compute && type == tau_type, bytes, host_bytes);
}

EXPORT int cusolverDnXgeqrf(Handle *handle, void *params, int64_t m, int64_t n, int type, void *a, int64_t lda, int tau_type,
                            void *tau, int compute, void *work, size_t bytes, void *host, size_t host_bytes, int *info) {
    START;
    REQUIRE(type == compute && type == tau_type);
    use_work(params, work, bytes, host, host_bytes);
    return finish(info, LAPACK(type, geqrf, m, n, matrix(a, type, lda, n), lda, matrix(tau, type, n, 1)));
}

/* A block within a larger matrix. */
#define BLOCK(a, type, stride, cols) on_device(a, size_of(type) * ((size_t)stride * (cols - 1) + m))
#define APPLY_Q(name, routine, type)                                                                                      \
    EXPORT int name##_bufferSize(Handle *handle, int side, int op, int m, int n, int k, void *a, int lda, void *tau,      \
                                 void *c, int ldc, int *len) {                                                            \
        START;                                                                                                            \
        REQUIRE(side == 0 && op <= OP_C && lda >= m);                                                                     \
        REQUIRE(BLOCK(a, type, lda, k) && matrix(tau, type, k, 1) && BLOCK(c, type, ldc, n));                             \
        return *len = m * k, SUCCESS;                                                                                     \
    }                                                                                                                     \
    EXPORT int name(Handle *handle, int side, int op, int m, int n, int k, void *a, int lda, void *tau, void *c, int ldc, \
                    void *work, int len, int *info) {                                                                     \
        START;                                                                                                            \
        REQUIRE(len >= m * k && matrix(work, type, len, 1));                                                              \
        return finish(info, routine(LAPACK_COL_MAJOR, "LR"[side], "NTC"[op], m, n, k, BLOCK(a, type, lda, k), lda,        \
                                    matrix(tau, type, k, 1), BLOCK(c, type, ldc, n), ldc));                               \
    }
APPLY_Q(cusolverDnSormqr, LAPACKE_sormqr, R_32F)
APPLY_Q(cusolverDnDormqr, LAPACKE_dormqr, R_64F)
APPLY_Q(cusolverDnCunmqr, LAPACKE_cunmqr, C_32F)
APPLY_Q(cusolverDnZunmqr, LAPACKE_zunmqr, C_64F)
