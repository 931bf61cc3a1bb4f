/* LAPACK's contract on good and bad matrices, in both layouts, with no other LAPACK present. */

#include "support.h"
#include <ctype.h>

static int pivots[400];

static bool pivots_lie_within(int count, int rows) {
    for (int i = 0; i < count; i++)
        if (pivots[i] <= i || pivots[i] > rows) return false;
    return true;
}

static void general(int layout, int n, int nrhs) {
    Matrix a = random_matrix(layout, n, n), b = random_matrix(layout, n, nrhs), lu = copy_of(a),
           x = copy_of(b);
    CHECK(LAPACKE(gesv)(layout, n, nrhs, lu.data, lu.ld, pivots, x.data, x.ld) == 0);
    CHECK(solves(a, 'N', x, b) && has_same_poison(lu, a) && pivots_lie_within(n, n));
    for (const char *op = "NtC"; *op; op++) {
        x = copy_of(b);
        CHECK(LAPACKE(getrs)(layout, *op, n, nrhs, lu.data, lu.ld, pivots, x.data, x.ld) == 0);
        CHECK(solves(a, toupper(*op), x, b));
    }
#ifdef MIXED
    int iter;
    Matrix kept = copy_of(b);
    lu = copy_of(a), x = random_matrix(layout, n, nrhs);
    CHECK(LAPACKE_MIXED(gesv)(layout, n, nrhs, lu.data, lu.ld, pivots, b.data, b.ld, x.data, x.ld, &iter) ==
          0);
    CHECK(solves(a, 'N', x, b) && is_same(b, kept) && (iter < 0 || is_same(lu, a)));
    if (0 < n && n < 8) {
        /* ITER < 0 promises that A and IPIV hold double-precision factors. */
        x = copy_of(b);
        CHECK(iter == -1 && LAPACKE(getrs)(layout, 'N', n, nrhs, lu.data, lu.ld, pivots, x.data, x.ld) == 0);
        CHECK(solves(a, 'N', x, b));
    }
#endif
}

static void rectangular(int layout, int m, int n) {
    Matrix a = random_matrix(layout, m, n), lu = copy_of(a);
    int steps = MIN(m, n);
    pivots[steps] = -7;
    CHECK(LAPACKE(getrf)(layout, m, n, lu.data, lu.ld, pivots) == 0);
    CHECK(has_same_poison(lu, a) && pivots_lie_within(steps, m) && pivots[steps] == -7);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < steps; i++) {
            T entry = AT(a, i, j);
            AT(a, i, j) = AT(a, pivots[i] - 1, j);
            AT(a, pivots[i] - 1, j) = entry;
        }
    EACH (a, i, j) {
        double _Complex rest = AT(a, i, j);
        for (int k = 0; k <= MIN(i, j); k++) rest -= (k == i ? 1 : AT(lu, i, k)) * AT(lu, k, j);
        CHECK(cabs(rest) <= 20 * steps * ROUNDOFF);
    }
}

static void definite(int layout, char uplo, int n, int nrhs) {
    Matrix a = definite_matrix(layout, n), half = copy_of(a), b = random_matrix(layout, n, nrhs);
    EACH (half, i, j)
        if (toupper(uplo) == 'U' ? i > j : i < j) AT(half, i, j) = POISON;
    Matrix factor = copy_of(half), again = copy_of(half), x = copy_of(b), y = copy_of(b);
    CHECK(LAPACKE(posv)(layout, uplo, n, nrhs, factor.data, factor.ld, x.data, x.ld) == 0);
    CHECK(solves(a, 'N', x, b) && has_same_poison(factor, half));
    CHECK(LAPACKE(potrf)(layout, uplo, n, again.data, again.ld) == 0);
    CHECK(LAPACKE(potrs)(layout, uplo, n, nrhs, again.data, again.ld, y.data, y.ld) == 0);
    CHECK(solves(a, 'N', y, b) && has_same_poison(again, half));
#ifdef MIXED
    int iter;
    factor = copy_of(half), x = random_matrix(layout, n, nrhs);
    CHECK(LAPACKE_MIXED(posv)(layout, uplo, n, nrhs, factor.data, factor.ld, b.data, b.ld, x.data, x.ld,
                              &iter) == 0);
    CHECK(solves(a, 'N', x, b) && has_same_poison(factor, half) && (iter < 0 || is_same(factor, half)));
    if (0 < n && n < 8) {
        x = copy_of(b);
        CHECK(iter == -1 && LAPACKE(potrs)(layout, uplo, n, nrhs, factor.data, factor.ld, x.data, x.ld) == 0);
        CHECK(solves(a, 'N', x, b));
    }
#endif
    if (n > 0) {
        AT(half, n / 2, n / 2) = -1;
        x = copy_of(b);
        CHECK(LAPACKE(posv)(layout, uplo, n, nrhs, half.data, half.ld, x.data, x.ld) == n / 2 + 1);
        CHECK(is_same(x, b));
    }
}

static void banded(int layout, int n, int kl, int ku, int nrhs) {
    Matrix a = band_matrix(layout, n, kl, ku), b = random_matrix(layout, n, nrhs), x = copy_of(b);
    Matrix ab = compact_band(a, kl, ku, 1e30);
    CHECK(LAPACKE(gbsv)(layout, n, kl, ku, nrhs, ab.data, ab.ld, pivots, x.data, x.ld) == 0);
    CHECK(solves(a, 'N', x, b) && has_same_poison(ab, compact_band(a, kl, ku, 0)) && pivots_lie_within(n, n));
}

/* INFO from gtsv on the three diagonals of `a`. */
static int tridiagonal_info(Matrix a, Matrix x) {
    T dl[400], d[400], du[400];
    EACH (a, i, j)
        if (abs(i - j) <= 1) (i > j ? dl : i < j ? du : d)[MIN(i, j)] = AT(a, i, j);
    return LAPACKE(gtsv_work)(x.layout, a.rows, x.cols, dl, d, du, x.data, x.ld);
}

static void tridiagonal(int layout, int n, int nrhs) {
    Matrix a = band_matrix(layout, n, 1, 1), b = random_matrix(layout, n, nrhs), x = copy_of(b);
    CHECK(tridiagonal_info(a, x) == 0 && solves(a, 'N', x, b));
}

enum { GESV, GBSV, GTSV, POSV, DRIVERS };

/* INFO from a driver that does not look for NaN. */
static int info_of(int driver, Matrix a, Matrix x) {
    int n = a.rows;
    Matrix own = driver == GBSV ? compact_band(a, n - 1, n - 1, POISON) : copy_of(a);
    switch (driver) {
    case GESV: return LAPACKE(gesv_work)(BY_COLS, n, 1, own.data, own.ld, pivots, x.data, x.ld);
    case GBSV: return LAPACKE(gbsv_work)(BY_COLS, n, n - 1, n - 1, 1, own.data, own.ld, pivots, x.data, x.ld);
    case GTSV: return tridiagonal_info(a, x);
    default: return LAPACKE(posv_work)(BY_COLS, 'L', n, 1, own.data, own.ld, x.data, x.ld);
    }
}

static Matrix square(int n, T *entries) { return (Matrix){BY_COLS, n, n, n, entries}; }

static void hard_matrices(int driver) {
    Matrix x = random_matrix(BY_COLS, 100, 1);
    CHECK(info_of(driver, square(3, (T[]){3, 0, 0, 0, 0, 0, 0, 0, 5}), x) == 2);
    CHECK(info_of(driver, square(1, (T[]){0}), x) == 1);
    CHECK(info_of(driver, square(2, (T[]){1, 2, 2, 4}), x) == 2);

    x.data[0] = 1, x.data[1] = 2;
    if (driver != POSV) {
        CHECK(info_of(driver, square(2, (T[]){1e-18, 1, 1, 1}), x) == 0);
        CHECK(cabs(x.data[0] - 1) + cabs(x.data[1] - 1) <= 8 * ROUNDOFF);
    }

    /* The first makes the pivots subnormal, so that their reciprocals overflow. */
    double scales[] = {IS_SINGLE ? 0x1p-132 : 0x1p-1040, 1e-20, IS_SINGLE ? 1e30 : 1e120};
    for (int n = 4; n <= 40; n += 36)
        for (int k = 0; k < COUNT(scales); k++) {
            Matrix a = random_matrix(BY_COLS, n, n);
            EACH (a, i, j) AT(a, i, j) = scales[k] * (i == j ? 4 : abs(i - j) == 1);
            for (int i = 0; i < n; i++) x.data[i] = scales[k] * (i % (n - 1) ? 6 : 5);
            CHECK(info_of(driver, a, x) == 0);
            for (int i = 0; i < n; i++) CHECK(cabs(x.data[i] - 1) <= (IS_SINGLE ? 1e-3 : 1e-8));
        }

    for (int n = 3; n <= 100; n += 97)
        for (int kind = 0; kind < 3; kind++) {
            Matrix a = definite_matrix(BY_COLS, n);
            EACH (a, i, j)
                if (kind == 0 || (i == 1 && j == 1)) AT(a, i, j) = kind == 2 ? INFINITY : NAN;
            int info = info_of(driver, a, x);
            CHECK(info >= 0 && info <= n && (driver > GBSV || pivots_lie_within(n, n)));
            CHECK(driver != POSV || kind == 2 || info == kind + 1);
        }
}

/* An entry over a subnormal pivot overflows, though the factor is in range. */
static void graded_definite(int n) {
    Matrix a = definite_matrix(BY_COLS, n);
    double scales[] = {IS_SINGLE ? 0x1p-72 : 0x1p-530, IS_SINGLE ? 0x1p61 : 0x1p508};
    EACH (a, i, j) AT(a, i, j) *= scales[i % 2] * scales[j % 2];
    CHECK(LAPACKE(potrf)(BY_COLS, 'L', n, a.data, a.ld) == 0);
}

static void wild_pivots(void) {
    Matrix a = random_matrix(BY_COLS, 3, 3), b = random_matrix(BY_COLS, 3, 1), x = copy_of(b);
    int wild[] = {0, -1, 4, INT32_MAX, INT32_MIN}, info;
    for (int k = 0; k < COUNT(wild); k++) {
        FORTRAN(getrs)("N", REF(3), REF(1), a.data, &a.ld, (int[]){1, wild[k], 3}, x.data, &x.ld, &info, 1);
        CHECK(info == -6 && is_same(x, b));
    }
}

static void nothing_to_do(void) {
    int info = 1;
    FORTRAN(gesv)(REF(0), REF(5), NULL, REF(1), NULL, NULL, REF(1), &info);
    CHECK(info == 0);
    CHECK(LAPACKE(getrf)(BY_ROWS, 5, 0, NULL, 0, NULL) == 0);
    CHECK(LAPACKE(gtsv)(BY_COLS, 0, 1, NULL, NULL, NULL, NULL, 1) == 0);
    CHECK(LAPACKE(gbsv)(BY_COLS, 0, 20, 20, 1, NULL, 61, NULL, NULL, 1) == 0);
    /* No handler is here, so this prints a line and returns. */
    FORTRAN(gbsv)(REF(1), REF(INT32_MAX), REF(INT32_MAX), REF(1), NULL, REF(INT32_MAX), NULL, NULL, REF(1),
                  &info);
    CHECK(info == -6);
}

int main(void) {
    int orders[] = {0, 1, 2, 7, 12, 13, 33, 150}, sides[] = {0, 1, 11};
    int widths[][2] = {{0, 0}, {1, 1}, {3, 0}, {0, 3}, {5, 4}, {16, 0}, {17, 20}, {40, 33}, {100, 160}};
    for (int layout = BY_ROWS; layout <= BY_COLS; layout++)
        for (int i = 0; i < COUNT(orders); i++) {
            for (int j = 0; j < COUNT(orders); j++) rectangular(layout, orders[i], orders[j]);
            for (int j = 0; j < COUNT(sides); j++) {
                int n = orders[i], nrhs = sides[j];
                general(layout, n, nrhs);
                definite(layout, j ? 'U' : 'u', n, nrhs);
                definite(layout, j ? 'l' : 'L', n, nrhs);
                tridiagonal(layout, n, nrhs);
                for (int k = 0; k < COUNT(widths); k++) banded(layout, n, widths[k][0], widths[k][1], nrhs);
            }
        }
    for (int driver = 0; driver < DRIVERS; driver++) hard_matrices(driver);
    rectangular(BY_COLS, 600, 30);
    graded_definite(4), graded_definite(40);
    wild_pivots();
    nothing_to_do();
}
