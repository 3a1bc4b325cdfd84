// Works out what a call reads and writes on this rank, looking only at the arguments that count there.
#include "shim.h"

#include <limits.h>
#include <string.h>

// accepts asks the MPI about a doubtful argument, by making the call on one rank. MPIs differ in what they
// let pass, and if this rank alone passed on a call that the MPI then ran, the job would hang.
static bool accepts(const struct call *c, MPI_Datatype type, int count, bool aliased) {
  int data[2][2] = {{0}}, zero = 0;
  struct call trial = {c->collective, c->variable, false, true, 0, mpi.self, op_of((struct reduction){.operation = SUM}),
                       {data[0], type, count, &count, &zero}, {data[!aliased], type, count, &count, &zero}};
  return forward(&trial) == MPI_SUCCESS;
}

// describe fills in what the type decides, and reports whether the type and buffer are legal.
static bool describe(struct view *v, const struct call *c, const struct side *side, bool empty) {
  *v = (struct view){.used = true, .typed = reduces(c->collective), .start = side->buffer, .type = side->type, .blocks = 1};
  if (side->buffer == MPI_IN_PLACE) return false;
  const struct predefined *known = find_predefined(side->type);
  if ((v->known = known)) {
    v->extent = known->extent;
    v->packed = v->typed ? known->extent : known->size;
    v->dense = known->size == known->extent;
    return empty || side->buffer;
  }
  if (mpi.Send(side->buffer, !empty, side->type, MPI_PROC_NULL, 0, mpi.self) != MPI_SUCCESS)
    return empty && accepts(c, side->type, 0, false);
  if (!empty) {
    MPI_Count size, lower, extent;
    mpi.Type_size_x(side->type, &size);
    mpi.Type_get_extent_x(side->type, &lower, &extent);
    v->extent = extent;
    v->packed = size;
    v->dense = size == extent && is_dense(side->type);
  }
  return true;
}

static bool view_block(struct view *v, const struct call *c, const struct side *side, int64_t count) {
  if (count < 0 || !describe(v, c, side, count == 0)) return false;
  v->bytes = v->reach = count * v->packed;
  return true;
}

bool view_blocks(struct view *v, const struct call *c, const struct side *side, int ranks, int64_t *lists) {
  bool end_to_end = c->collective == REDUCE_SCATTER;
  if (!side->counts || (!side->displacements && !end_to_end)) return false;
  int64_t total = 0, lowest = INT64_MAX;
  for (int i = 0; i < ranks; i++) {
    if (count_at(c, side, i) < 0) return false;
    total += count_at(c, side, i);
  }
  if (!describe(v, c, side, total == 0)) return false;
  v->blocks = ranks;
  v->counts = lists;
  v->offsets = lists + ranks;
  for (int i = 0; i < ranks; i++) {
    v->counts[i] = count_at(c, side, i) * v->packed;
    v->offsets[i] = end_to_end ? v->bytes : displacement_at(c, side, i) * v->extent;
    v->bytes += v->counts[i];
    if (v->counts[i] > 0 && v->offsets[i] < lowest) lowest = v->offsets[i];
  }
  for (int i = 0; i < ranks; i++) {
    v->offsets[i] = v->counts[i] > 0 ? v->offsets[i] - lowest : 0;
    if (v->offsets[i] + v->counts[i] > v->reach) v->reach = v->offsets[i] + v->counts[i];
  }
  if (v->bytes > 0) v->start += lowest;
  return true;
}

// A wide side has a block for each rank.
static bool view_side(struct view *v, const struct call *c, const struct side *side, const struct communicator *comm,
                      bool wide, int64_t *lists) {
  if (wide && c->variable) return view_blocks(v, c, side, comm->size, lists);
  if (c->variable && c->collective == REDUCE_SCATTER) return view_block(v, c, side, count_at(c, side, comm->rank));
  return view_block(v, c, side, wide ? side->count * comm->size : side->count);
}

// is_alias reports whether the program has passed, as two buffers, what it should have passed in place.
static bool is_alias(const struct call *c, const struct communicator *comm, const struct buffers *b) {
  const struct view *in = &b->in, *out = &b->out;
  if (!in->used || !out->used || b->in_place || in->type != out->type || !in->dense || !in->bytes || !out->bytes) return false;
  if (reduces(c->collective) || c->collective == EXCHANGE) return in->start == out->start && !(c->variable && !in->typed);
  const struct view *wide = c->collective == SCATTER ? in : out, *own = c->collective == SCATTER ? out : in;
  return own->start == wide->start + (wide->offsets ? wide->offsets[comm->rank] : comm->rank * own->bytes);
}

enum outcome inspect(const struct call *c, struct communicator *comm, struct buffers *b, struct request *r) {
  int kind = c->collective;
  b->in.used = b->out.used = b->in_place = b->staged = false;
  r->collective = kind;
  r->root = c->root;
  r->variable = c->variable;
  r->bytes = 0;
  if (kind == BARRIER) return BY_TUTTI;
  if (kind >= NEIGHBOR_ALLGATHER) return inspect_neighbors(c, comm, b, r);
  if (reduces(kind) && !find_reduction(c->receive.type, c->op, &r->reduction)) return OTHER_OPERATOR;
  if (c->root < 0 || c->root >= comm->size) return ILLEGAL;

  bool root = comm->rank == c->root;
  bool wide_in = kind == SCATTER || kind == EXCHANGE || kind == REDUCE_SCATTER;
  bool wide_out = kind == GATHER || kind == ALLGATHER || kind == EXCHANGE;
  bool reads = kind == BROADCAST || kind == SCATTER ? root : true;
  bool writes = kind == BROADCAST ? !root : kind == REDUCE || kind == GATHER ? root : kind != EXSCAN || comm->rank > 0;
  const struct side *source = kind == BROADCAST ? &c->receive : &c->send;
  if (kind == SCATTER) {
    b->in_place = root && c->receive.buffer == MPI_IN_PLACE;
    writes = !b->in_place;
  } else if (c->send.buffer == MPI_IN_PLACE && (writes || kind == EXSCAN)) {
    b->in_place = true;
    source = &c->receive;
    reads = kind == REDUCE_SCATTER || !writes; // else the input is part of the output
  }
  if (reads && !view_side(&b->in, c, source, comm, wide_in, comm->lists)) return ILLEGAL;
  if (writes && !view_side(&b->out, c, &c->receive, comm, wide_out, comm->lists + 2 * comm->size)) return ILLEGAL;
  if (is_alias(c, comm, b) && !accepts(c, mpi.integer, c->receive.count == 1 ? 1 : 2, true)) return ILLEGAL;

  if (c->variable) { // only where all ranks know all counts has it a size
    if (kind == ALLGATHER || kind == REDUCE_SCATTER) r->bytes = (wide_in ? b->in.bytes : b->out.bytes) / comm->size;
    return BY_TUTTI;
  }
  int64_t sent = !reads ? 0 : wide_in ? source->count * b->in.packed : b->in.bytes;
  int64_t received = !writes ? 0 : wide_out ? c->receive.count * b->out.packed : b->out.bytes;
  if ((kind == ALLGATHER || kind == EXCHANGE) && reads && sent != received) return ILLEGAL;
  r->bytes = reads && (kind != SCATTER || !writes) ? sent : received;
  return r->bytes > 0 ? BY_TUTTI : EMPTY;
}

// packed_type describes more bytes than an int counts.
static MPI_Datatype packed_type(int64_t bytes) {
  const int piece = 1 << 20;
  MPI_Datatype parts[] = {0, mpi.packed}, whole;
  mpi.Type_contiguous(piece, mpi.packed, &parts[0]);
  mpi.Type_create_struct(2, (int[]){bytes / piece, bytes % piece}, (MPI_Aint[]){0, bytes - bytes % piece}, parts, &whole);
  mpi.Type_free(&parts[0]);
  mpi.Type_commit(&whole);
  return whole;
}

// convert has the MPI copy elements. A message to oneself, unlike MPI_Pack, can keep padding and be of any length.
static void convert(const struct view *v, char *elements, int count, char *packed, bool packing) {
  static atomic_uint messages; // of several threads at once
  int tag = messages++ % 32768;
  int64_t bytes = count * v->packed;
  bool huge = !v->typed && bytes > INT_MAX;
  MPI_Datatype type = v->typed ? v->type : huge ? packed_type(bytes) : mpi.packed;
  int length = v->typed ? count : huge ? 1 : bytes;
  int error = packing ? mpi.Sendrecv(elements, count, v->type, 0, tag, packed, length, type, 0, tag, mpi.self, MPI_STATUS_IGNORE)
                      : mpi.Sendrecv(packed, length, type, 0, tag, elements, count, v->type, 0, tag, mpi.self, MPI_STATUS_IGNORE);
  if (error != MPI_SUCCESS) fatal("rank %d: the MPI could not copy a buffer (error %d)", job.rank, error);
  if (huge) mpi.Type_free(&type);
}

static void copy(const struct view *v, char *packed, bool packing) {
  bool direct = v->dense && !gpu_loaded_since();
  for (int i = 0; i < v->blocks; i++) {
    char *block = v->start + (v->offsets ? v->offsets[i] : 0);
    int64_t bytes = v->counts ? v->counts[i] : v->bytes;
    if (bytes == 0) continue;
    if (direct) memcpy(packing ? packed : block, packing ? block : packed, bytes);
    for (int64_t count = direct ? 0 : bytes / v->packed, done = 0; done < count; done += INT_MAX)
      convert(v, block + done * v->extent, count - done < INT_MAX ? count - done : INT_MAX, packed + done * v->packed, packing);
    packed += bytes;
  }
}

// pack gives the view's blocks end to end, in memory that the caller frees.
char *pack(const struct view *v) {
  char *packed = allocate(v->bytes);
  if (v->typed && !v->dense) memset(packed, 0, v->bytes);
  copy(v, packed, true);
  return packed;
}

void unpack(const struct view *v, const char *packed) { copy(v, (char *)packed, false); }
