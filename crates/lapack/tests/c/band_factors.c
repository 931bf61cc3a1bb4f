/* What gbsv and gtsv leave behind, against the system's gbtrf, gbtrs and gttrf. */

#include "support.h"

enum { N = 260 };
static int ours[N], theirs[N];

static bool is_near(T a, T b) {
    return (IS_POISON(a) && IS_POISON(b)) || cabs(a - b) <= sqrt(ROUNDOFF) * 30 * (1 + cabs(b));
}

static void band(int n, int kl, int ku, int zero_col) {
    Matrix a = band_matrix(BY_COLS, n, kl, ku), b = random_matrix(BY_COLS, n, 2), x = copy_of(b);
    EACH (a, i, j)
        if (j == zero_col) AT(a, i, j) = 0;
    Matrix ab = compact_band(a, kl, ku, 1e30), reference = copy_of(ab);
    int info = LAPACKE(gbsv)(BY_COLS, n, kl, ku, 2, ab.data, ab.ld, ours, x.data, x.ld);
    CHECK(info == zero_col + 1 &&
          info == LAPACKE(gbtrf)(BY_COLS, n, n, kl, ku, reference.data, ab.ld, theirs));
    /* In single precision, rounding can settle a near tie between pivots either way. */
    if (!IS_SINGLE) {
        CHECK(!memcmp(ours, theirs, n * sizeof(int)));
        EACH (ab, i, j) CHECK(is_near(AT(ab, i, j), AT(reference, i, j)));
    }
    if (info > 0) {
        CHECK(is_same(x, b));
        return;
    }
    x = copy_of(b);
    CHECK(LAPACKE(gbtrs)(BY_COLS, 'C', n, kl, ku, 2, ab.data, ab.ld, ours, x.data, x.ld) == 0 &&
          solves(a, 'C', x, b));
}

static void tridiagonal(int n) {
    Matrix a = random_matrix(BY_COLS, n, 4), r = copy_of(a);
    T second[N];
    CHECK(LAPACKE(gtsv)(BY_COLS, n, 1, &AT(a, 0, 0), &AT(a, 0, 1), &AT(a, 0, 2), &AT(a, 0, 3), a.ld) == 0);
    CHECK(LAPACKE(gttrf)(n, &AT(r, 0, 0), &AT(r, 0, 1), &AT(r, 0, 2), second, theirs) == 0);
    for (int i = 0; i < n; i++)
        CHECK(is_near(AT(a, i, 1), AT(r, i, 1)) && is_near(AT(a, i, 2), AT(r, i, 2)) &&
              (i >= n - 2 || is_near(AT(a, i, 0), second[i])));
}

int main(void) {
    int orders[] = {1, 2, 3, 19, 70, N}, widths[] = {0, 1, 2, 9, 15, 16, 24, 41, 100};
    for (int i = 0; i < COUNT(orders); i++) {
        tridiagonal(orders[i]);
        for (int j = 0; j < COUNT(widths); j++)
            for (int k = 0; k < COUNT(widths); k++)
                band(orders[i], widths[j], widths[k], (j + k) % 4 ? -1 : orders[i] / 2);
    }
}
