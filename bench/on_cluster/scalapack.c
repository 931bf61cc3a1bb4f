// Times ScaLAPACK's solve, and prints a line of JSON for each set-up.
//
//   scalapack N SETUP...    SETUP is P,Q,BLOCK,FORM[,SIDES]. FORM is G for pdgesv, or pdposv's triangle, L or U.
//                           The last of the right-hand SIDES is checked.
//   scalapack N             times dgemm instead, in the shape of an update, and names its kernel.
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// ScaLAPACK ships no header.
void Cblacs_get(int, int, int *);
void Cblacs_gridinit(int *, const char *, int, int);
void Cblacs_gridinfo(int, int *, int *, int *, int *);
void Cblacs_gridexit(int);
int numroc_(int *, int *, int *, int *, int *);
void pdgesv_(int *, int *, double *, int *, int *, int *, int *, double *, int *, int *, int *, int *);
void pdposv_(char *, int *, int *, double *, int *, int *, int *, double *, int *, int *, int *, int *, size_t);
void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *, int *,
            double *, double *, int *, size_t, size_t);
const char *openblas_get_corename(void);

static int zero = 0, one = 1;

// One rank's part of the system. The matrix's columns from n on are those of B, last first.
typedef struct {
  int n, p, q, block, my_row, my_column, rows, columns, sides, own_sides;
  char form;
} Part;

static void stop(const char *why) {
  fprintf(stderr, "scalapack: %s\n", why);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void *zeros(size_t count, size_t size) {
  void *memory = calloc(count + 1, size);
  if (!memory) stop("out of memory");
  return memory;
}

// A hash of the position, so that the check can make A again with no copy of it.
static double uniform(uint64_t i, uint64_t j) {
  uint64_t bits = (i << 32 | j) + 1;
  for (int round = 0; round < 3; round++) bits *= 0x9e3779b97f4a7c15, bits ^= bits >> 29;
  return (double)(bits >> 11) * 0x1p-53 - 0.5;
}

// A uniform random H, or for Cholesky H + H' + 2 sqrt(n) I.
static double entry(const Part *part, int i, int j) {
  if (part->form == 'G') return uniform(i, j);
  return uniform(i, j) + uniform(j, i) + (i == j ? 2 * sqrt(part->n) : 0);
}

static int global_row(const Part *part, int i) {
  return (i / part->block * part->p + part->my_row) * part->block + i % part->block;
}

static int global_column(const Part *part, int j) {
  return (j / part->block * part->q + part->my_column) * part->block + j % part->block;
}

// |b - A x| / (|A| |x| + |b|) in the infinity norm, or 1 if x is not finite.
static double backward_error(const Part *part, const double *solution, int stride) {
  int n = part->n;
  double *x = zeros(3 * (size_t)n, sizeof *x), *product = x + n, *row_sums = product + n;
  int last = part->own_sides - 1;
  if (last >= 0 && global_column(part, last) == part->sides - 1)
    for (int i = 0; i < part->rows; i++) x[global_row(part, i)] = solution[(size_t)last * stride + i];
  MPI_Allreduce(MPI_IN_PLACE, x, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  for (int j = 0; j < part->columns; j++)
    for (int i = 0, column = global_column(part, j); i < part->rows; i++) {
      int row = global_row(part, i);
      double value = entry(part, row, column);
      product[row] += value * x[column];
      row_sums[row] += fabs(value);
    }
  MPI_Allreduce(MPI_IN_PLACE, product, 2 * n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  double residual = 0, a_norm = 0, x_norm = 0, b_norm = 0;
  int finite = 1;
  for (int i = 0; i < n; i++) {
    finite &= isfinite(product[i]) != 0;
    residual = fmax(residual, fabs(uniform(i, n) - product[i]));
    a_norm = fmax(a_norm, row_sums[i]);
    x_norm = fmax(x_norm, fabs(x[i]));
    b_norm = fmax(b_norm, fabs(uniform(i, n)));
  }
  free(x);
  return finite ? residual / (a_norm * x_norm + b_norm) : 1;
}

// Set-ups in a row share their grid, as the solves of a program do.
static int context_for(int p, int q) {
  static int context, rows;
  if (rows == p) return context;
  if (rows > 0) Cblacs_gridexit(context);
  Cblacs_get(-1, 0, &context);
  Cblacs_gridinit(&context, "Row", rows = p, q);
  return context;
}

static void time_solve(int n, const char *setup) {
  Part part = {.n = n, .sides = 1};
  int ranks, info;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (sscanf(setup, "%d,%d,%d,%c,%d", &part.p, &part.q, &part.block, &part.form, &part.sides) < 4 ||
      part.p < 1 || part.p * part.q != ranks || part.block < 1 || part.sides < 1)
    stop("a set-up is P,Q,BLOCK,FORM[,SIDES], on P times Q ranks");
  int context = context_for(part.p, part.q);
  Cblacs_gridinfo(context, &part.p, &part.q, &part.my_row, &part.my_column);
  part.rows = numroc_(&n, &part.block, &part.my_row, &zero, &part.p);
  part.columns = numroc_(&n, &part.block, &part.my_column, &zero, &part.q);
  part.own_sides = numroc_(&part.sides, &part.block, &part.my_column, &zero, &part.q);

  // An odd number of cache lines, so that the entries of a row fall in different sets.
  int stride = ((part.rows + 7) / 8 | 1) * 8;
  int a_layout[] = {1, context, n, n, part.block, part.block, 0, 0, stride};
  int b_layout[] = {1, context, n, part.sides, part.block, part.block, 0, 0, stride};
  double *a = zeros((size_t)stride * part.columns, sizeof *a);
  double *x = zeros((size_t)stride * part.own_sides, sizeof *x);
  int *pivots = zeros(part.rows + part.block, sizeof *pivots);
  for (int j = 0; j < part.columns; j++)
    for (int i = 0, column = global_column(&part, j); i < part.rows; i++)
      a[(size_t)j * stride + i] = entry(&part, global_row(&part, i), column);
  for (int j = 0; j < part.own_sides; j++)
    for (int i = 0, column = n + part.sides - 1 - global_column(&part, j); i < part.rows; i++)
      x[(size_t)j * stride + i] = uniform(global_row(&part, i), column);

  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  if (part.form == 'G')
    pdgesv_(&n, &part.sides, a, &one, &one, a_layout, pivots, x, &one, &one, b_layout, &info);
  else
    pdposv_(&part.form, &n, &part.sides, a, &one, &one, a_layout, x, &one, &one, b_layout, &info, 1);
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = MPI_Wtime() - start;

  if (info != 0) stop("the solve failed");
  double error = backward_error(&part, x, stride);
  if (part.my_row == 0 && part.my_column == 0)
    printf("{\"seconds\": %.6f, \"backward_error\": %.3e}\n", seconds, error);
  free(a), free(x), free(pivots);
}

static void time_dgemm(int n) {
  int depth = 256;
  double *panel = zeros((size_t)n * depth, sizeof *panel), *c = zeros((size_t)n * n, sizeof *c);
  double unit = 1, best = INFINITY;
  for (int i = 0; i < n * depth; i++) panel[i] = uniform(i, 0);
  for (int repeat = 0; repeat < 5; repeat++) {
    double start = MPI_Wtime();
    dgemm_("N", "N", &n, &n, &depth, &unit, panel, &n, panel, &depth, &unit, c, &n, 1, 1);
    best = fmin(best, MPI_Wtime() - start);
  }
  printf("{\"kernel\": \"%s\", \"gflops\": %.1f}\n", openblas_get_corename(), 2e-9 * n * n * depth / best);
  free(panel), free(c);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int n = argc > 1 ? atoi(argv[1]) : 0;
  if (n < 1) stop("usage: scalapack N [SETUP...]");
  if (argc == 2) time_dgemm(n);
  for (int i = 2; i < argc; i++) time_solve(n, argv[i]);
  MPI_Finalize();
}
