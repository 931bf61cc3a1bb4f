/* libcublas */
#include "stand_in.h"

#include <cblas.h>
#include <string.h>

enum { SUCCESS, EXECUTION_FAILED = 13 };

EXPORT int cublasCreate_v2(Handle **handle) { return create_handle(handle); }

EXPORT int cublasSetStream_v2(Handle *handle, void *stream) { return set_stream(handle, stream); }

EXPORT int cublasGetVectorAsync(int n, int size, const void *from, int step, char *to, int to_step, void *stream) {
    BEGIN(EXECUTION_FAILED);
    catch_up(&(Handle){stream});
    const char *x = on_device(from, ((size_t)(n - 1) * step + 1) * size);
    for (size_t i = 0; i < (size_t)n; i++) memcpy(to + i * to_step * size, x + i * step * size, size);
    return SUCCESS;
}

#define START(scalar, steps)                                              \
    BEGIN(EXECUTION_FAILED);                                              \
    REQUIRE((uintptr_t)(scalar) % sizeof *(scalar) == 0 && (steps) == 1); \
    catch_up(handle)
#define VECTOR(x) on_device(x, n * sizeof *x)

#define UPDATES(LETTER, T)                                                                                             \
    EXPORT int cublas##LETTER##scal_v2(Handle *handle, int n, const T *alpha, T *x, int step) {                        \
        START(alpha, step);                                                                                            \
        x = VECTOR(x);                                                                                                 \
        for (int i = 0; i < n; i++) x[i] *= *alpha;                                                                    \
        return SUCCESS;                                                                                                \
    }                                                                                                                  \
    EXPORT int cublas##LETTER##axpy_v2(Handle *handle, int n, const T *alpha, const T *x, int step, T *y, int y_step) { \
        START(alpha, step * y_step);                                                                                   \
        x = VECTOR(x), y = VECTOR(y);                                                                                  \
        for (int i = 0; i < n; i++) y[i] += *alpha * x[i];                                                             \
        return SUCCESS;                                                                                                \
    }
UPDATES(S, float)
UPDATES(D, double)
UPDATES(C, float complex)
UPDATES(Z, double complex)

/* The sums are in the vectors' own precision, as a GPU's are. */
#define REDUCTIONS(dot, nrm2, T, R)                                                                                \
    EXPORT int dot(Handle *handle, int n, const T *x, int step, const T *y, int y_step, T *result) {               \
        START(result, step * y_step);                                                                              \
        x = VECTOR(x), y = VECTOR(y), *result = 0;                                                                 \
        for (int i = 0; i < n; i++) *result += (T)conj(x[i]) * y[i];                                               \
        return SUCCESS;                                                                                            \
    }                                                                                                              \
    EXPORT int nrm2(Handle *handle, int n, const T *x, int step, R *result) {                                      \
        START(result, step);                                                                                       \
        const int parts = n * (sizeof(T) / sizeof(R));                                                             \
        *result = sizeof(R) == 4 ? cblas_snrm2(parts, VECTOR(x), 1) : cblas_dnrm2(parts, VECTOR(x), 1);            \
        return SUCCESS;                                                                                            \
    }
REDUCTIONS(cublasSdot_v2, cublasSnrm2_v2, float, float)
REDUCTIONS(cublasDdot_v2, cublasDnrm2_v2, double, double)
REDUCTIONS(cublasCdotc_v2, cublasScnrm2_v2, float complex, float)
REDUCTIONS(cublasZdotc_v2, cublasDznrm2_v2, double complex, double)

#define TRSM(name, routine, T, ALPHA)                                                                                \
    EXPORT int name(Handle *handle, int side, int upper, int op, int unit, int m, int n, const T *alpha, const T *a, \
                    int lda, T *b, int ldb) {                                                                        \
        START(alpha, 1);                                                                                             \
        REQUIRE(side == 0);                                                                                          \
        routine(CblasColMajor, CblasLeft, upper ? CblasUpper : CblasLower, CblasNoTrans + op,                        \
                unit ? CblasUnit : CblasNonUnit, m, n, ALPHA, on_device(a, sizeof(T) * lda * m), lda,                \
                on_device(b, sizeof(T) * ldb * n), ldb);                                                             \
        if (stand_in_spoil) *(T *)on_device(b, sizeof(T)) += 1;                                                      \
        return SUCCESS;                                                                                              \
    }
TRSM(cublasStrsm_v2, cblas_strsm, float, *alpha)
TRSM(cublasDtrsm_v2, cblas_dtrsm, double, *alpha)
TRSM(cublasCtrsm_v2, cblas_ctrsm, float complex, alpha)
TRSM(cublasZtrsm_v2, cblas_ztrsm, double complex, alpha)
