// Decides who runs a call, and hands it to the server as plain bytes.
#include "memo.h"

#include <stdlib.h>

// Waits call into the MPI, but a rank that never waits long must do so too.
enum { PROGRESS_EVERY = 64 };

bool proves_busy(struct communicator *comm, const struct request *r) {
  bool first = comm->work == 0;
  comm->work += work_of(r->bytes);
  if (job.reproducible && reduces(r->collective)) {
    comm->work += BUSY; // which ends the memos of earlier calls
    return true;
  }
  return job.check || job.trace || (!first && comm->work >= BUSY);
}

static bool is_too_short(const struct communicator *comm, const struct request *r) {
  return comm->size == 2 && !r->variable && r->bytes < job.policy.least.pair[r->collective] && !job.check && !job.trace;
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
  tally(c, why);
  return forward(c);
}

// settle takes in the server's verdict, and reports whether the call is done.
static bool settle(const struct call *c, struct communicator *comm, const struct request *r, enum verdict verdict) {
  tally(c, verdict == SERVED ? BY_TUTTI : verdict == SERVED_WITHIN_HOSTS ? BY_BOTH : CHOSEN);
  if (verdict == DECLINED_FOR_GOOD) {
    uint64_t key = key_of(r->collective, r->variable, r->bytes);
    *slot_for(comm, key) = key;
  }
  if (verdict >= DECLINED) return false;
  if (++comm->served % PROGRESS_EVERY == 0) tutti_mpi_progress();
  return true;
}

bool serve_again(struct communicator *comm, struct memo *memo) {
  enum verdict verdict;
  IN_GO(verdict = server.Serve(comm->team, &memo->request));
  return settle(&memo->call, comm, &memo->request, verdict);
}

// A derived type's handle may come back as another type, and lists may change, so such calls leave no memo.
static void note(struct communicator *comm, const struct call *c, const struct buffers *b, const struct request *r, enum outcome outcome) {
  if (!comm->memos && ++comm->inspected >= MEMOS_AFTER && !job.check) comm->memos = calloc(MEMOS, sizeof *comm->memos);
  if (!comm->memos || c->variable || b->staged || (b->in.used && !b->in.known) || (b->out.used && !b->out.known)) return;
  struct memo *memo = memo_for(comm, c);
  memo->valid = true, memo->outcome = outcome, memo->call = *c, memo->request = *r;
}

// take runs a call that no memo settles, one way or the other.
int take(const struct call *c) {
  struct communicator *comm = find_communicator(c->comm);
  if (!comm || comm->barred) return pass_on(c, comm ? comm->barred : ILLEGAL);
  if (is_skipped(comm, c)) return count_skipped(comm, c, forward(c));
  struct buffers buffers;
  struct request request;
  enum outcome why = inspect(c, comm, &buffers, &request);
  if (why == BY_TUTTI && is_too_short(comm, &request)) why = TOO_SHORT;
  if (why == BY_TUTTI && !comm->team) {
    if (proves_busy(comm, &request)) open_team(comm);
    why = comm->team || comm->barred ? comm->barred : NOT_BUSY;
  }
  if (why != BY_TUTTI) {
    if (why != ILLEGAL) note(comm, c, &buffers, &request, why);
    return pass_on(c, why);
  }

  bool declined = is_declined(comm, key_of(c->collective, c->variable, request.bytes));
  if (!declined && stays_short(comm, c, &buffers)) return pass_on(c, SHORT_LATELY);

  double began = job.trace ? mpi.Wtime() : 0;
  enum verdict verdict = declined    ? DECLINED_FOR_GOOD
                         : job.check ? serve_checked(c, comm, &buffers, &request)
                                     : serve(comm, &buffers, &request);
  bool timed = job.trace && verdict != SERVED;
  note(comm, c, &buffers, &request, verdict == DECLINED_FOR_GOOD || timed || (job.trace && job.learns) ? CHOSEN : BY_TUTTI);
  int error = settle(c, comm, &request, verdict) ? MPI_SUCCESS : forward(c);
  if (timed) IN_GO(server.Record(comm->team, &request, verdict, mpi.Wtime() - began));
  return error;
}
