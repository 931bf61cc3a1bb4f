/* The checked solve: answers, reports, options, and arguments that are wrong. */

#include "support.h"
#include <pthread.h>

static backsolve_report report = BACKSOLVE_REPORT_INIT;
static const backsolve_options defaults = BACKSOLVE_OPTIONS_INIT;

static int solve(Matrix a, Matrix b, Matrix x, const backsolve_options *options) {
    return CHECKED(solve)(a.layout, a.rows, b.cols, a.data, a.ld, b.data, b.ld, x.data, x.ld, options,
                          &report);
}

static bool is_refused(int status, const char *words) {
    return status == BACKSOLVE_INVALID_INPUT && strstr(report.message, words) && !report.has_x;
}

static void dense(int layout, int n, int nrhs) {
    Matrix a = random_matrix(layout, n, n), b = random_matrix(layout, n, nrhs),
           x = random_matrix(layout, n, nrhs);
    Matrix kept_a = copy_of(a), in_place = copy_of(b);
    CHECK(solve(a, b, x, NULL) == BACKSOLVE_SOLVED && solves(a, 'N', x, b) && is_same(a, kept_a));
    CHECK(report.has_x && report.backward_error <= (8 + sqrt(n)) * ROUNDOFF && !*report.message);
    CHECK(report.size == sizeof report && (n < 5 || !strcmp(report.method, "lu")));
    CHECK(solve(a, in_place, in_place, &defaults) == BACKSOLVE_SOLVED && is_same(in_place, x));
}

static void *on_small_stack(void *unused) {
    dense(BY_COLS, 500, 2);
    return unused;
}

static void sparse(int layout, int base) {
    enum { N = 50 };
    Matrix a = random_matrix(layout, N, N), b = random_matrix(layout, N, 2), x = copy_of(b);
    int32_t offsets[N + 1] = {base}, columns[3 * N], len = 0;
    int64_t wide_offsets[N + 1] = {base}, wide_columns[3 * N];
    T values[3 * N];
    for (int i = 0; i < N; i++) {
        for (int j = N - 1; j >= 0; j--) {
            AT(a, i, j) = i == j ? 2 : -(abs(i - j) == 1);
            if (abs(i - j) <= 1) wide_columns[len] = columns[len] = j + base, values[len++] = AT(a, i, j);
        }
        wide_offsets[i + 1] = offsets[i + 1] = len + base;
    }
#define SOLVE_CSR(options)                                                                                   \
    CHECKED(solve_csr)(layout, N, 2, offsets, columns, values, b.data, b.ld, x.data, x.ld, options, &report)
    CHECK(SOLVE_CSR(NULL) == BACKSOLVE_SOLVED && solves(a, 'N', x, b));
    x = copy_of(b);
    CHECK(!CHECKED(solve_csr64)(layout, N, 2, wide_offsets, wide_columns, values, b.data, b.ld, x.data, x.ld,
                                NULL, NULL));
    CHECK(solves(a, 'N', x, b));

    backsolve_options options = defaults;
    options.method = "gmres", options.preconditioner = "jacobi", options.restart = 4,
    options.max_iterations = 6;
    CHECK(SOLVE_CSR(&options) == BACKSOLVE_NOT_CONVERGED && report.has_x && report.iterations <= 6);
    CHECK(!strcmp(report.preconditioner, "jacobi") && report.residual > 0 && strstr(report.message, "gmres"));
    options = defaults, options.method = "cg", options.tol = 1e-2;
    CHECK(SOLVE_CSR(&options) == BACKSOLVE_SOLVED && report.residual <= 1e-2 && isnan(report.rcond));

    columns[4] = N + base;
    CHECK(is_refused(SOLVE_CSR(NULL), "entry 4"));
    offsets[7] = 1000;
    CHECK(is_refused(SOLVE_CSR(NULL), "offset"));
    offsets[N] = -5;
    CHECK(is_refused(SOLVE_CSR(NULL), "number of entries"));
    offsets[0] = 2;
    CHECK(is_refused(SOLVE_CSR(NULL), "first offset"));
}

static void failures(void) {
    Matrix a = {BY_ROWS, 2, 2, 2, (T[]){2, 4, 1, 2}}, b = random_matrix(BY_ROWS, 2, 1), x = copy_of(b);
    CHECK(solve(a, b, x, NULL) == BACKSOLVE_SINGULAR && strstr(report.message, "singular"));
    CHECK(!report.has_x && is_same(x, b) && isnan(report.backward_error));
    a.data[1] = NAN;
    CHECK(is_refused(solve(a, b, x, NULL), "A[0, 1]"));
    a.data[1] = 0;

    CHECK(is_refused(solve((Matrix){0, 2, 2, 2, a.data}, b, x, NULL), "layout"));
    CHECK(is_refused(solve((Matrix){BY_ROWS, -1, 2, 2, a.data}, b, x, NULL), "n cannot be -1"));
    CHECK(is_refused(solve((Matrix){BY_ROWS, 2, 2, 1, a.data}, b, x, NULL), "lda"));
    CHECK(is_refused(solve(a, b, (Matrix){BY_ROWS, 2, 1, 1, NULL}, NULL), "x is NULL"));
    CHECK(is_refused(CHECKED(solve)(BY_ROWS, 2, 1, a.data, INT64_MAX, b.data, 1, x.data, 1, NULL, &report),
                     "larger"));
    CHECK(CHECKED(solve)(BY_COLS, 0, 3, NULL, 0, NULL, 0, NULL, 0, NULL, NULL) == BACKSOLVE_SOLVED);

    backsolve_options options = defaults;
    options.threads = -1;
    CHECK(is_refused(solve(a, b, x, &options), "threads"));
    char long_word[2000] = "";
    while (strlen(long_word) < 1500) strcat(long_word, "×");
    options = defaults, options.method = long_word;
    CHECK(is_refused(solve(a, b, x, &options), "unknown method") && strlen(report.message) < 512);
    CHECK(is_refused(solve(a, b, x, &(backsolve_options){0}), "BACKSOLVE_OPTIONS_INIT"));
}

/* A program that was built for a later version, whose structures have grown. */
static void newer_program(void) {
    struct {
        backsolve_options known;
        int64_t added;
    } options = {defaults, 0};
    struct {
        backsolve_report known;
        int64_t added;
    } grown = {BACKSOLVE_REPORT_INIT, 7};
    options.known.size = sizeof options, grown.known.size = sizeof grown;
    T a = 2, b = 6, x;
#define SOLVE_ONE CHECKED(solve)(BY_COLS, 1, 1, &a, 1, &b, 1, &x, 1, &options.known, &grown.known)
    CHECK(SOLVE_ONE == BACKSOLVE_SOLVED && x == 3 && grown.added == 7 && grown.known.size == sizeof grown);
    options.added = 1;
    CHECK(SOLVE_ONE == BACKSOLVE_INVALID_INPUT);
    options.added = 0, grown.known.size = 0;
    CHECK(SOLVE_ONE == BACKSOLVE_INVALID_INPUT);
}

int main(void) {
    for (int layout = BY_ROWS; layout <= BY_COLS; layout++) {
        for (int n = 0; n < 100; n = 4 * n + 1)
            for (int nrhs = 0; nrhs < 30; nrhs = 4 * nrhs + 1) dense(layout, n, nrhs);
        sparse(layout, 0);
        sparse(layout, 1);
    }
    failures();
    newer_program();

    pthread_t thread;
    pthread_attr_t small;
    CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 256 << 10));
    CHECK(!pthread_create(&thread, &small, on_small_stack, NULL) && !pthread_join(thread, NULL));
    CHECK(*backsolve_version());
}
