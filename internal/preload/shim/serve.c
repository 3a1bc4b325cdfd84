// Decides who runs a call, and hands it to the server as plain bytes.
#include "shim.h"

#include <stdlib.h>

// A team and its first plans cost about what it saves on BUSY short calls. A call counts once more for
// each WORK_BYTES, and for more where ranks wait for a core. The first call never makes a team.
enum { BUSY = 64, WORK_BYTES = 4096, OVERSUBSCRIBED_WORK = 4 };

// Waits call into the MPI, but a rank that never waits long must do so too.
enum { PROGRESS_EVERY = 64 };

bool proves_busy(struct communicator *comm, int64_t bytes) {
  bool first = comm->work == 0;
  comm->work += (job.oversubscribed ? OVERSUBSCRIBED_WORK : 1) + bytes / WORK_BYTES;
  return job.check || job.trace || (!first && comm->work >= BUSY);
}

static struct span span_of(const struct view *v, char *packed) {
  if (!v->used) return (struct span){NULL, 0, NULL, NULL};
  if (packed) return (struct span){packed, v->bytes, v->counts, NULL};
  return (struct span){v->start, v->reach, v->counts, v->typed ? NULL : v->offsets};
}

static struct span own_share(struct span wide, const struct communicator *comm, int64_t share) {
  int64_t offset = wide.displacements ? wide.displacements[comm->rank] : wide.counts ? 0 : comm->rank * share;
  for (int i = 0; wide.counts && !wide.displacements && i < comm->rank; i++) offset += wide.counts[i];
  return (struct span){(char *)wide.start + offset, wide.counts ? wide.counts[comm->rank] : share, NULL, NULL};
}

static bool overlap(const struct view *a, const struct view *b) {
  return a->start < b->start + b->reach && b->start < a->start + a->reach;
}

enum verdict serve(struct communicator *comm, struct buffers *b, struct request *r) {
  const struct view *in = &b->in, *out = &b->out;
  bool gpu = r->collective != BARRIER && gpu_loaded_since();
  bool stage_in = in->used && (gpu || !in->dense), stage_out = out->used && (gpu || !out->dense);
  // Such as an in-place reduce-scatter, whose result goes to the start of the buffer. A halo's blocks only interleave.
  if (in->used && out->used && !stage_in && !stage_out && r->collective != HALO && overlap(in, out))
    *(in->bytes < out->bytes ? &stage_in : &stage_out) = true;

  bool out_holds_input = b->in_place && !in->used;
  char *packed_in = stage_in ? pack(in) : NULL;
  char *packed_out = !stage_out ? NULL : out_holds_input ? pack(out) : allocate(out->bytes);
  r->in = span_of(in, packed_in);
  r->out = span_of(out, packed_out);
  if (r->collective == BROADCAST && in->used) r->out = r->in, r->in = span_of(out, NULL);
  if (out_holds_input) r->in = r->collective == GATHER || r->collective == ALLGATHER ? own_share(r->out, comm, r->bytes) : r->out;
  if (r->collective == SCATTER && b->in_place) { // the engine may write the root's share, which MPI only reads
    r->out.bytes = own_share(r->in, comm, r->bytes).bytes;
    r->out.start = packed_out = allocate(r->out.bytes);
  }

  enum verdict verdict;
  IN_GO(verdict = server.Serve(comm->team, r));
  if (stage_out && verdict < DECLINED) unpack(out, packed_out);
  b->staged = packed_in || packed_out;
  if (packed_in) free(packed_in);
  if (packed_out) free(packed_out);
  return verdict;
}

static int pass_on(const struct call *c, enum outcome why) {
  if (job.summary) tally(c, why);
  return forward(c);
}

static uint32_t spread(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> 40; }

// The engine counts the calls that it declines, so all ranks must keep the same ones from it. Memos, which
// go by addresses, differ between ranks. What is noted here does not.
static uint64_t key_of(const struct request *r) { return (uint64_t)r->bytes << 6 | r->collective << 2 | r->variable << 1 | 1; }

static uint64_t *slot_for(struct communicator *comm, const struct request *r) {
  return &comm->declined[spread(key_of(r)) % LENGTH(comm->declined)];
}

static bool is_declined(struct communicator *comm, const struct request *r) { return *slot_for(comm, r) == key_of(r); }

static int finish(const struct call *c, struct communicator *comm, const struct request *r, enum verdict verdict) {
  if (verdict == DECLINED_FOR_GOOD) *slot_for(comm, r) = key_of(r);
  if (verdict >= DECLINED) return pass_on(c, CHOSEN);
  if (job.summary) tally(c, verdict == SERVED ? BY_TUTTI : BY_BOTH);
  if (++comm->served % PROGRESS_EVERY == 0) tutti_mpi_progress();
  return MPI_SUCCESS;
}

// A derived type's handle may come back as another type, and lists may change, so such calls leave no memo.
static void note(struct memo *memo, const struct call *c, const struct buffers *b, const struct request *r, enum outcome outcome) {
  if (memo && !c->variable && !b->staged && (!b->in.used || b->in.known) && (!b->out.used || b->out.known))
    *memo = (struct memo){true, outcome, *c, *r};
}

static bool same_side(const struct side *a, const struct side *b) { return a->buffer == b->buffer && a->count == b->count && a->type == b->type; }

static bool repeats(const struct memo *memo, const struct call *c) {
  const struct call *old = &memo->call;
  return memo->valid && !c->variable && old->collective == c->collective && old->root == c->root && old->op == c->op &&
         same_side(&old->send, &c->send) && same_side(&old->receive, &c->receive);
}

static __attribute__((noinline)) int decide(const struct call *c, struct communicator *comm, struct memo *memo) {
  struct buffers buffers;
  struct request request;
  enum outcome why = inspect(c, comm, &buffers, &request);
  if (why == EMPTY || why == OTHER_OPERATOR) note(memo, c, &buffers, &request, why);
  if (why != BY_TUTTI) return pass_on(c, why);
  if (!comm->team && proves_busy(comm, request.bytes)) open_team(comm);
  if (!comm->team) return pass_on(c, comm->barred ? comm->barred : NOT_BUSY);

  double began = job.trace ? mpi.Wtime() : 0;
  enum verdict verdict = is_declined(comm, &request) ? DECLINED_FOR_GOOD
                         : job.check                 ? serve_checked(c, comm, &buffers, &request)
                                                     : serve(comm, &buffers, &request);
  note(memo, c, &buffers, &request, verdict == DECLINED_FOR_GOOD ? CHOSEN : BY_TUTTI);
  int error = finish(c, comm, &request, verdict);
  if (job.trace && verdict != SERVED) IN_GO(server.Record(comm->team, &request, verdict, mpi.Wtime() - began));
  return error;
}

// take runs a call of the program's, one way or the other.
int take(const struct call *c) {
  ENTER();
  if (!job.serving) return pass_on(c, NOT_SERVING);
  struct communicator *comm = find_communicator(c->comm);
  if (!comm || comm->barred) return pass_on(c, comm ? comm->barred : ILLEGAL);
  if (!comm->memos) return decide(c, comm, NULL);
  struct memo *memo = &comm->memos[spread((uintptr_t)c->receive.buffer + ((uint64_t)c->receive.count << 12) + ((uint64_t)c->root << 4) + c->collective) % MEMOS];
  if (!repeats(memo, c)) return decide(c, comm, memo);
  if (memo->outcome != BY_TUTTI && memo->outcome != CHOSEN) return pass_on(c, memo->outcome);
  if (is_declined(comm, &memo->request)) return pass_on(c, CHOSEN);
  if (memo->outcome == CHOSEN || (c->collective != BARRIER && gpu_loaded_since())) return decide(c, comm, memo);
  enum verdict verdict;
  IN_GO(verdict = server.Serve(comm->team, &memo->request));
  return finish(c, comm, &memo->request, verdict);
}
