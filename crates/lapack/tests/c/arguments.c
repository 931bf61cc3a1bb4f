/* Prints what each routine and each handler says of bad arguments and of NaN.
 * The output must be the same from the system's LAPACKE alone, and with our library in front. */

#include "support.h"

void xerbla_(const char *name, const int *position, size_t len) {
    while (len && name[len - 1] == ' ') len--;
    printf("xerbla %.*s %d; ", (int)len, name, *position);
}

void LAPACKE_xerbla(const char *name, int info) { printf("LAPACKE_xerbla %s %d; ", name, info); }

enum { ROOM = 64, ARRAYS = 4 };
static T arrays[ARRAYS][ROOM];
static int pivots[ROOM], layout, n, m, nrhs, lda, ldb, ldx, nan_in;
static char letter;

/* Makes A twice the identity, and fills the array `nan_in` with NaN. */
static void reload(void) {
    for (int k = 0; k < ROOM; k++) {
        pivots[k] = k + 1;
        for (int array = 0; array < ARRAYS; array++)
            arrays[array][k] = array == nan_in ? NAN : array > 0 ? array : k % (MAX(lda, 0) + 1) ? 0 : 2;
    }
}

#define SHOW(function, ...)                                                                                  \
    do {                                                                                                     \
        reload();                                                                                            \
        int info = function(layout, __VA_ARGS__);                                                            \
        printf("%s %d\n", #function, MIN(0, info));                                                          \
    } while (0)
#define SHOW_BOTH(stem, ...)                                                                                 \
    do {                                                                                                     \
        SHOW(LAPACKE(stem), __VA_ARGS__);                                                                    \
        if (nan_in < 0) SHOW(LAPACKE(stem##_work), __VA_ARGS__);                                             \
    } while (0)

static void call_all(void) {
    T *a = arrays[0], *b = arrays[1], *x = arrays[2], *y = arrays[3];
    printf("layout %d, %c, sizes %d %d %d, leading %d %d %d, NaN %d\n", layout, letter, n, m, nrhs, lda, ldb,
           ldx, nan_in);
    SHOW_BOTH(gesv, n, nrhs, a, lda, pivots, b, ldb);
    SHOW_BOTH(getrf, m, n, a, lda, pivots);
    SHOW_BOTH(getrs, letter == 'u' ? 'c' : letter, n, nrhs, a, lda, pivots, b, ldb);
    SHOW_BOTH(posv, letter, n, nrhs, a, lda, b, ldb);
    SHOW_BOTH(potrf, letter, n, a, lda);
    SHOW_BOTH(potrs, letter, n, nrhs, a, lda, b, ldb);
    SHOW_BOTH(gtsv, n, nrhs, a, x, y, b, ldb);
    SHOW_BOTH(gbsv, n, MIN(m, 1), ldx - 2, nrhs, a, lda, pivots, b, ldb);
#ifdef MIXED
    int iter;
    T work[ROOM];
    Single swork[ROOM];
#if IS_COMPLEX
    double rwork[ROOM];
#define WORKSPACE work, swork, rwork
#else
#define WORKSPACE work, swork
#endif
    SHOW(LAPACKE_MIXED(gesv), n, nrhs, a, lda, pivots, b, ldb, x, ldx, &iter);
    SHOW(LAPACKE_MIXED(posv), letter, n, nrhs, a, lda, b, ldb, x, ldx, &iter);
    SHOW(LAPACKE_MIXED(gesv_work), n, nrhs, a, lda, pivots, b, ldb, x, ldx, WORKSPACE, &iter);
    SHOW(LAPACKE_MIXED(posv_work), letter, n, nrhs, a, lda, b, ldb, x, ldx, WORKSPACE, &iter);
#endif
}

int main(void) {
    int sizes[] = {-1, 0, 2};
    nan_in = -1;
    for (layout = BY_ROWS - 1; layout <= BY_COLS; layout++)
        for (int k = 0; k < 2 * 27 * 27; k++) {
            letter = k / 729 ? 'u' : '?';
            n = sizes[k % 3], m = sizes[k / 3 % 3], nrhs = sizes[k / 9 % 3];
            lda = k / 27 % 3 * 3 / 2, ldb = k / 81 % 3, ldx = k / 243 % 3;
            call_all();
        }
    letter = 'u', n = m = nrhs = ldx = 2, lda = ldb = 3;
    for (int checks = 1; checks >= 0; checks--) {
        LAPACKE_set_nancheck(checks);
        for (layout = BY_ROWS; layout <= BY_COLS; layout++)
            for (nan_in = 0; nan_in < ARRAYS; nan_in++) call_all();
    }
}
