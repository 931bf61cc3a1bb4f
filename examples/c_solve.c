/* One system, by LAPACK's name and by the checked solve.
 *     cc examples/c_solve.c $(pkg-config --cflags --libs backsolve-lapack) */

#include <backsolve_lapack.h>
#include <stdio.h>

int main(void) {
    double a[] = {4, 1, 0, 2, 5, 1, 0, 3, 6}, b[] = {6, 15, 24}, x[3];

    /* The checked solve leaves A and B alone, and says how far to trust X. */
    backsolve_options options = BACKSOLVE_OPTIONS_INIT;
    backsolve_report report = BACKSOLVE_REPORT_INIT;
    options.precision = "full";
    if (backsolve_dsolve(BACKSOLVE_ROW_MAJOR, 3, 1, a, 3, b, 1, x, 1, &options, &report) !=
        BACKSOLVE_SOLVED) {
        fprintf(stderr, "%s\n", report.message);
        return 1;
    }
    printf("checked: x = %.3f %.3f %.3f\n", x[0], x[1], x[2]);
    printf("by %s in %s, with backward error %.1e\n", report.method, report.precision, report.backward_error);

    /* LAPACK's routine overwrites A with its factors, and B with X. */
    int pivots[3];
    int info = LAPACKE_dgesv(LAPACK_ROW_MAJOR, 3, 1, a, 3, pivots, b, 1);
    printf("dgesv: x = %.3f %.3f %.3f\n", b[0], b[1], b[2]);
    return info != 0;
}
