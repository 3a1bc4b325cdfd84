// Makes the same few calls over and over, checks each, and prints a digest of the bits of some sums.
// Arguments: the number of rounds, and "bits" if those sums must be the same every time.
#include "test.h"

enum { LONG = 600, MOST_RANKS = 8 };

static void exact_calls(MPI_Comm comm, int round) {
  static int in[MOST_RANKS * LONG], out[MOST_RANKS * LONG], pool[64];
  int counts[MOST_RANKS], offsets[MOST_RANKS], root = round % size;
  sum_ranks(comm, 1);
  int *moving = pool + (rank == size - 1 ? round % 60 : 0); // so only some ranks' calls repeat
  *moving = rank == root ? round : -1;
  MPI_Bcast(moving, 1, MPI_INT, root, comm);
  EXPECT(*moving == round);
  for (int i = 0; i < size * LONG; i++) in[i] = round + rank + i;
  MPI_Allreduce(in, out, LONG, MPI_INT, MPI_MAX, comm);
  for (int i = 0; i < LONG; i++) EXPECT(out[i] == round + size - 1 + i);
  MPI_Alltoall(in, 8, MPI_INT, out, 8, MPI_INT, comm);
  for (int i = 0; i < size * 8; i++) EXPECT(out[i] == round + i / 8 + rank * 8 + i % 8);
  for (int i = 0; i < size; i++) counts[i] = i + 1, offsets[i] = 10 * i;
  MPI_Allgatherv(in, rank + 1, MPI_INT, out, counts, offsets, MPI_INT, comm);
  for (int i = 0; i < size; i++) EXPECT(out[11 * i] == round + 2 * i);
  MPI_Gatherv(in + 1, rank + 1, MPI_INT, out, counts, offsets, MPI_INT, root, comm);
  for (int i = 0; rank == root && i < size; i++) EXPECT(out[11 * i] == round + 2 * i + 1);
}

static uint64_t digest_of_sums(MPI_Comm comm) {
  static double in[LONG], out[LONG];
  uint64_t digest = 0, state = rank + 1, bits;
  for (int i = 0; i < LONG; i++) state = state * 6364136223846793005u + 1442695040888963407u, in[i] = (double)(state >> 11) / (1 + (state >> 7) % 1000);
  MPI_Allreduce(in, out, LONG, MPI_DOUBLE, MPI_SUM, comm);
  for (int i = 0; i < LONG; i++) memcpy(&bits, out + i, sizeof bits), digest = 31 * digest + bits;
  return digest;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  find_place();
  MPI_Comm other;
  MPI_Comm_dup(WORLD, &other);
  for (int i = 0; i < 8; i++) MPI_Barrier(other); // too few for a team
  uint64_t first = digest_of_sums(other);
  for (int round = 0; round < atoi(argv[1]); round++) {
    MPI_Comm comm = round % 5 ? WORLD : other;
    MPI_Barrier(other);
    exact_calls(comm, round);
    EXPECT(digest_of_sums(comm) == first || argc < 3);
  }
  if (rank == 0) printf("digest %016llx\n", (unsigned long long)first);
  MPI_Comm_free(&other);
  MPI_Finalize();
}
