// Times the library against the MPI beneath it, in turns within one job: write the source, call, read the
// result. Prints a name and the MPI's time over the library's, or for "overheads" what the library adds.
#include "test.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <time.h>

enum { ROUNDS = 11 };

#define CALLS(F)                                                                                                    \
  F(Barrier) F(Bcast) F(Reduce) F(Allreduce) F(Allgather) F(Alltoall) F(Alltoallv) F(Allgatherv) F(Gatherv) F(Gather) \
  F(Scatter) F(Scatterv) F(Reduce_scatter_block) F(Reduce_scatter) F(Scan) F(Exscan) F(Neighbor_allgather) F(Neighbor_alltoall)
#define FIELD(name) __typeof__(MPI_##name) *name;
#define BIND(name) sides[0].name = dlsym(libmpi, "PMPI_" #name), sides[1].name = MPI_##name;
#define CONSTANT(name) name,
#define NAME(name) #name,
static struct side { CALLS(FIELD) FIELD(Comm_free) } sides[2];

enum call { CALLS(CONSTANT) };
static const char *names[] = {CALLS(NAME)};
static double *src, *dst;
static volatile double sink;
static int counts[64], starts[64];
static MPI_Comm ring;

static void cycle(const struct side *s, int op, int n, int i) {
  const unsigned wide_in = 1 << Alltoall | 1 << Alltoallv | 1 << Scatter | 1 << Scatterv | 1 << Reduce_scatter_block | 1 << Reduce_scatter;
  const unsigned wide_out = 1 << Allgather | 1 << Allgatherv | 1 << Alltoall | 1 << Alltoallv | 1 << Gather | 1 << Gatherv;
  int root = i % size;
  for (int j = 0; j < n * (wide_in >> op & 1 ? size : op == Neighbor_alltoall ? 2 : 1); j += 8) src[j] = i;
  for (int j = 0; j < size; j++) counts[j] = n, starts[j] = j * n;
  switch (op) {
  case Barrier: s->Barrier(WORLD); break;
  case Bcast: s->Bcast(rank == root ? src : dst, n, MPI_DOUBLE, root, WORLD); break;
  case Reduce: s->Reduce(src, dst, n, MPI_DOUBLE, MPI_SUM, root, WORLD); break;
  case Allreduce: s->Allreduce(src, dst, n, MPI_DOUBLE, MPI_SUM, WORLD); break;
  case Allgather: s->Allgather(src, n, MPI_DOUBLE, dst, n, MPI_DOUBLE, WORLD); break;
  case Alltoall: s->Alltoall(src, n, MPI_DOUBLE, dst, n, MPI_DOUBLE, WORLD); break;
  case Alltoallv: s->Alltoallv(src, counts, starts, MPI_DOUBLE, dst, counts, starts, MPI_DOUBLE, WORLD); break;
  case Allgatherv: s->Allgatherv(src, n, MPI_DOUBLE, dst, counts, starts, MPI_DOUBLE, WORLD); break;
  case Gatherv: s->Gatherv(src, n, MPI_DOUBLE, dst, counts, starts, MPI_DOUBLE, root, WORLD); break;
  case Gather: s->Gather(src, n, MPI_DOUBLE, dst, n, MPI_DOUBLE, root, WORLD); break;
  case Scatter: s->Scatter(src, n, MPI_DOUBLE, dst, n, MPI_DOUBLE, root, WORLD); break;
  case Scatterv: s->Scatterv(src, counts, starts, MPI_DOUBLE, dst, n, MPI_DOUBLE, root, WORLD); break;
  case Reduce_scatter_block: s->Reduce_scatter_block(src, dst, n, MPI_DOUBLE, MPI_SUM, WORLD); break;
  case Reduce_scatter: s->Reduce_scatter(src, dst, counts, MPI_DOUBLE, MPI_SUM, WORLD); break;
  case Scan: s->Scan(src, dst, n, MPI_DOUBLE, MPI_SUM, WORLD); break;
  case Exscan: s->Exscan(src, dst, n, MPI_DOUBLE, MPI_SUM, WORLD); break;
  case Neighbor_allgather: s->Neighbor_allgather(src, n, MPI_DOUBLE, dst, n, MPI_DOUBLE, ring); break;
  case Neighbor_alltoall: s->Neighbor_alltoall(src, n, MPI_DOUBLE, dst, n, MPI_DOUBLE, ring); break;
  }
  double sum = 0;
  for (int j = 0; j < n * (wide_out >> op & 1 ? size : op >= Neighbor_allgather ? 2 : 1); j += 8) sum += dst[j];
  sink = sum;
}

// The first two are calls that are passed on. The last has a size that never repeats.
static void overhead(const struct side *s, int which, int n, int i) {
  static int unique[2];
  MPI_Comm comm;
  if (which == 0) s->Allreduce(src, dst, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
  if (which == 1) s->Bcast(src, 0, MPI_DOUBLE, 0, WORLD);
  if (which == 2) {
    MPI_Comm_dup(WORLD, &comm);
    for (i = 0; i < n; i++) s->Allreduce(src, dst, 1, MPI_DOUBLE, MPI_SUM, comm);
    s->Comm_free(&comm);
  }
  if (which == 3) s->Bcast(src, 1000 + unique[s - sides]++ * 37u % 30000, MPI_BYTE, 0, WORLD);
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static void compare(void (*work)(const struct side *, int, int, int), int op, int n, double medians[2]) {
  double times[2][ROUNDS];
  int cycles[2] = {size, size};
  for (int round = -2; round < ROUNDS; round++)
    for (int side = 0; side < 2; side++) {
      sides[0].Barrier(WORLD);
      double start = MPI_Wtime();
      for (int i = 0; i < cycles[side]; i++) work(&sides[side], op, n, i);
      double own = (MPI_Wtime() - start) / cycles[side], slowest;
      sides[0].Allreduce(&own, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
      if (round >= 0) times[side][round] = slowest;
      else cycles[side] = ((int)(0.006 / slowest) / size + 1) * size;
    }
  for (int side = 0; side < 2; side++) qsort(times[side], ROUNDS, sizeof(double), ascending), medians[side] = times[side][ROUNDS / 2];
}

int main(int argc, char **argv) {
  struct timespec began, ended;
  struct rusage usage;
  clock_gettime(CLOCK_MONOTONIC, &began);
  MPI_Init(&argc, &argv);
  clock_gettime(CLOCK_MONOTONIC, &ended);
  getrusage(RUSAGE_SELF, &usage);
  find_place();
  if (strcmp(argv[1], "start") == 0) {
    if (rank == 0) printf("init-ms %.1f\nMiB %.1f\n", (ended.tv_sec - began.tv_sec) * 1e3 + (ended.tv_nsec - began.tv_nsec) / 1e6, usage.ru_maxrss / 1024.);
    return MPI_Finalize();
  }
  Dl_info found;
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &found);
  void *libmpi = dlopen(found.dli_fname, RTLD_NOW);
  CALLS(BIND) BIND(Comm_free)
  src = calloc(size, atoi(argv[argc - 1]) + 65536), dst = calloc(size, atoi(argv[argc - 1]) + 65536);
  double t[2];
  if (strcmp(argv[1], "overheads") == 0) {
    struct { const char *name; int which, n; } cases[] = {
        {"self", 0, 0}, {"empty", 1, 0}, {"used-once", 2, 1}, {"used-100-times", 2, 100}, {"used-1000-times", 2, 1000}, {"new-size", 3, 0}};
    for (int i = 0; i < LENGTH(cases); i++) {
      compare(overhead, cases[i].which, cases[i].n, t);
      if (rank == 0) printf("%s-ns-more %.1f of %.1f\n", cases[i].name, (t[1] - t[0]) * 1e9, t[0] * 1e9);
    }
    return MPI_Finalize();
  }
  MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
  for (int op = 0; op < LENGTH(names); op++)
    for (int i = 1; i < (op ? argc : 2); i++) {
      compare(cycle, op, op ? atoi(argv[i]) / 8 : 0, t);
      if (rank == 0) printf("%s-%s-x %.2f of %.2f us\n", names[op], op ? argv[i] : "0", t[0] / t[1], t[0] * 1e6);
    }
  return MPI_Finalize();
}
