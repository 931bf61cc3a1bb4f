// Preloaded into hpcc, which has no switch to run HPL alone and spends minutes on other tests first.
// This makes those tests tiny, and leaves HPL as it is.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

// hpcc sizes the other tests from its first reading of the input. HPL reads the file again.
FILE *fopen(const char *path, const char *mode) {
  static int readings;
  FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
  return next(strcmp(path, "hpccinf.txt") == 0 && readings++ == 0 ? "tiny.txt" : path, mode);
}

// The bandwidth test's messages have a fixed size. HPL sends none of type MPI_BYTE.
static int shortened(int count, MPI_Datatype type) { return type == MPI_BYTE && count == 2000000 ? 8 : count; }

int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return PMPI_Send(data, shortened(count, type), type, to, tag, comm);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request) {
  return PMPI_Isend(data, shortened(count, type), type, to, tag, comm, request);
}

int MPI_Sendrecv(const void *data, int count, MPI_Datatype type, int to, int tag, void *room, int room_count,
                 MPI_Datatype room_type, int from, int room_tag, MPI_Comm comm, MPI_Status *status) {
  return PMPI_Sendrecv(data, shortened(count, type), type, to, tag, room, room_count, room_type, from, room_tag,
                       comm, status);
}
