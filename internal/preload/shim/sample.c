// Entering Go costs more than tutti saves on a few short messages, and a call with lists of counts has no size that
// all ranks know. So they vote now and then on each kind of such call, and leave it to the MPI while it is short on all.
#include "shim.h"

// The period is prime, lest it keep step with a program's loop. While a kind is left to the MPI, only a period's
// last calls are inspected. A block counts as BLOCK_BYTES more than it has, so a large communicator is always served.
enum { PERIOD = 251, SAMPLED = 16, BLOCK_BYTES = 512, SHORT_BYTES = 12 << 10 };

static int64_t bytes_of(const struct view *v) { return v->used ? v->bytes + (int64_t)v->blocks * BLOCK_BYTES : 0; }

// stays_short is collective. It takes the legal calls that are not skipped.
bool stays_short(struct communicator *comm, const struct call *c, const struct buffers *b) {
  if (!is_sampled(c) || job.check || job.trace || job.policy.oversubscribed) return false;
  struct sample *s = &comm->samples[c->collective];
  s->bytes += bytes_of(&b->in) + bytes_of(&b->out);
  if (++s->calls < (s->is_short ? SAMPLED : PERIOD)) return s->is_short;
  int own = s->bytes / s->calls < SHORT_BYTES, all;
  int error = mpi.Allreduce(&own, &all, 1, mpi.integer, op_of((struct reduction){.operation = MIN}), comm->handle);
  if (error != MPI_SUCCESS) fatal("rank %d: tutti's own MPI_Allreduce failed (error %d)", job.rank, error);
  *s = (struct sample){.is_short = all, .skips = all ? PERIOD - SAMPLED : 0};
  return all;
}
