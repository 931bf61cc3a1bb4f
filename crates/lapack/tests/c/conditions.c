/* The routines under hard conditions: no memory, many threads, small stacks, fork, and offsets past 2^31. */

#include "support.h"
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WIDTH = 30, NRHS = 10, THREADS = 4 };

/* All the memory that the drivers need for their arguments. */
typedef struct {
    Matrix a, band, compact, b, factors, x;
    int *pivots;
} Job;

static Job job_of(int n) {
    Matrix a = definite_matrix(BY_COLS, n), band = band_matrix(BY_COLS, n, WIDTH, WIDTH);
    Matrix b = random_matrix(BY_COLS, n, NRHS), compact = compact_band(band, WIDTH, WIDTH, 0);
    return (Job){a, band, compact, b, copy_of(a), copy_of(b), malloc(n * sizeof(int))};
}

static void reload(Job *job) {
    EACH (job->a, i, j) AT(job->factors, i, j) = AT(job->a, i, j);
    EACH (job->b, i, j) AT(job->x, i, j) = AT(job->b, i, j);
}

static void *run(void *argument) {
    Job *job = argument;
    Matrix f = job->factors, x = job->x, ab = job->compact, b = job->b;
    int n = f.rows;
    reload(job);
    CHECK(LAPACKE(gesv)(BY_COLS, n, NRHS, f.data, f.ld, job->pivots, x.data, x.ld) == 0);
    CHECK(solves(job->a, 'N', x, b));
    for (const char *uplo = "LU"; *uplo; uplo++) {
        reload(job);
        CHECK(LAPACKE(posv)(BY_COLS, *uplo, n, NRHS, f.data, f.ld, x.data, x.ld) == 0);
        CHECK(solves(job->a, 'N', x, b));
    }
    reload(job);
    CHECK(LAPACKE(gbsv)(BY_COLS, n, WIDTH, WIDTH, NRHS, ab.data, ab.ld, job->pivots, x.data, x.ld) == 0);
    CHECK(solves(job->band, 'N', x, b));
#ifdef MIXED
    int iter;
    reload(job);
    CHECK(LAPACKE_MIXED(gesv)(BY_COLS, n, NRHS, f.data, f.ld, job->pivots, b.data, b.ld, x.data, x.ld,
                              &iter) == 0);
    CHECK(solves(job->a, 'N', x, b));
    reload(job);
    CHECK(LAPACKE_MIXED(posv)(BY_COLS, 'L', n, NRHS, f.data, f.ld, b.data, b.ld, x.data, x.ld, &iter) == 0);
    CHECK(solves(job->a, 'N', x, b));
#endif
    return NULL;
}

/* Runs `work` in a child, which a hang cannot keep alive. */
static void in_child(void (*work)(int, size_t), int n, size_t bytes) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(100);
        work(n, bytes);
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child);
    if (status) fprintf(stderr, "n = %d, with %zu bytes\n", n, bytes);
    CHECK(status == 0);
}

/* It cannot grow once memory has run out. */
__attribute__((noinline)) static void grow_stack(void) {
    volatile char stack[128 << 10];
    for (size_t at = 0; at < sizeof stack; at += 1024) stack[at] = 0;
}

static void with_memory(int n, size_t spare) {
    Job job = job_of(n);
    grow_stack();
    size_t pages;
    CHECK(fscanf(fopen("/proc/self/statm", "r"), "%zu", &pages) == 1);
    size_t used = pages * getpagesize();
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){used, used + spare}) == 0);
    for (size_t size = 4096; size >= 8; size -= 8)
        for (void *volatile block = &job; block;) block = malloc(size);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){used + spare, used + spare}) == 0);
    run(&job);
}

static void on_small_stacks(int n, size_t bytes) {
    pthread_t threads[THREADS];
    Job jobs[THREADS];
    pthread_attr_t small;
    CHECK(!pthread_attr_init(&small) &&
          !pthread_attr_setstacksize(&small, MAX(bytes, (size_t)PTHREAD_STACK_MIN)));
    for (int k = 0; k < THREADS; k++) jobs[k] = job_of(n >> k);
    for (int k = 0; k < THREADS; k++) CHECK(!pthread_create(&threads[k], &small, run, &jobs[k]));
    for (int k = 0; k < THREADS; k++) CHECK(!pthread_join(threads[k], NULL));
}

static void with_far_columns(void) {
    int n = 40, ld = 60000000;
    size_t bytes = (size_t)n * ld * sizeof(T);
    T *space = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(space != MAP_FAILED);
    madvise(space, bytes, MADV_NOHUGEPAGE);
    Job job = job_of(n);
    job.factors.data = space, job.factors.ld = ld;
    Matrix near = job.compact;
    job.compact.data = space + n, job.compact.ld = ld;
    EACH (near, i, j) AT(job.compact, i, j) = AT(near, i, j);
    run(&job);
    munmap(space, bytes);
}

#ifdef MIXED
/* Tiny columns are factored as well as the others. The matrix is large enough for the widest kernels. */
static void tiny_columns(void) {
    enum { N = 1200 };
    static int pivots[N];
    int iter;
    Matrix a = random_matrix(BY_COLS, N, N), b = random_matrix(BY_COLS, N, 1), x = copy_of(b);
    EACH (b, i, k) AT(b, i, k) = 0;
    EACH (a, i, j) {
        AT(b, i, 0) += AT(a, i, j);
        AT(a, i, j) *= j < N / 2 ? 1 : 0x1p-80;
    }
    CHECK(LAPACKE_MIXED(gesv)(BY_COLS, N, 1, a.data, a.ld, pivots, b.data, b.ld, x.data, x.ld, &iter) == 0);
    EACH (x, i, k) CHECK(cabs(AT(x, i, k) * (i < N / 2 ? 1 : 0x1p-80) - 1) < 0.1);
    free(a.data);
}
#endif

int main(void) {
    /* These come first, so that each child's call is the library's first. */
    size_t spare[] = {0, 200 << 10, 3 << 20, 50 << 20, 70 << 20};
    for (int k = 0; k < COUNT(spare); k++) {
        in_child(with_memory, 20, spare[k]);
        in_child(with_memory, 300, spare[k]);
    }
    on_small_stacks(640, 64 << 10);
    in_child(on_small_stacks, 640, 64 << 10);
    with_far_columns();
#ifdef MIXED
    tiny_columns();
#endif
}
