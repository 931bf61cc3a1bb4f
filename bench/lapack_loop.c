/* Times a routine with no interpreter between the clock and the call. */

#include <math.h>
#include <string.h>
#include <time.h>

/* A routine ignores the arguments after its own. */
typedef void Routine(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                     void *, void *, void *, void *, void *);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* The shortest of at least `repeats` calls, over `budget` seconds, or a first that takes over `hopeless`.
 * Before each, untimed, the arguments that it overwrites get `bytes` from `originals`. */
double best_time(Routine *routine, void **a, void **originals, const size_t *bytes, int count, int repeats,
                 double budget, double hopeless) {
    double best = INFINITY, deadline = now() + budget;
    for (long run = 0; run < repeats || now() < deadline; run++) {
        for (int k = 0; k < count; k++)
            if (bytes[k]) memcpy(a[k], originals[k], bytes[k]);
        double start = now();
        routine(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13],
                a[14], a[15]);
        best = fmin(best, now() - start);
        if (best > hopeless) break;
    }
    return best;
}
