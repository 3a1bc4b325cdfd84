// What the shim and the server say to each other. Nothing here depends on an MPI's headers.
#ifndef TUTTI_BRIDGE_H
#define TUTTI_BRIDGE_H

#include <stdbool.h>
#include <stdint.h>

// In the order of pattern.Collective. MPI has no permutation: in its place is a call that reaches the server as a HALO.
enum collective {
  BARRIER, BROADCAST, REDUCE, ALLREDUCE, GATHER, SCATTER, ALLGATHER, EXCHANGE, REDUCE_SCATTER, SCAN, EXSCAN,
  NEIGHBOR_ALLGATHER, HALO, COLLECTIVES
};

// Those up to LXOR are in the order of kernel.Op.
enum operation { SUM, PROD, MIN, MAX, BAND, BOR, BXOR, LAND, LOR, LXOR, MINLOC, MAXLOC, OPERATIONS };

// How an element is stored. Only the MPI can combine opaque ones.
enum encoding { OPAQUE, SIGNED, UNSIGNED, FLOATING, COMPLEX };

enum { MAX_TYPES = 96, MESSAGE_BYTES = 512 };

// A predefined operator on a predefined type, which has its place in the shim's list.
struct reduction {
  uint8_t operation, type, encoding, element_bytes;
};

// Plain bytes. Counts and displacements, if there are any, are in bytes too.
struct span {
  void *start;
  int64_t bytes;
  int64_t *counts, *displacements;
};

// A rank's edges, without the open ones. The n-th to a rank is that rank's n-th from this one.
struct graph {
  int source_count, target_count;
  int *sources, *targets;
};

// One rank's part in a call. The spans lie apart, or as the engine takes them in place.
struct request {
  int collective, root;
  bool variable;
  struct reduction reduction;
  struct span in, out;
  int64_t bytes; // the call's size as tables know it
  const struct graph *graph; // of a halo exchange, whose counts are by edge
};

// The bytes from which tutti wins, where each rank has a core.
struct crossovers {
  int64_t pair[COLLECTIVES];  // of a call between two ranks, without lists
  int64_t block[COLLECTIVES]; // of the mean block in a call with lists, or on a neighbourhood
};

// What the shim needs to leave calls to the MPI without asking. It is alike on all ranks.
struct policy {
  bool oversubscribed;
  struct crossovers least;
};

enum verdict {
  SERVED,
  SERVED_WITHIN_HOSTS,
  DECLINED,         // on all ranks, and nothing is touched
  DECLINED_FOR_GOOD // as is every later call of this kind and size
};

// The shim defines these. They are weak so that the server links alone. A communicator is any MPI's handle.
#define CALLBACK __attribute__((weak, visibility("default")))

// Prints the message and ends the job. A bystander first gives others time to do so.
CALLBACK void tutti_fatal(const char *message, bool bystander);
CALLBACK int tutti_create_thread(void *id, const void *attributes, void *(*run)(void *), void *argument);
CALLBACK void tutti_mpi_progress(void);
// Runs a barrier, broadcast, reduce, allreduce, gather, allgather or exchange. In is null for a call in place.
CALLBACK void tutti_mpi_collective(uintptr_t comm, int collective, struct reduction, int root, void *in, void *out, int64_t bytes);
CALLBACK void tutti_mpi_reduce(struct reduction, void *dst, void *a, void *b, int64_t bytes);
CALLBACK uintptr_t tutti_mpi_split(uintptr_t comm, int color, int key);
CALLBACK void tutti_mpi_free(uintptr_t comm);

#endif
