// Holds our routines to ScaLAPACK's own, in what Netlib's programs leave out. Run it on 4 ranks, with ours in front.
#define _GNU_SOURCE
#include <complex.h>
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void Cblacs_get(int, int, int *);
void Cblacs_gridmap(int *, const int *, int, int, int);
void Cblacs_gridinfo(int, int *, int *, int *, int *);
void Cblacs_gridexit(int);
int numroc_(const int *, const int *, const int *, const int *, const int *);

enum { KIND, CONTEXT, M, N, MB, NB, RSRC, CSRC, LLD };
typedef enum { OURS, THEIRS } Library;
typedef enum { GETRF, GETRS, GESV, POTRF, POTRS, POSV } Routine;
typedef enum { GENERAL, ZERO_COLUMN, WITH_NAN, DEFINITE, INDEFINITE } Content;
static const char *const STEMS[] = {"getrf", "getrs", "gesv", "potrf", "potrs", "posv"};

static struct { int context, p, q, row, column; } grid;
static char type, doing[200], blamed_name[16];
static int rank, blamed, comparisons;

// The integers of a call, and its arrays.
typedef struct { int m, n, nrhs, ia, ja, desca[9], ib, jb, descb[9]; } Numbers;
typedef struct { char letter; Numbers at; char *a, *b; int *ipiv; } Call;
// The corners are in blocks, but for that of B's columns.
typedef struct { int m, n, block, down, across, row_source, column_source, nrhs, b_block, jb; } Shape;

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "rank %d, type %c, %dx%d grid, %s: %s\n", rank, type, grid.p, grid.q, doing, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void pxerbla_(const int *context, const char *name, const int *position, size_t length) {
  (void)context;
  blamed = *position;
  snprintf(blamed_name, sizeof blamed_name, "%.*s", (int)length, name);
}

static size_t entry_size(void) { return type == 's' ? 4 : type == 'z' ? 16 : 8; }

static double complex load(const char *array, size_t at) {
  if (type == 's') return ((const float *)array)[at];
  if (type == 'd') return ((const double *)array)[at];
  return type == 'c' ? ((const float complex *)array)[at] : ((const double complex *)array)[at];
}

static void store(char *array, size_t at, double complex value) {
  if (type == 's') ((float *)array)[at] = creal(value);
  if (type == 'd') ((double *)array)[at] = creal(value);
  if (type == 'c') ((float complex *)array)[at] = value;
  if (type == 'z') ((double complex *)array)[at] = value;
}

static double complex noise(uint64_t i, uint64_t j) {
  uint64_t bits = (i << 32 | j) + 1;
  for (int round = 0; round < 3; round++) bits *= 0x9e3779b97f4a7c15, bits ^= bits >> 29;
  return (bits >> 32) * 0x1p-32 - 0.5 + I * ((uint32_t)bits * 0x1p-32 - 0.5);
}

// One large entry in each row keeps the condition low, and the pivots far from ties.
static double complex entry(Content content, int order, int i, int j) {
  if (content == INDEFINITE && i == order / 2 && j == i) return -1;
  if (content >= DEFINITE) return noise(i, j) + conj(noise(j, i)) + (i == j) * 4 * sqrt(order);
  if (content == ZERO_COLUMN && (j == order / 2 || j == order - 1)) return 0;
  if (content == WITH_NAN && (i + j) % 5 == 1) return NAN;
  return noise(i, j) + (i == (j * 7919 + 3) % order) * 4 * sqrt(order);
}

static int global(int local, int block, int me, int source, int members) {
  return (local / block * members + (me - source + members) % members) * block + local % block;
}

// The arrays have spare columns, as they have spare rows.
static size_t entries(const int *desc) {
  return (size_t)desc[LLD] * (numroc_(desc + N, desc + NB, &grid.column, desc + CSRC, &grid.q) + 8);
}

// Whether a local entry is in the part of A, or of B, that the call may use; and if so, where.
static int locate(const Call *call, int is_b, size_t at, int *i, int *j) {
  const Numbers *numbers = &call->at;
  const int *desc = is_b ? numbers->descb : numbers->desca;
  *i = global(at % desc[LLD], desc[MB], grid.row, desc[RSRC], grid.p) + 1 - (is_b ? numbers->ib : numbers->ia);
  *j = global(at / desc[LLD], desc[NB], grid.column, desc[CSRC], grid.q) + 1 - (is_b ? numbers->jb : numbers->ja);
  if (*i < 0 || *j < 0 || *i >= numbers->m || *j >= (is_b ? numbers->nrhs : numbers->n)) return 0;
  return is_b || (call->letter == 'U' ? *i <= *j : call->letter == 'L' ? *i >= *j : 1);
}

// All that the call may not use is NaN, which would spread if it were read.
static Call prepare(Shape shape, Content content, char letter) {
  int block = shape.block, ia = shape.down * block + 1, ja = shape.across * block + 1;
  int rows = ia + shape.m + 1, b_rows = shape.m + block + 2, stride = rows / grid.p + 2 * block + 3;
  int source = shape.row_source % grid.p, b_source = (source + shape.down + grid.p - 1) % grid.p;
  Call call = {.letter = letter,
               .at = {shape.m, shape.n, shape.nrhs, ia, ja,
                      {1, grid.context, rows, ja + shape.n, block, block, source, shape.column_source % grid.q, stride},
                      block + 1, shape.jb,
                      {1, grid.context, b_rows, shape.jb + shape.nrhs, block, shape.b_block, b_source, grid.q - 1,
                       stride + 1}}};
  call.ipiv = calloc(stride, sizeof(int));
  for (int is_b = 0, i, j; is_b < 2; is_b++) {
    size_t count = entries(is_b ? call.at.descb : call.at.desca);
    char *array = *(is_b ? &call.b : &call.a) = malloc(count * entry_size());
    for (size_t at = 0; at < count; at++)
      store(array, at, !locate(&call, is_b, at, &i, &j) ? NAN : is_b ? noise(j, i) : entry(content, shape.m, i, j));
  }
  return call;
}

static void release(Call call) { free(call.a), free(call.b), free(call.ipiv); }

static int run(Library library, Routine routine, Call *call) {
  char name[16];
  snprintf(name, sizeof name, "p%c%s_", type, STEMS[routine]);
  Dl_info scalapack;
  dladdr((void *)numroc_, &scalapack);
  void (*theirs)() = dlsym(dlopen(scalapack.dli_fname, RTLD_LAZY), name), (*ours)() = dlsym(RTLD_DEFAULT, name);
  require(theirs && ours != theirs, "our library is not in front");
  void (*f)() = library == OURS ? ours : theirs;
  Numbers *at = &call->at;
  int info = 12345;
  blamed = 0;
#define A call->a, &at->ia, &at->ja, at->desca
#define B call->b, &at->ib, &at->jb, at->descb
  if (routine == GETRF) f(&at->m, &at->n, A, call->ipiv, &info);
  else if (routine == GESV) f(&at->n, &at->nrhs, A, call->ipiv, B, &info);
  else if (routine == GETRS) f(&call->letter, &at->n, &at->nrhs, A, call->ipiv, B, &info, (size_t)1);
  else if (routine == POTRF) f(&call->letter, &at->n, A, &info, (size_t)1);
  else f(&call->letter, &at->n, &at->nrhs, A, B, &info, (size_t)1);
  require(blamed == (info < 0 ? -info : 0), "pxerbla heard of something else than INFO");
  if (info < 0 && library == OURS)
    require(blamed_name[0] == 'P' && !strncasecmp(blamed_name, name, strlen(name) - 1), "pxerbla got a wrong name");
  return info;
}

// With no tolerance the bits must agree, those of NaN too.
static void compare_array(const Call *ours, const Call *theirs, int is_b, double tolerance) {
  size_t count = entries(is_b ? ours->at.descb : ours->at.desca);
  for (size_t at = 0; at < count; at++) {
    double complex got = load(is_b ? ours->b : ours->a, at), want = load(is_b ? theirs->b : theirs->a, at);
    int i, j;
    int is_same = tolerance > 0 ? cabs(got - want) <= tolerance * (1 + cabs(want)) : !memcmp(&got, &want, sizeof got);
    if (locate(ours, is_b, at, &i, &j))
      require(is_same, is_b ? "B differs" : "the factors differ");
    else
      require(isnan(creal(got)), "an entry outside the submatrix was written");
  }
  comparisons++;
}

static double rounding(void) { return type == 's' || type == 'c' ? 1e-4 : 1e-12; }

// ScaLAPACK also writes to IPIV beyond the submatrix's rows, as scratch.
static void check_pivots(const Call *ours, const Call *theirs) {
  const Numbers *at = &ours->at;
  for (int local = 0; local < at->desca[LLD]; local++) {
    int row = global(local, at->desca[MB], grid.row, at->desca[RSRC], grid.p) + 1, pivot = ours->ipiv[local];
    if (row < at->ia || row >= at->ia + (at->m < at->n ? at->m : at->n))
      require(pivot == 0, "a pivot outside the submatrix was written");
    else
      require(theirs ? pivot == theirs->ipiv[local] : pivot >= row && pivot < at->ia + at->m, "a pivot is wrong");
  }
}

static void describe(Shape shape, Content content, char letter) {
  snprintf(doing, sizeof doing, "%d by %d in blocks of %d, content %d, %c", shape.m, shape.n, shape.block, content, letter);
}

// The letter is TRANS or UPLO. Each library solves with the other's factors.
static void check_factors_and_solve(Shape shape, Content content, char letter) {
  describe(shape, content, letter);
  Routine factor = content >= DEFINITE ? POTRF : GETRF, solve = factor + 1, both = factor + 2;
  Call ours = prepare(shape, content, letter), theirs = prepare(shape, content, letter);
  int info = run(OURS, factor, &ours);
  require(info == run(THEIRS, factor, &theirs), "INFO differs");
  if (factor == GETRF) check_pivots(&ours, content == GENERAL && shape.m == shape.n ? &theirs : NULL);
  if (content == GENERAL || content == DEFINITE) compare_array(&ours, &theirs, 0, rounding());
  if (shape.m == shape.n) {
    if (info == 0) require(!run(THEIRS, solve, &ours) && !run(OURS, solve, &theirs), "a solve failed");
    compare_array(&theirs, &ours, 1, rounding());
    if (letter != 'T' && letter != 'C') {
      Call at_once = prepare(shape, content, letter);
      require(run(OURS, both, &at_once) == info, "the driver's INFO differs");
      compare_array(&at_once, &ours, 0, 0);
      compare_array(&at_once, &ours, 1, rounding());
      if (factor == GETRF) check_pivots(&at_once, &ours);
      release(at_once);
    }
  }
  release(ours), release(theirs);
}

static void check_nan(Shape shape) {
  describe(shape, WITH_NAN, 'N');
  Call call = prepare(shape, WITH_NAN, 'N');
  require(run(OURS, GESV, &call) >= 0, "NaN was taken for a bad argument");
  check_pivots(&call, NULL);
  call.letter = 'l';
  require(run(OURS, POSV, &call) > 0, "NaN was taken for positive");
  release(call);
}

static void check_shapes(void) {
  const Shape squares[] = {{1, 1, 4, 0, 0, 0, 0, 1, 1, 1}, {29, 29, 4, 1, 2, 1, 3, 5, 2, 4}, {23, 23, 32, 0, 1, 2, 0, 11, 3, 2}};
  const Shape rectangles[] = {{30, 9, 4, 2, 1, 1, 1, 0, 1, 1}, {10, 31, 4, 0, 3, 2, 1, 0, 1, 1}, {0, 5, 2, 0, 0, 0, 0, 0, 1, 1}};
  for (int k = 0; k < 3; k++) {
    for (const char *letter = "NTCUL"; *letter; letter++)
      check_factors_and_solve(squares[k], strchr("UL", *letter) ? DEFINITE : GENERAL, *letter);
    check_factors_and_solve(squares[k], ZERO_COLUMN, 'N');
    check_factors_and_solve(squares[k], INDEFINITE, k % 2 ? 'U' : 'L');
    check_factors_and_solve(rectangles[k], GENERAL, 'N');
  }
  check_nan(squares[1]);
}

// Blocks this narrow are dealt again, and so many right-hand sides are solved in parts.
static void check_large(void) {
  const Shape narrow = {210, 210, 2, 1, 2, 1, 1, 3, 2, 2};
  check_factors_and_solve(narrow, GENERAL, 'N');
  check_factors_and_solve(narrow, DEFINITE, 'U');
  check_factors_and_solve(narrow, DEFINITE, 'L');
  check_factors_and_solve(narrow, INDEFINITE, 'L');
  check_factors_and_solve((Shape){170, 250, 3, 1, 0, 0, 1, 0, 1, 1}, GENERAL, 'N');
  check_factors_and_solve((Shape){20, 20, 8, 0, 0, 0, 0, 700, 9, 3}, GENERAL, 'C');
}

// Spoils each integer in turn, on all ranks or on one. ScaLAPACK itself crashes on some faults of B's.
static void check_bad_arguments(void) {
  const Shape shape = {8, 8, 2, 2, 2, 0, 0, 2, 2, 1};
  for (Routine routine = GETRF; routine <= POSV; routine++)
    for (size_t index = 0; index < sizeof(Numbers) / sizeof(int); index++)
      for (int fault = 0; fault < 5; fault++) {
        snprintf(doing, sizeof doing, "%s, integer %zu, fault %d", STEMS[routine], index, fault);
        int infos[2];
        for (Library library = OURS; library <= THEIRS; library++) {
          Call call = prepare(shape, DEFINITE, routine < POTRF ? 'N' : 'L');
          int *number = (int *)&call.at + index, *descb = call.at.descb;
          if (routine == GETRS) run(OURS, GETRF, &call);
          int is_context = number == call.at.desca + CONTEXT || number == descb + CONTEXT;
          int is_stride = number == call.at.desca + LLD || number == descb + LLD;
          int is_fatal = routine == POSV && fault < 2 && number == descb + MB;
          if (is_context) call.letter = '?';
          else if (!is_fatal) *number = (int[]){-1, 0, is_stride ? 1 : *number + 1, is_stride ? 2 : 99,
                                                is_stride ? *number / (rank == 2 ? 9 : 1) : *number + (rank == 2)}[fault];
          int is_safe = library == OURS || fault < 2 || (infos[OURS] < 0 && !(routine == GETRS && infos[OURS] == -8));
          infos[library] = is_safe ? run(library, routine, &call) : infos[OURS];
          release(call);
        }
        // ScaLAPACK's p?posv looks at B's alignment, and factors A, before it checks the rest of B.
        int is_late = routine == POSV && infos[OURS] < 0 && (infos[THEIRS] > 0 || infos[THEIRS] == -9);
        require(infos[OURS] == infos[THEIRS] || is_late, "INFO differs");
        comparisons++;
      }
  Call call = prepare(shape, GENERAL, 'N');
  require(run(OURS, GETRS, &call) == -8, "pivots of zero were used");
  release(call);
}

static void check_outsider(void) {
  Call call = {.letter = 'U', .at = {.desca = {1, grid.context}, .descb = {1, grid.context}}};
  for (Routine routine = GETRF; routine <= POSV; routine++)
    require(run(OURS, routine, &call) == run(THEIRS, routine, &call), "INFO differs outside the grid");
}

// One rank has no room for a copy of A, so the bits must be ScaLAPACK's own.
static void check_short_of_memory(void) {
  const Shape shape = {760, 760, 64, 0, 0, 0, 0, 1, 1, 1};
  describe(shape, GENERAL, 'N');
  Call ours = prepare(shape, GENERAL, 'N'), theirs = prepare(shape, GENERAL, 'N');
  require(run(THEIRS, GETRF, &theirs) == 0, "ScaLAPACK failed");
  struct rlimit before;
  size_t pages;
  FILE *sizes = fopen("/proc/self/statm", "r");
  require(sizes && fscanf(sizes, "%zu", &pages) == 1 && !getrlimit(RLIMIT_AS, &before), "the memory is unknown");
  fclose(sizes);
  if (rank == 1) setrlimit(RLIMIT_AS, &(struct rlimit){pages * getpagesize() + (16 << 20), before.rlim_max});
  require(run(OURS, GETRF, &ours) == 0, "there is no answer");
  setrlimit(RLIMIT_AS, &before);
  compare_array(&ours, &theirs, 0, 0);
  release(ours), release(theirs);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // The ranks are listed column after column. Each grid gets the number of the one before.
  const struct { int p, q, ranks[4]; } maps[] = {
      {2, 2, {0, 2, 1, 3}}, {2, 2, {0, 1, 2, 3}}, {1, 3, {3, 0, 2}}, {4, 1, {1, 3, 0, 2}}, {1, 1, {2}}};
  const int count = sizeof maps / sizeof *maps;
  for (int k = 0; k < count; k++) {
    Cblacs_get(-1, 0, &grid.context);
    Cblacs_gridmap(&grid.context, maps[k].ranks, maps[k].p, maps[k].p, maps[k].q);
    Cblacs_gridinfo(grid.context, &grid.p, &grid.q, &grid.row, &grid.column);
    type = 'd';
    if (grid.row < 0) {
      check_outsider();
      continue;
    }
    if (k == 0) check_short_of_memory(), check_bad_arguments();
    for (const char *types = "sdcz"; (type = *types); types++) check_shapes();
    type = k % 2 ? 'z' : 'd';
    if (k > 0) check_large();
    // The last grid is still there when MPI ends.
    if (k + 1 < count) Cblacs_gridexit(grid.context);
  }
  MPI_Finalize();
  if (rank == 0) printf("%d comparisons with ScaLAPACK passed\n", comparisons);
}
