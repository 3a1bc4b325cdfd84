// The predefined types and operators, and which derived types are plain bytes.
#include "shim.h"

// Which operators apply to which types: MPI 4.1, section 6.9.2.
enum {
  ARITHMETIC = 1 << SUM | 1 << PROD,
  ORDERED = 1 << MIN | 1 << MAX,
  BITWISE = 1 << BAND | 1 << BOR | 1 << BXOR,
  LOGICAL = 1 << LAND | 1 << LOR | 1 << LXOR,
  LOCATING = 1 << MINLOC | 1 << MAXLOC,
  REAL = ARITHMETIC | ORDERED,
  INTEGER = REAL | BITWISE,
  C_INTEGER = INTEGER | LOGICAL,
};

static MPI_Op ops[OPERATIONS];
static struct predefined types[MAX_TYPES];
static int type_count;
static const struct predefined *hashed[256]; // with linear probing

static uint8_t hash(MPI_Datatype handle) { return (uint64_t)(uintptr_t)handle * 0x9e3779b97f4a7c15 >> 56; }

const struct predefined *find_predefined(MPI_Datatype handle) {
  uint8_t slot = hash(handle);
  while (hashed[slot] && hashed[slot]->handle != handle) slot++;
  return hashed[slot];
}

// add skips a type that this MPI lacks. Reals is how many floating-point numbers would fill an element.
static void add(MPI_Datatype handle, enum encoding encoding, int operations, int reals) {
  MPI_Count size = 0, lower, extent;
  int place = type_count++;
  if (!handle || find_predefined(handle) || mpi.Send(&size, 1, handle, MPI_PROC_NULL, 0, mpi.self) != MPI_SUCCESS) return;
  mpi.Type_size_x(handle, &size);
  mpi.Type_get_extent_x(handle, &lower, &extent);
  if (size <= 0 || extent > 32 || (extent & (extent - 1))) return;
  int real_bytes = reals ? extent / reals : 0;
  if (encoding != OPAQUE && (reals ? real_bytes : size) > 8) return; // Fortran's were promoted
  types[place] = (struct predefined){handle, place, encoding, size, extent, real_bytes, operations};
  uint8_t slot = hash(handle);
  while (hashed[slot]) slot++;
  hashed[slot] = &types[place];
}

#define ADD(encoding, operations, reals, ...)                                                      \
  do {                                                                                             \
    MPI_Datatype handles[] = {__VA_ARGS__};                                                        \
    for (size_t i = 0; i < LENGTH(handles); i++) add(handles[i], encoding, operations, reals);     \
  } while (0)

void start_datatypes(void) {
  MPI_Op handles[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_BAND,   MPI_BOR,
                      MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MINLOC, MPI_MAXLOC};
  for (int i = 0; i < OPERATIONS; i++) ops[i] = handles[i];

  ADD(SIGNED, C_INTEGER, 0, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR,
      MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T);
  ADD(UNSIGNED, C_INTEGER, 0, MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UNSIGNED_SHORT,
      MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T);
  ADD(SIGNED, INTEGER, 0, MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT);
  ADD(UNSIGNED, BITWISE, 0, MPI_BYTE);
  ADD(OPAQUE, 0, 0, MPI_CHAR, MPI_WCHAR, MPI_CHARACTER, MPI_PACKED);
  ADD(FLOATING, REAL, 1, MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION);
  ADD(COMPLEX, ARITHMETIC, 2, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
      MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX);
  ADD(OPAQUE, REAL, 1, MPI_LONG_DOUBLE);
  ADD(OPAQUE, ARITHMETIC, 2, MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX);
  ADD(UNSIGNED, LOGICAL, 0, MPI_C_BOOL, MPI_CXX_BOOL);
  ADD(OPAQUE, LOGICAL, 0, MPI_LOGICAL); // Fortran compilers differ in what is true
  ADD(OPAQUE, LOCATING, 0, MPI_2INT, MPI_LONG_INT, MPI_SHORT_INT, MPI_2INTEGER);
  ADD(OPAQUE, LOCATING, 2, MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT, MPI_2REAL, MPI_2DOUBLE_PRECISION);
#if defined(MPI_INTEGER8) && defined(MPI_COMPLEX16) // Open MPI has them only with a Fortran compiler
  ADD(SIGNED, INTEGER, 0, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8);
  ADD(FLOATING, REAL, 1, MPI_REAL4, MPI_REAL8);
  ADD(COMPLEX, ARITHMETIC, 2, MPI_COMPLEX8, MPI_COMPLEX16);
#endif
}

// All ranks of a reduction pass the same type and operator.
bool find_reduction(MPI_Datatype handle, MPI_Op op, struct reduction *found) {
  const struct predefined *type = find_predefined(handle);
  for (int i = 0; type && i < OPERATIONS; i++)
    if (ops[i] == op) {
      *found = (struct reduction){i, type->place, type->encoding, type->extent};
      return type->operations >> i & 1;
    }
  return false;
}

MPI_Datatype type_of(struct reduction r) { return types[r.type].handle; }
MPI_Op op_of(struct reduction r) { return ops[r.operation]; }

static int combiner_of(MPI_Datatype type) {
  int integers, addresses, parts, combiner;
#if MPI_VERSION >= 4
  if (mpi.Type_get_envelope_c) { // the ordinary form refuses a type that was made with large counts
    MPI_Count other, large_counts;
    mpi.Type_get_envelope_c(type, &other, &other, &large_counts, &other, &combiner);
    return large_counts > 0 ? MPI_UNDEFINED : combiner;
  }
#endif
  mpi.Type_get_envelope(type, &integers, &addresses, &parts, &combiner);
  return combiner;
}

// Equal size and extent are not enough, since a type may list its bytes in another order.
bool is_dense(MPI_Datatype type) {
  const struct predefined *known = find_predefined(type);
  if (known) return known->size == known->extent;
  int combiner = combiner_of(type), count;
  if (combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP) return false;
  MPI_Aint none;
  MPI_Datatype part;
  mpi.Type_get_contents(type, combiner == MPI_COMBINER_CONTIGUOUS, 0, 1, &count, &none, &part);
  bool dense = is_dense(part);
  combiner = combiner_of(part);
  if (combiner != MPI_COMBINER_NAMED && combiner != MPI_COMBINER_F90_REAL && combiner != MPI_COMBINER_F90_COMPLEX &&
      combiner != MPI_COMBINER_F90_INTEGER)
    mpi.Type_free(&part);
  return dense;
}
