// Entering Go costs more than tutti saves on a few short messages, and a call with lists of counts has no size that
// all ranks know. So they vote now and then on each kind of such call, and leave it to the MPI while it is short on all.
#include "shim.h"

// The period is prime, lest it keep step with a program's loop. While a kind is left to the MPI, only a period's
// last calls are inspected. A rank with more than MOST_BLOCKS enters Go once for many messages, and votes against.
enum { PERIOD = 251, SAMPLED = 16, MOST_BLOCKS = 24 };

static void add(struct sample *s, const struct view *v) {
  if (v->used) s->bytes += v->bytes, s->blocks += v->blocks;
}

// stays_short is collective. It takes the legal calls that are not skipped.
bool stays_short(struct communicator *comm, const struct call *c, const struct buffers *b) {
  int64_t least = job.policy.least.block[c->collective];
  if (!is_sampled(c) || least == 0 || job.check || job.trace) return false;
  if (reduces(c->collective) && comm->size > 2) return false; // its last bits would come and go
  struct sample *s = &comm->samples[c->collective];
  add(s, &b->in), add(s, &b->out);
  if (++s->calls < (s->is_short ? SAMPLED : PERIOD)) return s->is_short;
  int own = s->bytes <= (least - 1) * s->blocks && s->blocks <= (int64_t)MOST_BLOCKS * s->calls, all;
  int error = mpi.Allreduce(&own, &all, 1, mpi.integer, op_of((struct reduction){.operation = MIN}), comm->handle);
  if (error != MPI_SUCCESS) fatal("rank %d: tutti's own MPI_Allreduce failed (error %d)", job.rank, error);
  *s = (struct sample){.is_short = all, .skips = all ? PERIOD - SAMPLED : 0};
  return all;
}
