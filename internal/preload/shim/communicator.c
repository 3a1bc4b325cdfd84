// What the shim knows of each communicator. It hangs on an attribute, since a freed handle comes back.
#include "shim.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static int key;

// Another thread may read an entry while its communicator is freed, so entries go to a free list and never back to malloc.
_Atomic(struct communicator *) recent[256];
static struct communicator *free_list;
static pthread_mutex_t free_lock = PTHREAD_MUTEX_INITIALIZER;

// The program's own delete callbacks may make calls on the communicator that is being freed.
static THREAD_LOCAL const MPI_Comm *dying;

static int forget(MPI_Comm handle, int keyval, void *value, void *extra) {
  (void)handle, (void)keyval, (void)extra;
  struct communicator *comm = value;
  ENTER();
  if (comm->team && job.serving) IN_GO(server.CloseTeam(comm->team));
  free(comm->lists);
  free(comm->memos);
  free_neighbors(comm->neighbors);
  comm->handle = mpi.null_comm;
  pthread_mutex_lock(&free_lock);
  comm->next_free = free_list;
  free_list = comm;
  pthread_mutex_unlock(&free_lock);
  return MPI_SUCCESS;
}

static struct communicator *attach(MPI_Comm handle) {
  pthread_mutex_lock(&free_lock);
  struct communicator *comm = free_list;
  if (comm) free_list = comm->next_free;
  pthread_mutex_unlock(&free_lock);
  if (!comm) comm = allocate(sizeof *comm);
  memset(&comm->barred, 0, sizeof *comm - offsetof(struct communicator, barred));

  int inter;
  mpi.Comm_test_inter(handle, &inter);
  mpi.Comm_rank(handle, &comm->rank);
  mpi.Comm_size(handle, &comm->size);
  comm->barred = inter ? INTERCOMMUNICATOR : comm->size == 1 ? ONE_RANK : BY_TUTTI;
  if (!comm->barred) comm->lists = allocate(4 * sizeof *comm->lists * comm->size);
  comm->handle = handle;
  mpi.Comm_set_attr(handle, key, comm);
  return comm;
}

// find_communicator gives null for a handle that is not valid, or not for long.
struct communicator *find_communicator(MPI_Comm handle) {
  if (!handle || handle == mpi.null_comm) return NULL;
  struct communicator *comm = recent_communicator(handle);
  if (comm) return comm;
  int found;
  if ((dying && *dying == handle) || mpi.Comm_get_attr(handle, key, &comm, &found) != MPI_SUCCESS) return NULL;
  return recent[spread((uintptr_t)handle) >> 16] = found ? comm : attach(handle);
}

// If any member is from another job, every member finds one that is not in its own world.
static bool find_world_ranks(const struct communicator *comm, int *world_ranks) {
  MPI_Group members, world;
  int *ranks = allocate(sizeof *ranks * comm->size);
  for (int i = 0; i < comm->size; i++) ranks[i] = i;
  mpi.Comm_group(comm->handle, &members);
  mpi.Comm_group(mpi.world, &world);
  bool ours = mpi.Group_translate_ranks(members, comm->size, ranks, world, world_ranks) == MPI_SUCCESS;
  for (int i = 0; i < comm->size; i++) ours = ours && world_ranks[i] != MPI_UNDEFINED;
  mpi.Group_free(&members);
  mpi.Group_free(&world);
  free(ranks);
  return ours;
}

// open_team is collective. It gives the communicator a team on all its ranks, or bars it on all.
void open_team(struct communicator *comm) {
  int *world_ranks = allocate(sizeof *world_ranks * comm->size);
  if (find_world_ranks(comm, world_ranks)) {
    MPI_Comm handle = comm->handle;
    IN_GO(comm->team = (void *)server.OpenTeam((uintptr_t)handle, comm->rank, comm->size, world_ranks, job.trouble));
    comm->barred = comm->team ? BY_TUTTI : NO_TEAM;
    if (!comm->team && job.reproducible) fatal("TUTTI_REPRODUCIBLE: tutti cannot serve a communicator: %s", job.trouble);
  } else {
    comm->barred = OTHER_JOBS;
  }
  free(world_ranks);
}

static int copy_nothing(MPI_Comm handle, int keyval, void *extra, void *value, void *copy, int *copied) {
  (void)handle, (void)keyval, (void)extra, (void)value, (void)copy;
  *copied = 0;
  return MPI_SUCCESS;
}

int create_key(MPI_Comm_delete_attr_function *on_delete) {
  int created;
  mpi.Comm_create_keyval(copy_nothing, on_delete, &created, NULL);
  return created;
}

void start_communicators(void) {
  key = create_key(forget);
  find_communicator(MPI_COMM_SELF); // not while MPI_Finalize deletes its attributes
  struct communicator *world = find_communicator(mpi.world);
  if (!world->barred) open_team(world);
}

void stop_communicators(void) {
  mpi.Comm_delete_attr(mpi.world, key);
  mpi.Comm_free_keyval(&key);
}

static void restore_dying(const MPI_Comm **before) { dying = *before; }

// The attribute goes before the program's own, whose order may differ between ranks.
static int release(int (*next)(MPI_Comm *), MPI_Comm *pointer) {
  if (!job.serving || !pointer || !*pointer || *pointer == mpi.null_comm || *pointer == mpi.world) return next(pointer);
  MPI_Comm handle = *pointer;
  void *value;
  int found = 0;
  if (mpi.Comm_get_attr(handle, key, &value, &found) == MPI_SUCCESS && found) mpi.Comm_delete_attr(handle, key);
  __attribute__((cleanup(restore_dying))) const MPI_Comm *before = dying;
  dying = &handle;
  return next(pointer);
}

#define RELEASE(name)                                \
  EXPORT int name(MPI_Comm *comm) {                  \
    static _Atomic(void *) next;                     \
    if (!next) bind_mpi(), next = find_function(#name); \
    return release(next, comm);                      \
  }

RELEASE(MPI_Comm_free)
RELEASE(PMPI_Comm_free)
RELEASE(MPI_Comm_disconnect)
RELEASE(PMPI_Comm_disconnect)
