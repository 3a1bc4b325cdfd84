// The blocking collectives, each under its MPI and its PMPI name: Fortran bindings call either.
// A large-count form matches the ordinary one on another rank, so both are taken.
#include "memo.h"

#include <stdio.h>

THREAD_LOCAL bool inside;

const char *const call_names[COLLECTIVES][2] = {
    [BARRIER] = {"MPI_Barrier"},
    [BROADCAST] = {"MPI_Bcast"},
    [REDUCE] = {"MPI_Reduce"},
    [ALLREDUCE] = {"MPI_Allreduce"},
    [GATHER] = {"MPI_Gather", "MPI_Gatherv"},
    [SCATTER] = {"MPI_Scatter", "MPI_Scatterv"},
    [ALLGATHER] = {"MPI_Allgather", "MPI_Allgatherv"},
    [EXCHANGE] = {"MPI_Alltoall", "MPI_Alltoallv"},
    [REDUCE_SCATTER] = {"MPI_Reduce_scatter_block", "MPI_Reduce_scatter"},
    [SCAN] = {"MPI_Scan"},
    [EXSCAN] = {"MPI_Exscan"},
    [NEIGHBOR_ALLGATHER] = {"MPI_Neighbor_allgather", "MPI_Neighbor_allgatherv"},
    [HALO] = {"MPI_Neighbor_alltoall", "MPI_Neighbor_alltoallv"},
};

static void *next[COLLECTIVES][2][2][2]; // by variable, large and by_pmpi

void bind_collectives(void) {
  for (int c = 0; c < COLLECTIVES; c++)
    for (int form = 0; form < 8; form++) {
      int variable = form & 1, large = form >> 1 & 1, by_pmpi = form >> 2;
      if (!call_names[c][variable]) continue;
      char name[40];
      snprintf(name, sizeof name, "%s%s%s", by_pmpi ? "P" : "", call_names[c][variable], large ? "_c" : "");
      next[c][variable][large][by_pmpi] = find_function(name);
    }
}

#define AS(name) ((__typeof__(&name))function)
#define BLOCK(side) c->side.buffer, c->side.count, c->side.type
#define BLOCKS(side) c->side.buffer, c->side.counts, c->side.displacements, c->side.type
#define OPERANDS(count) c->send.buffer, c->receive.buffer, c->receive.count, c->receive.type, c->op

#define FORWARD(form)                                                                                              \
  switch (c->collective + (c->variable ? COLLECTIVES : 0)) {                                                       \
  case BROADCAST: return AS(MPI_Bcast##form)(BLOCK(receive), c->root, c->comm);                                    \
  case REDUCE: return AS(MPI_Reduce##form)(OPERANDS(count), c->root, c->comm);                                     \
  case ALLREDUCE: case REDUCE_SCATTER: case SCAN: case EXSCAN:                                                     \
    return AS(MPI_Allreduce##form)(OPERANDS(count), c->comm);                                                      \
  case GATHER: case SCATTER: return AS(MPI_Gather##form)(BLOCK(send), BLOCK(receive), c->root, c->comm);           \
  case ALLGATHER: case EXCHANGE: return AS(MPI_Allgather##form)(BLOCK(send), BLOCK(receive), c->comm);             \
  case NEIGHBOR_ALLGATHER: case HALO:                                                                              \
    return AS(MPI_Neighbor_allgather##form)(BLOCK(send), BLOCK(receive), c->comm);                                 \
  case COLLECTIVES + NEIGHBOR_ALLGATHER:                                                                           \
    return AS(MPI_Neighbor_allgatherv##form)(BLOCK(send), BLOCKS(receive), c->comm);                               \
  case COLLECTIVES + HALO: return AS(MPI_Neighbor_alltoallv##form)(BLOCKS(send), BLOCKS(receive), c->comm);        \
  case COLLECTIVES + GATHER: return AS(MPI_Gatherv##form)(BLOCK(send), BLOCKS(receive), c->root, c->comm);         \
  case COLLECTIVES + SCATTER: return AS(MPI_Scatterv##form)(BLOCKS(send), BLOCK(receive), c->root, c->comm);       \
  case COLLECTIVES + ALLGATHER: return AS(MPI_Allgatherv##form)(BLOCK(send), BLOCKS(receive), c->comm);            \
  case COLLECTIVES + EXCHANGE: return AS(MPI_Alltoallv##form)(BLOCKS(send), BLOCKS(receive), c->comm);             \
  case COLLECTIVES + REDUCE_SCATTER: return AS(MPI_Reduce_scatter##form)(OPERANDS(counts), c->comm);               \
  }

// A call goes on under the name by which it came, so that a profiler that is loaded later sees it.
INLINE int call_next(const struct call *c) {
  void *function = next[c->collective][c->variable][c->large][c->by_pmpi];
#if MPI_VERSION >= 4
  if (c->large) FORWARD(_c)
#endif
  FORWARD()
  return AS(MPI_Barrier)(c->comm);
}

int forward(const struct call *c) { return call_next(c); }

INLINE int intercept(const struct call *c, void *caller) {
  bool from_libmpi = c->by_pmpi && (uintptr_t)caller - mpi.code < mpi.code_bytes;
  if (!job.started || inside || from_libmpi) {
    if (!job.started) bind_mpi();
    return call_next(c);
  }
  ENTER();
  struct communicator *comm = recent_communicator(c->comm);
  if (comm && is_skipped(comm, c)) return count_skipped(comm, c, call_next(c));
  struct memo *memo = NULL;
  enum outcome outcome = !job.serving ? NOT_SERVING : comm ? recall(comm, c, &memo) : UNSETTLED;
  if (outcome == UNSETTLED) {
    struct call copy = *c;
    return take(&copy);
  }
  if (outcome != BY_TUTTI) tally(c, outcome);
  else if (serve_again(comm, memo)) return MPI_SUCCESS;
  return call_next(c);
}

// The large-count forms are rare, and share one copy.
static __attribute__((noinline)) int intercept_large(const struct call *c, void *caller) { return intercept(c, caller); }

#define DEFINE(name, pmpi, parameters, kind, is_variable, is_large, root, op, send, receive)          \
  EXPORT int name parameters {                                                                        \
    struct call c = {kind, is_variable, is_large, pmpi, root, comm, op, {LIST send}, {LIST receive}}; \
    return is_large ? intercept_large(&c, CALLER) : intercept(&c, CALLER);                            \
  }
#define CALLER __builtin_return_address(0)
#define LIST(...) __VA_ARGS__
#define BOTH(name, ...) DEFINE(MPI_##name, false, __VA_ARGS__) DEFINE(PMPI_##name, true, __VA_ARGS__)

#define NONE (NULL, 0, 0, NULL, NULL)
#define ONE(x) ((void *)x, x##_type, x##_count, NULL, NULL)
#define EACH(x) ((void *)x, x##_type, 0, x##_counts, x##_displacements)
#define ONE_OF(x, Count) void *x, Count x##_count, MPI_Datatype x##_type
#define EACH_OF(x, Count, Offset) void *x, const Count x##_counts[], const Offset x##_displacements[], MPI_Datatype x##_type

#define REDUCTION(name, kind, large, Count)                                                             \
  BOTH(name, (const void *s, void *r, Count n, MPI_Datatype t, MPI_Op op, MPI_Comm comm), kind, false,  \
       large, 0, op, ((void *)s, t, n, NULL, NULL), (r, t, n, NULL, NULL))

#define COLLECTIVES_OF(form, large, Count, Offset)                                                                       \
  BOTH(Bcast##form, (ONE_OF(r, Count), int root, MPI_Comm comm), BROADCAST, false, large, root, 0, NONE, ONE(r))         \
  BOTH(Gather##form, (const ONE_OF(s, Count), ONE_OF(r, Count), int root, MPI_Comm comm),                                \
       GATHER, false, large, root, 0, ONE(s), ONE(r))                                                                    \
  BOTH(Gatherv##form, (const ONE_OF(s, Count), EACH_OF(r, Count, Offset), int root, MPI_Comm comm),                      \
       GATHER, true, large, root, 0, ONE(s), EACH(r))                                                                    \
  BOTH(Scatter##form, (const ONE_OF(s, Count), ONE_OF(r, Count), int root, MPI_Comm comm),                               \
       SCATTER, false, large, root, 0, ONE(s), ONE(r))                                                                   \
  BOTH(Scatterv##form, (const EACH_OF(s, Count, Offset), ONE_OF(r, Count), int root, MPI_Comm comm),                     \
       SCATTER, true, large, root, 0, EACH(s), ONE(r))                                                                   \
  BOTH(Allgather##form, (const ONE_OF(s, Count), ONE_OF(r, Count), MPI_Comm comm),                                       \
       ALLGATHER, false, large, 0, 0, ONE(s), ONE(r))                                                                    \
  BOTH(Allgatherv##form, (const ONE_OF(s, Count), EACH_OF(r, Count, Offset), MPI_Comm comm),                             \
       ALLGATHER, true, large, 0, 0, ONE(s), EACH(r))                                                                    \
  BOTH(Alltoall##form, (const ONE_OF(s, Count), ONE_OF(r, Count), MPI_Comm comm),                                        \
       EXCHANGE, false, large, 0, 0, ONE(s), ONE(r))                                                                     \
  BOTH(Alltoallv##form, (const EACH_OF(s, Count, Offset), EACH_OF(r, Count, Offset), MPI_Comm comm),                     \
       EXCHANGE, true, large, 0, 0, EACH(s), EACH(r))                                                                    \
  BOTH(Neighbor_allgather##form, (const ONE_OF(s, Count), ONE_OF(r, Count), MPI_Comm comm),                              \
       NEIGHBOR_ALLGATHER, false, large, 0, 0, ONE(s), ONE(r))                                                           \
  BOTH(Neighbor_allgatherv##form, (const ONE_OF(s, Count), EACH_OF(r, Count, Offset), MPI_Comm comm),                    \
       NEIGHBOR_ALLGATHER, true, large, 0, 0, ONE(s), EACH(r))                                                           \
  BOTH(Neighbor_alltoall##form, (const ONE_OF(s, Count), ONE_OF(r, Count), MPI_Comm comm),                               \
       HALO, false, large, 0, 0, ONE(s), ONE(r))                                                                         \
  BOTH(Neighbor_alltoallv##form, (const EACH_OF(s, Count, Offset), EACH_OF(r, Count, Offset), MPI_Comm comm),            \
       HALO, true, large, 0, 0, EACH(s), EACH(r))                                                                        \
  BOTH(Reduce##form, (const void *s, void *r, Count n, MPI_Datatype t, MPI_Op op, int root, MPI_Comm comm),              \
       REDUCE, false, large, root, op, ((void *)s, t, n, NULL, NULL), (r, t, n, NULL, NULL))                             \
  BOTH(Reduce_scatter##form, (const void *s, void *r, const Count counts[], MPI_Datatype t, MPI_Op op, MPI_Comm comm),   \
       REDUCE_SCATTER, true, large, 0, op, ((void *)s, t, 0, counts, NULL), (r, t, 0, counts, NULL))                     \
  REDUCTION(Allreduce##form, ALLREDUCE, large, Count)                                                                    \
  REDUCTION(Reduce_scatter_block##form, REDUCE_SCATTER, large, Count)                                                    \
  REDUCTION(Scan##form, SCAN, large, Count)                                                                              \
  REDUCTION(Exscan##form, EXSCAN, large, Count)

BOTH(Barrier, (MPI_Comm comm), BARRIER, false, false, 0, 0, NONE, NONE)
COLLECTIVES_OF(, false, int, int)
#if MPI_VERSION >= 4
COLLECTIVES_OF(_c, true, MPI_Count, MPI_Aint)
#endif
