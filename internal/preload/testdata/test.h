#define _GNU_SOURCE
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) (int)(sizeof(array) / sizeof *(array))
#define EXPECT(condition)                                                                  \
  do {                                                                                     \
    if (!(condition)) {                                                                    \
      fprintf(stderr, "%s:%d: rank %d: not so: %s\n", __FILE__, __LINE__, rank, #condition); \
      usleep(200000);                                                                      \
      exit(9);                                                                             \
    }                                                                                      \
  } while (0)

static int rank, size;

static inline void find_place(void) {
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
}

// prove_busy makes one long call, after which the library serves a communicator.
static inline void prove_busy(MPI_Comm comm) {
  enum { BYTES = 1 << 20 };
  char *zeros = calloc(2, BYTES);
  EXPECT(MPI_Reduce(zeros, zeros + BYTES, BYTES, MPI_BYTE, MPI_BOR, 0, comm) == MPI_SUCCESS);
  free(zeros);
}

// sum_ranks makes so many checked allreduces.
static inline void sum_ranks(MPI_Comm comm, int calls) {
  int own, members;
  MPI_Comm_rank(comm, &own);
  MPI_Comm_size(comm, &members);
  for (int i = 0; i < calls; i++) {
    int sum = own + i;
    EXPECT(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
    EXPECT(sum == members * i + members * (members - 1) / 2);
  }
}
