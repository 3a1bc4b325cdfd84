// The shim is the library that is preloaded. It translates an MPI's arguments for the server, which
// is written in Go and is loaded only by MPI_Init. It has no link to libmpi.
//
// If one rank serves a call and another passes it on, the job hangs. So for a legal call, that may
// depend only on what MPI makes equal on all ranks.
#ifndef TUTTI_SHIM_H
#define TUTTI_SHIM_H

#define _GNU_SOURCE
#include <stdatomic.h>
#include <stddef.h>

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#include "../server/bridge.h"

#pragma GCC visibility push(hidden)

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define INLINE static inline __attribute__((always_inline))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

// symbols.c: the MPI that is loaded.

#ifdef OMPI_PREDEFINED_GLOBAL // Open MPI's handles are addresses in libmpi, so each use is a look-up
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)find_variable(#global))
#endif

#define MPI_FUNCTIONS(F)                                                                                     \
  F(Abort) F(Allreduce) F(Bcast) F(Comm_create_keyval) F(Comm_delete_attr) F(Comm_dup) F(Comm_free)          \
  F(Comm_free_keyval) F(Comm_get_attr) F(Comm_group) F(Comm_rank) F(Comm_set_attr) F(Comm_set_errhandler)    \
  F(Comm_size) F(Comm_split) F(Comm_test_inter) F(Group_free) F(Group_translate_ranks) F(Iprobe)             \
  F(Reduce_local) F(Send) F(Sendrecv) F(Type_commit) F(Type_contiguous) F(Type_create_struct) F(Type_free)   \
  F(Type_get_contents) F(Type_get_envelope) F(Type_get_extent_x) F(Type_size_x) F(Wtime)                     \
  F(Cart_shift) F(Cartdim_get) F(Dist_graph_neighbors) F(Dist_graph_neighbors_count) F(Graph_neighbors)      \
  F(Graph_neighbors_count) F(Topo_test)

extern struct mpi {
#define DECLARE(name) __typeof__(PMPI_##name) *name;
  MPI_FUNCTIONS(DECLARE)
#undef DECLARE
#if MPI_VERSION >= 4
  __typeof__(PMPI_Type_get_envelope_c) *Type_get_envelope_c; // null in an older library
#endif
  MPI_Comm world, null_comm;
  MPI_Comm self;  // the shim's own duplicate, which returns errors
  MPI_Comm empty; // a duplicate of the world, which carries no message
  MPI_Datatype byte, packed, integer;
  uintptr_t code, code_bytes; // of libmpi
  char *version;
} mpi;

void bind_mpi(void);
void *find_function(const char *name);
void *find_variable(const char *name);

// entry.c: the collectives as the program calls them.

struct side {
  void *buffer;
  MPI_Datatype type;
  MPI_Count count;
  const void *counts, *displacements;
};

struct call {
  uint8_t collective;
  bool variable;
  bool large;   // the _c form
  bool by_pmpi; // it came in by its PMPI name
  int root;
  MPI_Comm comm;
  MPI_Op op;
  struct side send, receive; // a broadcast has only the second
};

extern const char *const call_names[COLLECTIVES][2]; // by variable
extern THREAD_LOCAL bool inside;                     // this thread is in a call that the shim has taken

void bind_collectives(void);
int forward(const struct call *);

static inline void restore_flag(bool *was_inside) { inside = *was_inside; }

// ENTER sets inside until the block ends, also by an error handler's exception.
#define ENTER() __attribute__((cleanup(restore_flag))) bool was_inside = inside; inside = true

static inline bool reduces(int c) { return c == REDUCE || c == ALLREDUCE || (c >= REDUCE_SCATTER && c <= EXSCAN); }

// job.c: start and end.

extern struct job {
  bool started; // from MPI_Init until MPI_Finalize
  bool serving;
  bool summary, check, trace, learns, reproducible, host_buffers;
  struct policy policy;
  int rank, size;
  char trouble[MESSAGE_BYTES]; // why it is not serving, or why a team was last refused
} job;

__attribute__((noreturn, format(printf, 1, 2))) void fatal(const char *format, ...);
void *allocate(size_t bytes);

// runtime.c: the Go runtime as a guest in this process.

extern struct server {
  void (*PrepareThread)(void);
  bool (*Start)(uintptr_t world, int rank, int size, char *version, char **environment, struct policy *, char *trouble);
  void (*Stop)(void);
  uintptr_t (*OpenTeam)(uintptr_t comm, int rank, int size, int *world_ranks, char *trouble);
  void (*CloseTeam)(void *team);
  int (*Serve)(void *team, struct request *);
  void (*Record)(void *team, struct request *, int verdict, double seconds);
} server;

extern struct link_map *server_object; // libraries that are loaded later follow it

bool load_server(char *trouble);
unsigned enter_go(void);
void leave_go(unsigned entered);

// IN_GO surrounds every call of the server.
#define IN_GO(statement) do { unsigned entered = enter_go(); statement; leave_go(entered); } while (0)

// gpu.c

const char *find_gpu_runtime(void);
bool gpu_loaded_since(void);

// summary.c

enum outcome {
  BY_TUTTI, BY_BOTH, NOT_SERVING, ONE_RANK, INTERCOMMUNICATOR, OTHER_JOBS, NOT_BUSY, NO_TEAM, OTHER_OPERATOR,
  EMPTY, TOO_SHORT, ILLEGAL, CHOSEN, SHORT_LATELY, OUTCOMES
};

extern atomic_long tallies[COLLECTIVES][2][OUTCOMES]; // by variable

INLINE void tally(const struct call *c, enum outcome outcome) {
  if (job.summary) tallies[c->collective][c->variable][outcome]++;
}

void print_summary(void);

// communicator.c

// What a communicator's calls of one kind have moved since the ranks last voted on it.
struct sample {
  bool is_short;
  int skips; // calls that are yet to go to the MPI uninspected
  int calls;
  int64_t bytes, blocks;
};

struct communicator {
  _Atomic(MPI_Comm) handle;
  enum outcome barred; // BY_TUTTI unless all its calls go to the MPI
  int rank, size;
  void *team;          // null until it proves busy
  int64_t work;        // until then
  unsigned served;
  unsigned inspected;
  struct memo *memos;    // once a few calls have been inspected
  int64_t *lists;        // room for a call's counts and displacements
  uint64_t declined[32]; // kinds and sizes that the server need not be asked about again
  struct neighbors *neighbors; // from the first neighbourhood collective that is served
  struct sample samples[COLLECTIVES];
  struct communicator *next_free;
};

// A direct-mapped cache spares the attribute's look-up.
extern _Atomic(struct communicator *) recent[256];

INLINE uint32_t spread(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> 40; }

INLINE struct communicator *recent_communicator(MPI_Comm handle) {
  struct communicator *comm = recent[spread((uintptr_t)handle) >> 16];
  return comm && comm->handle == handle && handle != mpi.null_comm ? comm : NULL;
}

int create_key(MPI_Comm_delete_attr_function *on_delete);
void start_communicators(void);
void stop_communicators(void);
struct communicator *find_communicator(MPI_Comm);
void open_team(struct communicator *);

// datatype.c

struct predefined {
  MPI_Datatype handle;
  uint8_t place, encoding, size, extent;
  uint8_t real_bytes;  // of each floating-point number in it
  uint16_t operations; // a bit for each that the standard defines on it
};

void start_datatypes(void);
const struct predefined *find_predefined(MPI_Datatype);
bool find_reduction(MPI_Datatype, MPI_Op, struct reduction *);
MPI_Datatype type_of(struct reduction);
MPI_Op op_of(struct reduction);
bool is_dense(MPI_Datatype);

// buffers.c: a call's buffers as bytes.

// A view is the data that a call reads or writes on this rank: one block, or one for each rank.
struct view {
  bool used;
  bool dense; // the elements are plain bytes in order, which the CPU may touch
  bool known; // the type is predefined
  bool typed; // the elements keep their padding when they are packed
  char *start;
  MPI_Datatype type;
  int64_t extent, packed; // the bytes of an element in the buffer, and packed
  int64_t bytes;          // of all, packed
  int64_t reach;          // from start to the end of the last block
  int blocks;
  int64_t *counts, *offsets; // in packed bytes, and in bytes from start
};

struct buffers {
  struct view in, out;
  bool in_place;
  bool staged; // serve has used memory of its own
};

static inline int64_t count_at(const struct call *c, const struct side *side, int i) {
  return c->large ? ((const MPI_Count *)side->counts)[i] : ((const int *)side->counts)[i];
}

static inline int64_t displacement_at(const struct call *c, const struct side *side, int i) {
  return c->large ? ((const MPI_Aint *)side->displacements)[i] : ((const int *)side->displacements)[i];
}

bool view_blocks(struct view *, const struct call *, const struct side *, int blocks, int64_t *lists);
enum outcome inspect(const struct call *, struct communicator *, struct buffers *, struct request *);
char *pack(const struct view *);
void unpack(const struct view *, const char *packed);

// neighbors.c

enum outcome inspect_neighbors(const struct call *, struct communicator *, struct buffers *, struct request *);
void free_neighbors(struct neighbors *);

// sample.c

INLINE bool is_sampled(const struct call *c) { return c->collective >= NEIGHBOR_ALLGATHER || c->variable; }

INLINE bool is_skipped(const struct communicator *comm, const struct call *c) { return is_sampled(c) && comm->samples[c->collective].skips > 0; }

// count_skipped takes the MPI's result. An illegal call does not count, since it may be one rank's alone.
INLINE int count_skipped(struct communicator *comm, const struct call *c, int error) {
  comm->samples[c->collective].skips -= error == MPI_SUCCESS;
  tally(c, SHORT_LATELY);
  return error;
}

bool stays_short(struct communicator *, const struct call *, const struct buffers *);

// serve.c and check.c

bool proves_busy(struct communicator *, const struct request *);
int take(const struct call *);
bool serve_again(struct communicator *, struct memo *);
enum verdict serve(struct communicator *, struct buffers *, struct request *);
enum verdict serve_checked(const struct call *, struct communicator *, struct buffers *, struct request *);

#pragma GCC visibility pop

#endif
