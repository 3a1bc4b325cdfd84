// What a program sees of its process, and how a job ends. The argument names the scenario.
#include "test.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

static volatile sig_atomic_t alarms;

// It needs far more stack than Go gives a goroutine or a handler.
static void on_alarm(int signal) {
  volatile char scratch[1 << 20];
  for (size_t i = 0; i < sizeof scratch; i += 2048) scratch[i] = signal;
  alarms++;
}

static void on_crash(int signal) {
  (void)signal;
  fputs("the program's own crash report\n", stderr);
  usleep(200000);
  _exit(7);
}

static void *interrupted(void *unused) {
  struct itimerval every = {{0, 500}, {0, 500}}, never = {{0, 0}, {0, 0}};
  sigset_t alarm;
  sigemptyset(&alarm), sigaddset(&alarm, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &every, NULL);
  static int numbers[4000];
  for (int n = 1; n < LENGTH(numbers); n++) MPI_Bcast(numbers, n, MPI_INT, n % size, WORLD); // new plans, so Go collects garbage
  if (rank == 0) for (double start = MPI_Wtime(); MPI_Wtime() < start + 0.05;) {}
  sum_ranks(WORLD, 100);
  setitimer(ITIMER_REAL, &never, NULL);
  pthread_sigmask(SIG_BLOCK, &alarm, NULL);
  EXPECT(alarms > 0);
  return unused;
}

// of_threads sums a field of the status of all threads but the first, or counts those in which it lacks some bits.
static long of_threads(const char *format, unsigned long bits) {
  long sum = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; (task = readdir(tasks));) {
    char line[512];
    snprintf(line, sizeof line, "/proc/self/task/%s/status", task->d_name);
    FILE *status = atoi(task->d_name) > 0 && atoi(task->d_name) != getpid() ? fopen(line, "r") : NULL;
    for (unsigned long field; status && fgets(line, sizeof line, status);)
      if (sscanf(line, format, &field) == 1) sum += bits ? (field & bits) != bits : (long)field;
    if (status) fclose(status);
  }
  closedir(tasks);
  return sum;
}

static void unchanged(void) {
  sigset_t blocked, mask;
  sigemptyset(&blocked), sigaddset(&blocked, SIGCHLD), sigaddset(&blocked, SIGRTMIN), sigaddset(&blocked, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &blocked, NULL);
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = 900;
  setrlimit(RLIMIT_NOFILE, &files);
  signal(SIGUSR2, on_alarm);
  signal(SIGPIPE, SIG_IGN);
  stack_t alternate;
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  find_place();
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  interrupted(NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, interrupted, NULL), pthread_join(thread, NULL);

  struct sigaction action;
  EXPECT(sigaction(SIGUSR2, NULL, &action) == 0 && action.sa_handler == on_alarm && !(action.sa_flags & SA_ONSTACK));
  EXPECT(sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler == SIG_IGN);
  EXPECT(sigaction(SIGURG, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
  EXPECT(sigaltstack(NULL, &alternate) == 0 && alternate.ss_size != 32 << 10); // Go's
  EXPECT(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGCHLD) && !sigismember(&mask, SIGTERM));
  EXPECT(getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur == 900);
  EXPECT(of_threads("SigBlk: %lx", 1ul << (SIGCHLD - 1) | 1ul << (SIGRTMIN - 1)) == 0);

  int status, taken;
  if (fork() == 0) _exit(3);
  EXPECT(sigwait(&blocked, &taken) == 0 && wait(&status) > 0 && WEXITSTATUS(status) == 3);
  EXPECT(system("test $(ls /proc/$$/task | wc -l) = 1") == 0); // a child has the library too, but no thread of it

  // Go's monitor alone would wake thousands of times a second.
  long wakes = of_threads("voluntary_ctxt_switches: %lu", 0);
  double start = MPI_Wtime();
  for (int i = 0; i < 20; i++) {
    EXPECT(usleep(1000) == 0);
    for (double until = MPI_Wtime() + 0.012; MPI_Wtime() < until;) {}
    sum_ranks(WORLD, 20);
  }
  wakes = of_threads("voluntary_ctxt_switches: %lu", 0) - wakes;
  printf("%ld wakes in %g s\n", wakes, MPI_Wtime() - start);
  EXPECT(wakes < 1500 * (MPI_Wtime() - start));
}

int main(int argc, char **argv) {
  const char *scenario = argv[1];
#define IS(name) (strcmp(scenario, name) == 0)
#if MPI_VERSION >= 4
  if (IS("sessions")) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    prove_busy(comm), sum_ranks(comm, 3);
    MPI_Group_free(&group), MPI_Comm_free(&comm);
    return MPI_Session_finalize(&session);
  }
#endif
  IS("unchanged") ? unchanged() : (void)MPI_Init(&argc, &argv);
  find_place();
  sum_ranks(WORLD, 3);
  int last = rank == size - 1, words[2];
  if (IS("late") && last) usleep(atoi(argv[2]) * 1000);
  if (IS("abort") && last) usleep(50000), MPI_Abort(WORLD, 42);
  if (IS("exit") && last) usleep(50000), exit(42);
  if (IS("kill") && last) usleep(50000), raise(SIGKILL);
  if (IS("mismatch")) MPI_Allreduce(MPI_IN_PLACE, words, 1 + last, MPI_INT, MPI_SUM, WORLD);
  if (IS("crash")) signal(SIGSEGV, on_crash), MPI_Allreduce((void *)64, words, 2, MPI_INT, MPI_SUM, WORLD);
  for (int i = 0; IS("repeats") && i < 4000; i++) { // the same calls, from addresses that repeat on one rank only
    static int pool[4100];
    int n = 1 + i % 50, *at = pool + (last ? i : 0);
    at[n - 1] = rank == 0 ? i : -1;
    MPI_Bcast(at, n, MPI_INT, 0, WORLD);
    EXPECT(at[n - 1] == i);
    sum_ranks(WORLD, 1);
  }
  for (int i = 0; IS("short") && i < 20; i++) { // the ranks describe the same bytes with different types
    static int numbers[1024];
    int n = i % 2 ? LENGTH(numbers) : 2;
    MPI_Datatype all;
    MPI_Type_contiguous(n, MPI_INT, &all), MPI_Type_commit(&all);
    numbers[n - 1] = rank == 0 ? i : -1;
    MPI_Bcast(numbers, last ? 1 : n, last ? all : MPI_INT, 0, WORLD);
    EXPECT(numbers[n - 1] == i);
    MPI_Type_free(&all), MPI_Barrier(WORLD);
  }
  if (IS("gpu")) { // the runtime comes late, on one rank
    void *(*allocate)(void) = dlsym(RTLD_DEFAULT, "allocate_device");
    EXPECT(!last || dlopen(argv[2], RTLD_NOW));
    int *buffer = last ? allocate() : words;
    words[0] = 5;
    MPI_Bcast(buffer, 1, MPI_INT, 0, WORLD);
    MPI_Allreduce(buffer, words + 1, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT(words[1] == 5 * size);
  }
  if (IS("spawn")) {
    MPI_Comm inter, merged;
    MPI_Comm_get_parent(&inter);
    if (inter == MPI_COMM_NULL) MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, WORLD, &inter, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(inter, 0, &merged);
    prove_busy(merged), sum_ranks(merged, 3);
    MPI_Comm_free(&merged), MPI_Comm_disconnect(&inter);
  }
  sum_ranks(WORLD, 3);
  MPI_Finalize();
}
