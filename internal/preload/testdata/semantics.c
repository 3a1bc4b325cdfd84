// Progress, communicators, threads and errors. Rank 0's summary shows who ran each kind of call.
#include "test.h"

#include <pthread.h>

enum { LONG = 1 << 20 };
static int long_message[LONG];

// Rank 1 cannot enter each barrier until rank 0, which waits in it, has done its part.
static void progress(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Datatype strided; // which no MPI moves in one copy
  MPI_Type_vector(LONG / 2, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  if (rank == 0) MPI_Irecv(long_message, 1, strided, 1, 0, WORLD, &request);
  if (rank == 1) MPI_Ssend(long_message, 1, strided, 0, 0, WORLD);
  MPI_Barrier(WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Iallreduce(MPI_IN_PLACE, long_message, LONG, MPI_INT, MPI_SUM, WORLD, &request);
  if (rank == 1) MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Win window;
  int one = 1, *exposed;
  MPI_Win_allocate(sizeof one, sizeof one, MPI_INFO_NULL, WORLD, &exposed, &window);
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(0, window);
  }
  MPI_Barrier(WORLD);
  MPI_Win_free(&window);

  // Here no wait is long.
  if (rank == 0) MPI_Irecv(&one, 1, MPI_INT, 1, 0, WORLD, &request);
  if (rank == 1) MPI_Issend(&one, 1, MPI_INT, 0, 0, WORLD, &request);
  for (int sent = 0; !sent; MPI_Allreduce(MPI_IN_PLACE, &sent, 1, MPI_INT, MPI_MAX, WORLD))
    if (rank == 1) MPI_Test(&request, &sent, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&strided);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *extra) {
  (void)key, (void)extra;
  int own = 1, sum;
  return MPI_Scan(&own, &sum, 1, MPI_INT, MPI_SUM, value ? WORLD : comm);
}

static void communicators(int many) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &size);
  for (int i = 0; i < 6; i++) { // a freed handle comes back with other members, in another order
    MPI_Comm comm;
    MPI_Comm_split(WORLD, rank == i % (size + 1), i % 2 ? rank : -rank, &comm);
    if (rank % 2) MPI_Comm_set_attr(comm, key, NULL);
    prove_busy(comm), sum_ranks(comm, 20);
    if (rank % 2 == 0) MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
  }

  MPI_Comm *kept = malloc(many * sizeof *kept), half, inter;
  for (int i = 0, word = 0; i < many; i++) MPI_Comm_dup(WORLD, &kept[i]), MPI_Bcast(&word, 1, MPI_INT, 0, kept[i]);
  for (int i = 0; i < many; i++) {
    if (i % 30 == 0) prove_busy(kept[i]), sum_ranks(kept[i], 20);
    MPI_Comm_free(&kept[i]);
  }

  MPI_Comm_split(WORLD, rank > 0, 0, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
  for (int i = 0, others, one = 1; i < 3; i++) {
    MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, inter);
    EXPECT(others == (rank == 0 ? size - 1 : 1));
  }
  sum_ranks(MPI_COMM_SELF, 1);
}

static void *work(void *comm) {
  prove_busy(*(MPI_Comm *)comm);
  for (int i = 0; i < 3; i++) usleep(rand() % 2000), sum_ranks(*(MPI_Comm *)comm, 60);
  return NULL;
}

static void threads(void) {
  MPI_Comm comms[4];
  pthread_t ids[4];
  for (int i = 0; i < 4; i++) MPI_Comm_dup(WORLD, &comms[i]);
  for (int again = 0; again < 2; again++) {
    for (int i = 0; i < 4; i++) pthread_create(&ids[i], NULL, work, &comms[(i + rank) % 4]);
    for (int i = 0; i < 4; i++) pthread_join(ids[i], NULL);
  }
}

static void keep_first(void *in, void *inout, int *n, MPI_Datatype *type) { (void)type, memcpy(inout, in, *n * sizeof(int)); }

static int class_of(int error) {
  MPI_Error_class(error, &error);
  return error;
}

static void errors(void) {
  int a[16] = {rank + 1}, b[16];
  MPI_Op ordered;
  MPI_Op_create(keep_first, 0, &ordered);
  MPI_Allreduce(a, b, 1, MPI_INT, ordered, WORLD);
  EXPECT(b[0] == 1);

  MPI_Datatype uncommitted;
  MPI_Type_contiguous(2, MPI_INT, &uncommitted);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  EXPECT(class_of(MPI_Bcast(a, 1, MPI_INT, size, WORLD)) == MPI_ERR_ROOT);
  EXPECT(class_of(MPI_Bcast(a, -1, MPI_INT, 0, WORLD)) == MPI_ERR_COUNT);
  EXPECT(class_of(MPI_Bcast(a, 1, MPI_DATATYPE_NULL, 0, WORLD)) == MPI_ERR_TYPE);
  EXPECT(class_of(MPI_Bcast(a, 1, uncommitted, 0, WORLD)) == MPI_ERR_TYPE);
  EXPECT(class_of(MPI_Bcast(a, 1, MPI_INT, 0, MPI_COMM_NULL)) == MPI_ERR_COMM);
  EXPECT(class_of(MPI_Allreduce(a, b, 1, MPI_INT, MPI_OP_NULL, WORLD)) == MPI_ERR_OP);
  EXPECT(class_of(MPI_Allreduce(a, b, 1, MPI_DOUBLE, MPI_BAND, WORLD)) == MPI_ERR_OP);
  EXPECT(class_of(MPI_Allreduce(a, a, 2, MPI_INT, MPI_SUM, WORLD)) == MPI_ERR_BUFFER);
  EXPECT(class_of(MPI_Allreduce(a, MPI_IN_PLACE, 2, MPI_INT, MPI_SUM, WORLD)) == MPI_ERR_BUFFER);
  if (rank == 0) EXPECT(MPI_Reduce(a, a, 2, MPI_INT, MPI_SUM, 0, WORLD) != MPI_SUCCESS);
#ifdef OPEN_MPI // which lets this pass, and programs rely on it
  EXPECT(MPI_Gather(a, 1, MPI_INT, a, 1, MPI_INT, 0, WORLD) == MPI_SUCCESS && (rank > 0 || a[1] == 2));
#endif
  sum_ranks(WORLD, 3);
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  find_place();
  EXPECT(provided == MPI_THREAD_MULTIPLE);
  progress();
  communicators(atoi(argv[1]));
  threads();
  errors();
  MPI_Finalize();
}
