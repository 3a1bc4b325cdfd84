// Starts the server when the MPI has started, and stops it as MPI_Finalize begins.
#include "shim.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct job job;

void fatal(const char *format, ...) {
  char message[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "tutti: %s\n", message);
  usleep(100000); // or the launcher may end the job before it has passed the message on
  mpi.Abort(mpi.world, 1);
  _exit(1);
}

// A rank that has lost a peer leaves it to the launcher to end the job, with that peer's exit status.
void tutti_fatal(const char *message, bool bystander) {
  for (unsigned grace = 20; bystander && grace > 0;) grace = sleep(grace);
  fatal("%s", message);
}

void *allocate(size_t bytes) {
  void *memory = malloc(bytes ? bytes : 1);
  if (!memory) fatal("rank %d has no memory left for %zu bytes", job.rank, bytes);
  return memory;
}

// is_set takes the words that Go's strconv.ParseBool does.
static bool is_set(const char *variable) {
  const char *text = getenv(variable);
  char word[8];
  if (!text || sscanf(text, "%7s", word) != 1) return false;
  static const char *const words[] = {"0", "1", "f", "t", "false", "true"};
  for (size_t i = 0; i < LENGTH(words); i++)
    if (strcasecmp(word, words[i]) == 0) return i % 2;
  fatal("%s is \"%s\"; set it to 1 or 0", variable, text);
}

// agree gives all ranks the settings that any has, and the trouble of the first that is not ready.
static bool agree(bool ready) {
  int own[] = {ready ? 0 : job.size - job.rank, job.check, job.trace, job.learns, job.reproducible}, all[LENGTH(own)];
  mpi.Allreduce(own, all, LENGTH(own), mpi.integer, MPI_MAX, mpi.world);
  const char *lacking = all[1] > own[1] ? "TUTTI_CHECK" : all[3] > own[3] ? "TUTTI_LEARN" : all[4] > own[4] ? "TUTTI_REPRODUCIBLE" : NULL;
  if (lacking) fatal("%s is set on some ranks, but not on rank %d; set it on all or on none", lacking, job.rank);
  job.trace = all[2];
  if (all[0]) mpi.Bcast(job.trouble, sizeof job.trouble, mpi.byte, job.size - all[0], mpi.world);
  return !all[0];
}

static bool get_ready(void) {
  char reason[MESSAGE_BYTES];
  const char *gpu = job.host_buffers ? NULL : find_gpu_runtime();
  if (gpu) snprintf(reason, sizeof reason, "it has loaded %s; set TUTTI_HOST_BUFFERS=1 if no buffer is on a GPU", gpu);
  else if (load_server(reason)) return true;
  snprintf(job.trouble, sizeof job.trouble, "rank %d: %.400s", job.rank, reason);
  return false;
}

// MPI_Finalize first deletes the attributes of MPI_COMM_SELF, the newest first. So this runs after the
// program's own callbacks, which may still make collective calls.
static int stop(MPI_Comm self, int key, void *value, void *extra) {
  (void)self, (void)key, (void)value, (void)extra;
  bool interrupted = inside; // a signal handler has called MPI_Finalize
  ENTER();
  if (job.serving && !interrupted) {
    stop_communicators();
    IN_GO(server.Stop());
  }
  job.started = job.serving = false;
  mpi.Comm_free(&mpi.self);
  mpi.Comm_free(&mpi.empty);
  if (job.summary && job.rank == 0) print_summary();
  return MPI_SUCCESS;
}

static void start(void) {
  mpi.Comm_rank(mpi.world, &job.rank);
  mpi.Comm_size(mpi.world, &job.size);
  const char *trace = getenv("TUTTI_TRACE"), *learn = getenv("TUTTI_LEARN");
  job.trace = trace && *trace;
  job.learns = learn && *learn;
  job.reproducible = is_set("TUTTI_REPRODUCIBLE");
  job.summary = is_set("TUTTI_SUMMARY");
  job.check = is_set("TUTTI_CHECK");
  job.host_buffers = is_set("TUTTI_HOST_BUFFERS");
  mpi.Comm_dup(mpi.world, &mpi.empty);
  mpi.Comm_dup(MPI_COMM_SELF, &mpi.self);
  mpi.Comm_set_errhandler(mpi.self, MPI_ERRORS_RETURN);

  if (agree(get_ready())) {
    start_datatypes();
    IN_GO(job.serving = server.Start((uintptr_t)mpi.world, job.rank, job.size, mpi.version, environ, &job.policy, job.trouble));
  }
  if (job.serving) start_communicators();
  else if (job.reproducible) fatal("TUTTI_REPRODUCIBLE: tutti could not start, because of %s", job.trouble);

  int key = create_key(stop);
  mpi.Comm_set_attr(MPI_COMM_SELF, key, NULL);
  mpi.Comm_free_keyval(&key);
  job.started = true;
}

// One form may call another, through a profiler or within the MPI. The outermost starts the server.
#define INIT(name, parameters, ...)                                             \
  EXPORT int name parameters {                                                  \
    bind_mpi();                                                                 \
    ENTER();                                                                    \
    int error = ((__typeof__(&name))find_function(#name))(__VA_ARGS__);         \
    if (error == MPI_SUCCESS && !was_inside && !job.started) start();           \
    return error;                                                               \
  }

INIT(MPI_Init, (int *argc, char ***argv), argc, argv)
INIT(PMPI_Init, (int *argc, char ***argv), argc, argv)
INIT(MPI_Init_thread, (int *argc, char ***argv, int required, int *provided), argc, argv, required, provided)
INIT(PMPI_Init_thread, (int *argc, char ***argv, int required, int *provided), argc, argv, required, provided)
