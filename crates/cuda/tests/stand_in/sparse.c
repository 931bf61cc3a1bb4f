/* libcusparse */
#include "stand_in.h"

#include <stdlib.h>
#include <string.h>

enum { SUCCESS, EXECUTION_FAILED = 6 };
enum { WORK = 72, INDEX_32 = 2, REPEATABLE = 3 };

typedef struct {
    int64_t rows, cols, nonzeros;
    void *offsets, *columns, *values;
    int type;
} Csr;

typedef struct {
    int64_t len;
    void *values;
    int type;
} Vector;

EXPORT int cusparseCreate(Handle **handle) { return create_handle(handle); }

EXPORT int cusparseSetStream(Handle *handle, void *stream) { return set_stream(handle, stream); }

EXPORT int cusparseCreateCsr(Csr **a, int64_t rows, int64_t cols, int64_t nonzeros, void *offsets, void *columns,
                             void *values, int offset_type, int column_type, int base, int type) {
    BEGIN(EXECUTION_FAILED);
    REQUIRE(offset_type == INDEX_32 && column_type == INDEX_32 && base == 0);
    *a = malloc(sizeof **a), **a = (Csr){rows, cols, nonzeros, offsets, columns, values, type};
    return SUCCESS;
}

EXPORT int cusparseCreateDnVec(Vector **x, int64_t len, void *values, int type) {
    BEGIN(EXECUTION_FAILED);
    *x = malloc(sizeof **x), **x = (Vector){len, values, type};
    return SUCCESS;
}

EXPORT int cusparseDnVecSetValues(Vector *x, void *values) { return x->values = values, SUCCESS; }

EXPORT int cusparseDestroySpMat(Csr *a) { return free(a), SUCCESS; }

EXPORT int cusparseDestroyDnVec(Vector *x) { return free(x), SUCCESS; }

static void *entries(const Vector *x) { return on_device(x->values, x->len * size_of(x->type)); }

static void require_fit(Handle *handle, int op, void *alpha, Csr *a, Vector *x, void *beta, Vector *y, int type, int way) {
    catch_up(handle);
    REQUIRE(op == OP_N && way == REPEATABLE && a->type == type && x->type == type && y->type == type);
    REQUIRE(x->len == a->cols && y->len == a->rows && entries(x) != entries(y));
    REQUIRE((uintptr_t)alpha % size_of(type) == 0 && (uintptr_t)beta % size_of(type) == 0);
}

EXPORT int cusparseSpMV_bufferSize(Handle *handle, int op, void *alpha, Csr *a, Vector *x, void *beta, Vector *y, int type,
                                   int way, size_t *bytes) {
    BEGIN(EXECUTION_FAILED);
    require_fit(handle, op, alpha, a, x, beta, y, type, way);
    return *bytes = WORK, SUCCESS;
}

#define MULTIPLY(T)                                                                        \
    {                                                                                      \
        const T *values = on_device(a->values, a->nonzeros * sizeof(T)), *in = entries(x); \
        T *out = entries(y);                                                               \
        for (int64_t i = 0; i < a->rows; i++) {                                            \
            T sum = 0;                                                                     \
            for (int k = offsets[i]; k < offsets[i + 1]; k++) sum += values[k] * in[columns[k]]; \
            out[i] = *(T *)alpha * sum + *(T *)beta * out[i] + stand_in_spoil;             \
        }                                                                                  \
    }

EXPORT int cusparseSpMV(Handle *handle, int op, void *alpha, Csr *a, Vector *x, void *beta, Vector *y, int type, int way,
                        void *work) {
    BEGIN(EXECUTION_FAILED);
    require_fit(handle, op, alpha, a, x, beta, y, type, way);
    memset(on_device(work, WORK), 0, WORK);
    const int *offsets = on_device(a->offsets, (a->rows + 1) * sizeof(int));
    const int *columns = on_device(a->columns, a->nonzeros * sizeof(int));
    REQUIRE(offsets[0] == 0 && offsets[a->rows] == a->nonzeros);
    if (type == R_32F) MULTIPLY(float)
    if (type == R_64F) MULTIPLY(double)
    if (type == C_32F) MULTIPLY(float complex)
    if (type == C_64F) MULTIPLY(double complex)
    return stand_in_products++, SUCCESS;
}
