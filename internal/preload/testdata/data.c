// Every collective, against answers worked out here. All its calls are ones that tutti serves.
#include "test.h"

#include <complex.h>
#include <stdbool.h>
#include <sys/mman.h>

enum { UNTOUCHED = -7, MOST_RANKS = 8 };

// An array holds ints in one of several ways, which ranks may mix in a call that does not reduce.
enum form { PLAIN, STRIDED, ABSOLUTE, DUPLICATED, FORMS };

struct array {
  int *memory, length, stride;
  void *buffer;
  MPI_Datatype type;
};

static struct array make(enum form form, int length) {
  struct array a = {.length = length, .stride = form == STRIDED ? 2 : 1, .type = MPI_INT};
  a.buffer = a.memory = mmap(NULL, (2 * length + 1) * sizeof(int), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i <= length * a.stride; i++) a.memory[i] = UNTOUCHED;
  MPI_Aint address;
  MPI_Get_address(a.memory, &address);
  if (form == STRIDED) MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &a.type);
  if (form == ABSOLUTE) MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &a.type), a.buffer = MPI_BOTTOM;
  if (form == DUPLICATED) MPI_Type_contiguous(1, MPI_INT, &a.type);
  if (form != PLAIN) MPI_Type_commit(&a.type);
  return a;
}

static int value(int from, int to, int i) { return 1000 * from + 100 * to + i % 97; }

static void fill(struct array a, int at, int n, int from, int to) {
  for (int i = 0; i < n; i++) a.memory[(at + i) * a.stride] = value(from, to, i);
}

static void protect(struct array a) { mprotect(a.memory, (2 * a.length + 1) * sizeof(int), PROT_READ); }

// take checks a block and wipes it, so that finish can tell that nothing else was written.
static void take(struct array a, int at, int n, int from, int to) {
  for (int i = 0; i < n; i++) {
    EXPECT(a.memory[(at + i) * a.stride] == value(from, to, i));
    a.memory[(at + i) * a.stride] = UNTOUCHED;
  }
}

static void drop(struct array a) {
  if (a.type != MPI_INT) MPI_Type_free(&a.type);
  munmap(a.memory, (2 * a.length + 1) * sizeof(int));
}

static void finish(struct array a) {
  for (int i = 0; i <= a.length * a.stride; i++) EXPECT(a.memory[i] == UNTOUCHED);
  drop(a);
}

// Blocks are equal and in order, or else unequal, some empty, in descending order with gaps.
struct blocks {
  int counts[MOST_RANKS], at[MOST_RANKS], length;
};

static struct blocks lay_out(bool variable, int n, int with) {
  struct blocks b = {.length = 0};
  for (int k = 0; k < size; k++) {
    int i = variable ? size - 1 - k : k;
    b.counts[i] = variable ? (i + with) % 3 * n : n;
    b.at[i] = b.length + variable;
    b.length = b.at[i] + b.counts[i];
  }
  return b;
}

#define RUBBISH (void *)8, -3, MPI_DATATYPE_NULL
#define RUBBISH_LISTS (void *)8, NULL, NULL, MPI_DATATYPE_NULL
#define IN_PLACE MPI_IN_PLACE, -3, MPI_DATATYPE_NULL
#define ONE(a, n) a.buffer, n, a.type
#define EACH(a, b) a.buffer, b.counts, b.at, a.type

static void broadcast(enum form form, int n, int root) {
  struct array a = make(form, n);
  if (rank == root) fill(a, 0, n, root, 0);
  if (rank == root && !getenv("TUTTI_CHECK") && !getenv("TUTTI_HOST_PART")) protect(a); // MPICH itself writes there
#if MPI_VERSION >= 4
  if (rank % 2) MPI_Bcast_c(ONE(a, n), root, WORLD);
  else
#endif
    MPI_Bcast(ONE(a, n), root, WORLD);
  if (rank == root) drop(a);
  else take(a, 0, n, root, 0), finish(a);
}

// With no root, all ranks gather.
static void gather(enum form form, int n, int root, bool variable, bool in_place) {
  struct blocks b = lay_out(variable, n, 1);
  int own = b.counts[rank];
  bool receives = root < 0 || rank == root;
  struct array s = make((form + 1) % FORMS, own), r = make(form, b.length);
  fill(s, 0, own, rank, 0), protect(s);
  if (in_place && receives) fill(r, b.at[rank], own, rank, 0);
  if (root < 0 && variable) in_place ? MPI_Allgatherv(IN_PLACE, EACH(r, b), WORLD) : MPI_Allgatherv(ONE(s, own), EACH(r, b), WORLD);
  else if (root < 0) in_place ? MPI_Allgather(IN_PLACE, ONE(r, n), WORLD) : MPI_Allgather(ONE(s, n), ONE(r, n), WORLD);
  else if (!receives) variable ? MPI_Gatherv(ONE(s, own), RUBBISH_LISTS, root, WORLD) : MPI_Gather(ONE(s, n), RUBBISH, root, WORLD);
  else if (variable) in_place ? MPI_Gatherv(IN_PLACE, EACH(r, b), root, WORLD) : MPI_Gatherv(ONE(s, own), EACH(r, b), root, WORLD);
  else in_place ? MPI_Gather(IN_PLACE, ONE(r, n), root, WORLD) : MPI_Gather(ONE(s, n), ONE(r, n), root, WORLD);
  for (int i = 0; receives && i < size; i++) take(r, b.at[i], b.counts[i], i, 0);
  drop(s), finish(r);
}

static void scatter(enum form form, int n, int root, bool variable, bool in_place) {
  struct blocks b = lay_out(variable, n, 1);
  int own = b.counts[rank];
  struct array s = make(form, b.length), r = make((form + 1) % FORMS, own);
  for (int i = 0; i < size; i++) fill(s, b.at[i], b.counts[i], root, i);
  protect(s);
  if (rank != root) variable ? MPI_Scatterv(RUBBISH_LISTS, ONE(r, own), root, WORLD) : MPI_Scatter(RUBBISH, ONE(r, n), root, WORLD);
  else if (variable) in_place ? MPI_Scatterv(EACH(s, b), IN_PLACE, root, WORLD) : MPI_Scatterv(EACH(s, b), ONE(r, own), root, WORLD);
  else in_place ? MPI_Scatter(ONE(s, n), IN_PLACE, root, WORLD) : MPI_Scatter(ONE(s, n), ONE(r, n), root, WORLD);
  if (rank != root || !in_place) take(r, 0, own, root, rank);
  drop(s), finish(r);
}

static void exchange(enum form form, int n, bool variable, bool in_place) {
  struct blocks b = lay_out(variable, n, rank);
  struct array s = make((form + 1) % FORMS, b.length), r = make(form, b.length);
  for (int i = 0; i < size; i++) fill(in_place ? r : s, b.at[i], b.counts[i], rank, i);
  protect(s);
  if (variable && in_place) MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, EACH(r, b), WORLD);
  else if (variable) MPI_Alltoallv(EACH(s, b), EACH(r, b), WORLD);
  else in_place ? MPI_Alltoall(IN_PLACE, ONE(r, n), WORLD) : MPI_Alltoall(ONE(s, n), ONE(r, n), WORLD);
  for (int i = 0; i < size; i++) take(r, b.at[i], b.counts[i], i, rank);
  drop(s), finish(r);
}

// One buffer for both sides, negative displacements, the same block for all, and a type out of order.
static void odd_layouts(void) {
  int both[2 * MOST_RANKS], ones[MOST_RANKS], again[MOST_RANKS], even[MOST_RANKS], odd[MOST_RANKS], zeros[MOST_RANKS] = {0};
  for (int i = 0; i < size; i++) ones[i] = again[i] = 1, even[i] = 2 * i - size, odd[i] = even[i] + 1, both[2 * i] = value(rank, i, 0);
  MPI_Alltoallv(both + size, ones, even, MPI_INT, both + size, again, odd, MPI_INT, WORLD);
  for (int i = 0; i < size; i++) EXPECT(both[2 * i] == value(rank, i, 0) && both[2 * i + 1] == value(i, rank, 0));
  MPI_Alltoallv(&rank, ones, zeros, MPI_INT, both + size, ones, odd, MPI_INT, WORLD);
  for (int i = 0; i < size; i++) EXPECT(both[2 * i + 1] == i);
  MPI_Alltoallv(NULL, zeros, zeros, MPI_INT, NULL, (int[MOST_RANKS]){0}, zeros, MPI_INT, WORLD);

  MPI_Datatype swapped;
  MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, MPI_INT, &swapped);
  MPI_Type_commit(&swapped);
  int pair[2] = {1, 2};
  rank == 0 ? MPI_Bcast(pair, 1, swapped, 0, WORLD) : MPI_Bcast(pair, 2, MPI_INT, 0, WORLD);
  EXPECT(pair[0] == (rank == 0 ? 1 : 2));
  MPI_Type_free(&swapped);
}

static void take_sums(struct array a, int n, int ranks, int first) {
  for (int i = 0; i < n; i++) {
    EXPECT(a.memory[i] == 1000 * ranks * (ranks - 1) / 2 + ranks * ((first + i) % 97));
    a.memory[i] = UNTOUCHED;
  }
}

static void reductions(int n, int root, bool in_place) {
  for (int which = 0; which < 6; which++) {
    struct blocks b = lay_out(which == 5, n, 1);
    int length = which < 4 ? n : 0, first = 0;
    for (int i = 0; which >= 4 && i < size; i++) length += b.counts[i], first += i < rank ? b.counts[i] : 0;
    bool here = in_place && (which != 0 || rank == root);
    struct array s = make(PLAIN, length), r = make(PLAIN, length);
    fill(here ? r : s, 0, length, rank, 0), protect(s);
    void *from = here ? MPI_IN_PLACE : s.buffer;
    if (which == 0) MPI_Reduce(from, rank == root ? r.buffer : NULL, n, MPI_INT, MPI_SUM, root, WORLD);
    if (which == 1) MPI_Allreduce(from, r.buffer, n, MPI_INT, MPI_SUM, WORLD);
    if (which == 2) MPI_Scan(from, r.buffer, n, MPI_INT, MPI_SUM, WORLD);
    if (which == 3) MPI_Exscan(from, r.buffer, n, MPI_INT, MPI_SUM, WORLD);
    if (which == 4) MPI_Reduce_scatter_block(from, r.buffer, n, MPI_INT, MPI_SUM, WORLD);
    if (which == 5) MPI_Reduce_scatter(from, r.buffer, b.counts, MPI_INT, MPI_SUM, WORLD);
    int ranks = which == 0 && rank != root ? 0 : which == 2 ? rank + 1 : which == 3 ? rank : size;
    if (ranks > 0) take_sums(r, which < 4 ? n : b.counts[rank], ranks, first);
    drop(s);
    here && which >= 3 ? drop(r) : finish(r);
  }
}

#define COMBINE_MANY(n, T, type, op, operand, combined)                \
  do {                                                                 \
    T own[n], all[n];                                                  \
    memset(own, 0, sizeof own);                                        \
    for (int i = 0, r = rank; i < n; i++) own[i] = (T)(operand);       \
    MPI_Allreduce(own, all, n, type, op, WORLD);                       \
    for (int i = 0; i < n; i++) {                                      \
      int r = 0;                                                       \
      T a = operand;                                                   \
      for (r = 1; r < size; r++) { T b = operand; a = combined; }      \
      EXPECT(all[i] == a);                                             \
    }                                                                  \
  } while (0)

#define COMBINE(...) COMBINE_MANY(5, __VA_ARGS__)
#define ARITHMETIC(T, type, operand) COMBINE(T, type, MPI_SUM, operand, a + b); COMBINE(T, type, MPI_PROD, operand, a * b)
#define ORDERED(T, type, operand) \
  ARITHMETIC(T, type, operand); COMBINE(T, type, MPI_MIN, operand, a < b ? a : b); COMBINE(T, type, MPI_MAX, operand, a > b ? a : b)
// Enough elements for a vector loop and its tail, with true values that share no bit.
#define LOGICAL(T, type) COMBINE_MANY(131, T, type, MPI_LAND, (r + i) % 19 ? 1 << r % 7 : 0, a && b); \
  COMBINE_MANY(131, T, type, MPI_LOR, r & i, a || b); COMBINE_MANY(131, T, type, MPI_LXOR, -((r + i) % 3), !a != !b)
#define INTEGER(T, type, least) ORDERED(T, type, (r + i) % 3 + least); LOGICAL(T, type); COMBINE(T, type, MPI_BAND, r + i, a & b); \
  COMBINE(T, type, MPI_BOR, r + i, a | b); COMBINE(T, type, MPI_BXOR, r + i, a ^ b)

// A pair's padding may hold the program's own data.
#define PAIRS(T, type)                                                                     \
  do {                                                                                     \
    struct { T value; int index; } own[3], all[3], want[3];                                \
    memset(own, 1, sizeof own), memset(all, 2, sizeof all), memset(want, 2, sizeof want);  \
    for (int i = 0; i < 3; i++) own[i].value = i == 2 ? 5 : i ? rank : -rank, own[i].index = 100 - rank; \
    MPI_Allreduce(own, all, 3, type, MPI_MAXLOC, WORLD);                                   \
    EXPECT(all[0].value == 0 && all[0].index == 100 && all[1].value == size - 1);          \
    EXPECT(all[1].index == 101 - size && all[2].index == 101 - size);                      \
    for (int i = 0; i < 3; i++) memcpy(&want[i].value, &all[i].value, sizeof(T)), want[i].index = all[i].index; \
    EXPECT(memcmp(all, want, sizeof all) == 0);                                            \
    MPI_Bcast(own, 3, type, 0, WORLD);                                                     \
    EXPECT(own[2].value == 5 && own[2].index == 100);                                      \
  } while (0)

static void types(void) {
  INTEGER(signed char, MPI_SIGNED_CHAR, -1);
  INTEGER(unsigned short, MPI_UNSIGNED_SHORT, 0);
  INTEGER(int, MPI_INT, -1);
  INTEGER(uint64_t, MPI_UINT64_T, 0);
  ORDERED(float, MPI_FLOAT, r - i / 2.0f);
  ORDERED(double, MPI_DOUBLE, r - i / 2.0);
  ORDERED(long double, MPI_LONG_DOUBLE, r - i / 2.0L);
  COMBINE(long double, MPI_LONG_DOUBLE, MPI_SUM, r ? i * 0x1p-60L : 1, a + b);
  ARITHMETIC(float complex, MPI_C_FLOAT_COMPLEX, r + i * I);
  ARITHMETIC(double complex, MPI_C_DOUBLE_COMPLEX, r + i * I);
  ARITHMETIC(long double complex, MPI_C_LONG_DOUBLE_COMPLEX, r + i * I);
  LOGICAL(bool, MPI_C_BOOL);
  PAIRS(short, MPI_SHORT_INT);
  PAIRS(int, MPI_2INT);
  PAIRS(long, MPI_LONG_INT);
  PAIRS(float, MPI_FLOAT_INT);
  PAIRS(double, MPI_DOUBLE_INT);
  PAIRS(long double, MPI_LONG_DOUBLE_INT);

  // Sums that cancel differ with their order, which TUTTI_CHECK must allow.
  static double terms[3000];
  for (int i = 0; i < LENGTH(terms); i++) terms[i] = (double[]){1e16, 1.1, -1e16}[(i + rank) % 3] * (1 + i);
  MPI_Allreduce(MPI_IN_PLACE, terms, LENGTH(terms), MPI_DOUBLE, MPI_SUM, WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  find_place();
  int turn = 0;
  for (int argument = 1; argument < argc; argument++)
    for (int variant = 0; variant < 4; variant++, turn++) {
      int n = atoi(argv[argument]), root = turn % size;
      bool variable = variant & 1, in_place = variant & 2;
      for (int mixed = 0; mixed < 2; mixed++) {
        enum form form = mixed ? (rank + turn + argument) % FORMS : PLAIN;
        broadcast(form, n, root);
        gather(form, n, root, variable, in_place);
        gather(form, n, -1, variable, in_place);
        scatter(form, n, root, variable, in_place);
        exchange(form, n, variable, in_place);
      }
      reductions(n, root, in_place);
      MPI_Barrier(WORLD);
    }
  odd_layouts();
  types();
  MPI_Finalize();
}
