// The neighbourhood collectives on each kind of topology. Every block must come whole from its neighbour, nothing
// else may be written, and all must be where the MPI beneath puts it. The arguments are counts, or a scenario.
#include "test.h"

#include <dlfcn.h>
#include <stdbool.h>

enum { UNTOUCHED = -7, MOST_SLOTS = 32, MOST_RANKS = 8 };

#define CALLS(F) F(Neighbor_allgather) F(Neighbor_allgatherv) F(Neighbor_alltoall) F(Neighbor_alltoallv)
#define FIELD(name) __typeof__(MPI_##name) *name;
#define BIND(name) sides[0].name = dlsym(libmpi, "PMPI_" #name), sides[1].name = MPI_##name;
static struct side { CALLS(FIELD) } sides[2];

enum kind { ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, KINDS };

struct graph {
  MPI_Comm comm;
  int in, out, sources[MOST_SLOTS], targets[MOST_SLOTS];
};

static struct graph grid(int dimensions, const int *ranks, const int *periodic) {
  struct graph g = {.in = 2 * dimensions, .out = 2 * dimensions};
  MPI_Cart_create(WORLD, dimensions, ranks, periodic, 0, &g.comm);
  for (int d = 0; d < dimensions; d++) MPI_Cart_shift(g.comm, d, 1, &g.sources[2 * d], &g.sources[2 * d + 1]);
  memcpy(g.targets, g.sources, sizeof g.targets);
  return g;
}

// symmetric has loops, and up to three edges between two ranks.
static struct graph symmetric(void) {
  struct graph g = {0};
  int ends[MOST_RANKS], edges[MOST_RANKS * MOST_SLOTS], count = 0;
  for (int from = 0; from < size; ends[from++] = count)
    for (int i = 0; i < 3 * size; i++) {
      if (i / size >= (from + i % size + 2) % 4) continue;
      edges[count++] = i % size;
      if (from == rank) g.sources[g.in++] = g.targets[g.out++] = i % size;
    }
  MPI_Graph_create(WORLD, size, ends, edges, 0, &g.comm);
  return g;
}

// In directed, rank 0 only sends, up to five times to one rank, and rank 2 has no edges.
static int edges_between(int from, int to) { return to == 0 || from == 2 || to == 2 ? 0 : (from + 5 * to) % 6; }

static struct graph directed(void) {
  struct graph g = {0};
  int weights[MOST_SLOTS] = {0};
  for (int i = 0; i < 5 * size; i++) {
    int ahead = i % size, behind = size - 1 - ahead;
    if (i / size < edges_between(rank, ahead)) g.targets[g.out++] = ahead;
    if (i / size < edges_between(behind, rank)) g.sources[g.in++] = behind;
  }
  MPI_Dist_graph_create_adjacent(WORLD, g.in, g.sources, weights, g.out, g.targets, weights, MPI_INFO_NULL, 0, &g.comm);
  return g;
}

// Blocks are equal and in order, or else unequal, some empty, in descending order with gaps.
struct blocks {
  int counts[MOST_SLOTS], at[MOST_SLOTS], length;
};

static int count_of(enum kind kind, int n, int from, int to) {
  return kind == ALLGATHERV ? (from + 4) % 3 * n : kind == ALLTOALLV ? (from + 2 * to + 8) % 3 * n : n;
}

static struct blocks lay_out(enum kind kind, int n, const int *peers, int slots, bool sending) {
  struct blocks b = {.length = 0};
  bool variable = kind == ALLGATHERV || kind == ALLTOALLV;
  for (int k = 0; k < slots; k++) {
    int i = variable ? slots - 1 - k : k;
    b.counts[i] = sending ? count_of(kind, n, rank, peers[i]) : count_of(kind, n, peers[i], rank);
    b.at[i] = b.length + variable;
    b.length = b.at[i] + b.counts[i];
  }
  return b;
}

static void call(const struct side *s, enum kind kind, MPI_Comm comm, int n, int *src, struct blocks *sent, int *dst, struct blocks *got, MPI_Datatype type) {
  int own = count_of(kind, n, rank, 0);
  if (kind == ALLGATHER) s->Neighbor_allgather(src, own, type, dst, n, type, comm);
  if (kind == ALLGATHERV) s->Neighbor_allgatherv(src, own, type, dst, got->counts, got->at, type, comm);
#if MPI_VERSION >= 4
  if (kind == ALLTOALL && s != sides && rank % 2) MPI_Neighbor_alltoall_c(src, n, type, dst, n, type, comm);
  else
#endif
    if (kind == ALLTOALL) s->Neighbor_alltoall(src, n, type, dst, n, type, comm);
  if (kind == ALLTOALLV) s->Neighbor_alltoallv(src, sent->counts, sent->at, type, dst, got->counts, got->at, type, comm);
}

static void compare(const struct graph *g, enum kind kind, int n, int stride) {
  struct blocks sent = lay_out(kind, n, g->targets, g->out, true), got = lay_out(kind, n, g->sources, g->in, false);
  int src_length = stride * (sent.length + 2 * n), dst_length = stride * got.length + 1;
  int *src = calloc(src_length + 1, sizeof(int)), *dst[2];
  for (int i = 0; i < src_length; i++) src[i] = i / stride * MOST_RANKS + rank;
  MPI_Datatype type = MPI_INT;
  if (stride > 1) MPI_Type_create_resized(MPI_INT, 0, stride * sizeof(int), &type), MPI_Type_commit(&type);
  for (int side = 0; side < 2; side++) {
    dst[side] = malloc(dst_length * sizeof(int));
    for (int i = 0; i < dst_length; i++) dst[side][i] = UNTOUCHED;
    call(&sides[side], kind, g->comm, n, src, &sent, dst[side], &got, type);
  }
  EXPECT(memcmp(dst[0], dst[1], dst_length * sizeof(int)) == 0);
  for (int slot = 0; slot < g->in; slot++)
    for (int i = g->sources[slot] == MPI_PROC_NULL ? -1 : got.counts[slot] - 1, *block = dst[1] + got.at[slot] * stride; i >= 0; i--) {
      EXPECT(block[0] % MOST_RANKS == g->sources[slot] && block[i * stride] == block[0] + i * MOST_RANKS);
      block[i * stride] = UNTOUCHED;
    }
  for (int i = 0; i < dst_length; i++) EXPECT(dst[1][i] == UNTOUCHED);
  if (stride > 1) MPI_Type_free(&type);
  free(src), free(dst[0]), free(dst[1]);
}

// in_one_array fills a row's ghost cells from the same row, often enough for tutti to take over on the way.
static void in_one_array(void) {
  struct graph g = grid(1, &size, (int[]){1});
  int row[4], first[4], ones[] = {1, 1};
  for (int i = 0; i < 1100; i++) {
    row[1] = 2 * rank + i, row[2] = 2 * rank + 1 + i;
    MPI_Neighbor_alltoallv(row, ones, (int[]){1, 2}, MPI_INT, row, ones, (int[]){0, 3}, MPI_INT, g.comm);
    if (i == 0) memcpy(first, row, sizeof row);
    for (int j = 0; j < 4; j++) EXPECT(row[j] == first[j] + i);
  }
  EXPECT(first[0] / 2 == g.sources[0] && first[3] / 2 == g.sources[1]);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN), MPI_Comm_set_errhandler(g.comm, MPI_ERRORS_RETURN);
  EXPECT(MPI_Neighbor_allgather(row, -1, MPI_INT, first, -1, MPI_INT, g.comm) != MPI_SUCCESS);
#ifdef OPEN_MPI // MPICH does not look
  EXPECT(MPI_Neighbor_allgather(row, 1, MPI_INT, first, 1, MPI_INT, WORLD) != MPI_SUCCESS);
#endif
  EXPECT(MPI_Neighbor_allgather(&rank, 1, MPI_INT, row, 1, MPI_INT, g.comm) == MPI_SUCCESS && row[0] == g.sources[0]);
}

// short_then_long has shares that grow on one edge only, and an illegal call on one rank only.
static void short_then_long(void) {
  enum { CALLS_EACH = 1000, LONG = 20000 };
  static int src[LONG], dst[LONG + 1];
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; i < 2 * CALLS_EACH; i++) {
    int counts[] = {1, i < CALLS_EACH ? 1 : LONG};
    src[counts[rank] - 1] = i + rank;
    if (rank == 1 && i % 100 == 0) EXPECT(MPI_Gatherv(src, 1, MPI_INT, dst, counts, (int[]){0, 1}, MPI_INT, size, WORLD) != MPI_SUCCESS);
    MPI_Gatherv(src, counts[rank], MPI_INT, dst, counts, (int[]){0, 1}, MPI_INT, 0, WORLD);
    EXPECT(rank != 0 || (dst[0] == i && dst[counts[1]] == i + 1));
  }
}

static void short_lists(void) {
  for (int i = 0; i < 1000; i++) {
    int src[] = {i + rank, i - rank}, dst[2], ones[] = {1, 1}, at[] = {0, 1};
    MPI_Alltoallv(src, ones, at, MPI_INT, dst, ones, at, MPI_INT, WORLD);
    EXPECT(dst[0] == i && dst[1] == (rank ? i - 1 : i + 1));
    MPI_Reduce_scatter(src, dst, ones, MPI_INT, MPI_SUM, WORLD);
    EXPECT(dst[0] == (rank ? 2 * i - 1 : 2 * i + 1));
    MPI_Exscan(src, dst, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT(rank == 0 || dst[0] == i);
  }
}

// unequal_ends has edges that expect less than they are sent: those of a rank to itself, or those to the others.
static void unequal_ends(bool loops) {
  struct graph g = grid(2, (int[]){1, size}, (int[]){1, 1});
  int src[8] = {0}, dst[8], at[] = {0, 2, 4, 6};
  MPI_Neighbor_alltoallv(src, (int[]){2, 2, 2, 2}, at, MPI_INT, dst, (int[]){2 - loops, 2 - loops, 1 + loops, 1 + loops}, at, MPI_INT, g.comm);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  find_place();
  if (strcmp(argv[1], "in-one-array") == 0) return in_one_array(), MPI_Finalize();
  if (strcmp(argv[1], "short-then-long") == 0) return short_then_long(), MPI_Finalize();
  if (strcmp(argv[1], "short-lists") == 0) return short_lists(), MPI_Finalize();
  if (strcmp(argv[1], "unequal-ends") == 0) return unequal_ends(argc > 2), MPI_Finalize();
  Dl_info found;
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &found);
  void *libmpi = dlopen(found.dli_fname, RTLD_NOW);
  CALLS(BIND)
  int square[2] = {0, 0};
  MPI_Dims_create(size, 2, square);
  struct graph graphs[] = {grid(1, &size, (int[]){0}), grid(3, (int[]){1, size, 1}, (int[]){1, 1, 0}), grid(2, square, (int[]){1, 1}), symmetric(), directed()};
  for (struct graph *g = graphs; g < graphs + LENGTH(graphs); MPI_Comm_free(&g++->comm))
    for (int i = 1; i < argc; i++)
      for (enum kind kind = 0; kind < KINDS; kind++) compare(g, kind, atoi(argv[i]), 1 + (rank + i + kind) % 3 / 2);
  return MPI_Finalize();
}
