/* All of libbacksolve_lapack: the checked solve, and the routines with LAPACK's and LAPACKE's names.
 *
 * Vendors differ on `const`, complex types and hidden lengths, so where the system has lapacke.h, the
 * declarations are its own. Define BACKSOLVE_OWN_DECLARATIONS to have those below all the same. */

#ifndef BACKSOLVE_LAPACK_H
#define BACKSOLVE_LAPACK_H

#include "backsolve.h"

#if defined(__has_include) && !defined(BACKSOLVE_OWN_DECLARATIONS)
#if __has_include(<lapacke.h>)
#include <lapacke.h>
#define BACKSOLVE_SYSTEM_DECLARATIONS
#endif
#endif

#if defined(LAPACK_ILP64)
#error "libbacksolve_lapack takes 32-bit integers"
#endif

#ifndef BACKSOLVE_SYSTEM_DECLARATIONS
#ifdef __cplusplus
extern "C" {
#endif

#ifndef LAPACK_ROW_MAJOR
#define LAPACK_ROW_MAJOR 101
#define LAPACK_COL_MAJOR 102
#endif

/* The size_t after INFO is the length of the letter: pass 1. */
#define BACKSOLVE_FORTRAN(p, T)                                                                            \
    void p##gesv_(const int *n, const int *nrhs, T *a, const int *lda, int *ipiv, T *b, const int *ldb,    \
                  int *info);                                                                              \
    void p##getrf_(const int *m, const int *n, T *a, const int *lda, int *ipiv, int *info);                \
    void p##getrs_(const char *trans, const int *n, const int *nrhs, const T *a, const int *lda,           \
                   const int *ipiv, T *b, const int *ldb, int *info, size_t);                              \
    void p##posv_(const char *uplo, const int *n, const int *nrhs, T *a, const int *lda, T *b,             \
                  const int *ldb, int *info, size_t);                                                      \
    void p##potrf_(const char *uplo, const int *n, T *a, const int *lda, int *info, size_t);               \
    void p##potrs_(const char *uplo, const int *n, const int *nrhs, const T *a, const int *lda, T *b,      \
                   const int *ldb, int *info, size_t);                                                     \
    void p##gtsv_(const int *n, const int *nrhs, T *dl, T *d, T *du, T *b, const int *ldb, int *info);     \
    void p##gbsv_(const int *n, const int *kl, const int *ku, const int *nrhs, T *ab, const int *ldab,     \
                  int *ipiv, T *b, const int *ldb, int *info);

#define BACKSOLVE_LAPACKE(p, T, work)                                                                      \
    int LAPACKE_##p##gesv##work(int layout, int n, int nrhs, T *a, int lda, int *ipiv, T *b, int ldb);     \
    int LAPACKE_##p##getrf##work(int layout, int m, int n, T *a, int lda, int *ipiv);                      \
    int LAPACKE_##p##getrs##work(int layout, char trans, int n, int nrhs, const T *a, int lda,             \
                                 const int *ipiv, T *b, int ldb);                                          \
    int LAPACKE_##p##posv##work(int layout, char uplo, int n, int nrhs, T *a, int lda, T *b, int ldb);     \
    int LAPACKE_##p##potrf##work(int layout, char uplo, int n, T *a, int lda);                             \
    int LAPACKE_##p##potrs##work(int layout, char uplo, int n, int nrhs, const T *a, int lda, T *b,        \
                                 int ldb);                                                                 \
    int LAPACKE_##p##gtsv##work(int layout, int n, int nrhs, T *dl, T *d, T *du, T *b, int ldb);           \
    int LAPACKE_##p##gbsv##work(int layout, int n, int kl, int ku, int nrhs, T *ab, int ldab, int *ipiv,   \
                                T *b, int ldb);

/* The variable arguments are the workspace. */
#define BACKSOLVE_MIXED(p, T, ...)                                                                         \
    void p##gesv_(const int *n, const int *nrhs, T *a, const int *lda, int *ipiv, const T *b,              \
                  const int *ldb, T *x, const int *ldx, __VA_ARGS__, int *iter, int *info);                \
    void p##posv_(const char *uplo, const int *n, const int *nrhs, T *a, const int *lda, const T *b,       \
                  const int *ldb, T *x, const int *ldx, __VA_ARGS__, int *iter, int *info, size_t);        \
    int LAPACKE_##p##gesv(int layout, int n, int nrhs, T *a, int lda, int *ipiv, T *b, int ldb, T *x,      \
                          int ldx, int *iter);                                                             \
    int LAPACKE_##p##posv(int layout, char uplo, int n, int nrhs, T *a, int lda, T *b, int ldb, T *x,      \
                          int ldx, int *iter);                                                             \
    int LAPACKE_##p##gesv_work(int layout, int n, int nrhs, T *a, int lda, int *ipiv, T *b, int ldb, T *x, \
                               int ldx, __VA_ARGS__, int *iter);                                           \
    int LAPACKE_##p##posv_work(int layout, char uplo, int n, int nrhs, T *a, int lda, T *b, int ldb, T *x, \
                               int ldx, __VA_ARGS__, int *iter);

#define BACKSOLVE_ALL(p, T) BACKSOLVE_FORTRAN(p, T) BACKSOLVE_LAPACKE(p, T, ) BACKSOLVE_LAPACKE(p, T, _work)

BACKSOLVE_ALL(s, float)
BACKSOLVE_ALL(d, double)
BACKSOLVE_ALL(c, backsolve_complex_float)
BACKSOLVE_ALL(z, backsolve_complex_double)
BACKSOLVE_MIXED(ds, double, double *work, float *swork)
BACKSOLVE_MIXED(zc, backsolve_complex_double, backsolve_complex_double *work, backsolve_complex_float *swork,
                double *rwork)

#undef BACKSOLVE_ALL
#undef BACKSOLVE_MIXED
#undef BACKSOLVE_LAPACKE
#undef BACKSOLVE_FORTRAN

#ifdef __cplusplus
}
#endif
#endif

#endif
