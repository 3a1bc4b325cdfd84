/* MPI's side of the benchmarks; worker.go is the same in Go. The files in cases/ are appended to this one.
 * Usage: calls RANKS "NAME BYTES"...
 * MPI's errors are fatal by default. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE = 64, PAGE = 4096, MOST_CASES = 64, MOST_BUFFERS = 4096 };
static const double LEAST_TIME = 0.004;

static int rank, ranks;

static struct kind {
    const char *name;
    void (*prepare)(int bytes);
    void (*turn)(int number);
} kinds[MOST_CASES], *last_kind = kinds;

#define REGISTER(name, prepare, turn) \
    __attribute__((constructor)) static void register_##prepare##_##turn(void) { *last_kind++ = (struct kind){name, prepare, turn}; }

static void *buffers[MOST_BUFFERS], **last_buffer = buffers;

/* allocate gives zeroed memory that lasts until the case ends. */
static void *allocate(size_t bytes) { return *last_buffer++ = memset(aligned_alloc(PAGE, (bytes / PAGE + 1) * PAGE), 0, bytes); }

static void produce(void *src, size_t bytes, int number) {
    for (size_t i = 0; i < bytes; i += LINE) ((unsigned char *)src)[i] = number;
}

static volatile long sink;

static void consume(const void *dst, size_t bytes) {
    long sum = 0;
    for (size_t i = 0; i < bytes; i += LINE) sum += ((const unsigned char *)dst)[i];
    sink = sum;
}

static double measure(const struct kind *k, int bytes) {
    k->prepare(bytes);
    for (int count = 2, number = 0, long_enough = 0;;) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        for (int end = number + count; number < end; number++) k->turn(number);
        double elapsed = MPI_Wtime() - start;
        MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        if (elapsed < LEAST_TIME) count *= 2, long_enough = 0;
        else if (++long_enough == 2) return elapsed / count;
    }
}

int main(int argc, char **argv) {
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks != atoi(argv[1])) {
        fprintf(stderr, "the job has %d ranks, not %s; does the launcher belong to this MPI?\n", ranks, argv[1]);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int i = 2, bytes; i < argc && sscanf(argv[i], "%31s %d", name, &bytes) == 2; i++)
        for (struct kind *k = kinds; k < last_kind; k++) {
            if (strcmp(k->name, name) != 0) continue;
            double seconds = measure(k, bytes);
            if (rank == 0) printf("seconds: %s %g\n", argv[i], seconds);
            while (last_buffer > buffers) free(*--last_buffer);
        }
    MPI_Finalize();
    return 0;
}
