// What earlier calls on a communicator have settled. Each entry point has this inline, with its own
// constants, so that a call that is passed on never leaves the registers.
#ifndef TUTTI_MEMO_H
#define TUTTI_MEMO_H

#include "shim.h"

// A team and its first plans cost about what 100 short calls do, or 10 where ranks wait for a core. One is made
// when ten times that has gone by. A call counts once more for each WORK_BYTES. The first never makes a team.
enum { BUSY = 1024, WORK_BYTES = 1024, OVERSUBSCRIBED_WORK = 10 };

INLINE int64_t work_of(int64_t bytes) { return (job.policy.oversubscribed ? OVERSUBSCRIBED_WORK : 1) + (uint64_t)bytes / WORK_BYTES; }

// The engine counts the calls that it declines, so all ranks must keep the same ones from it. Memos, which
// go by addresses, differ between ranks. What is noted under these keys does not.
INLINE uint64_t key_of(int collective, bool variable, int64_t bytes) { return (uint64_t)bytes << 6 | collective << 2 | variable << 1 | 1; }

INLINE uint64_t *slot_for(struct communicator *comm, uint64_t key) { return &comm->declined[spread(key) % LENGTH(comm->declined)]; }

INLINE bool is_declined(struct communicator *comm, uint64_t key) { return *slot_for(comm, key) == key; }

// A memo is what came of a call whose arguments alone decide that, so that a repeat need not be inspected.
struct memo {
  bool valid;
  enum outcome outcome;
  struct call call;
  struct request request;
};

enum { MEMOS = 32, MEMOS_AFTER = 4 };

INLINE struct memo *memo_for(const struct communicator *comm, const struct call *c) {
  uint64_t buffers = (uintptr_t)c->receive.buffer + 3 * (uintptr_t)c->send.buffer;
  return &comm->memos[spread(buffers + ((uint64_t)c->receive.count << 12) + ((uint64_t)c->root << 4) + c->collective) % MEMOS];
}

INLINE bool same_side(const struct side *a, const struct side *b) { return a->buffer == b->buffer && a->count == b->count && a->type == b->type; }

INLINE bool repeats(const struct memo *memo, const struct call *c) {
  const struct call *old = &memo->call;
  if (!memo->valid || old->collective != c->collective) return false;
  return c->collective == BARRIER ||
         (old->root == c->root && old->op == c->op && same_side(&old->send, &c->send) && same_side(&old->receive, &c->receive));
}

#define UNSETTLED OUTCOMES

// A trace times in take whatever the MPI has a part in.
INLINE enum outcome chosen_unless_traced(void) { return job.trace ? UNSETTLED : CHOSEN; }

// recall says why a call goes to the MPI, or BY_TUTTI if the server is to have the memo's request.
// It counts a call as work only if it settles it.
INLINE enum outcome recall(struct communicator *comm, const struct call *c, struct memo **found) {
  if (comm->barred) return comm->barred;
  if (!comm->memos) return UNSETTLED;
  if (c->variable) {
    bool sizeless = c->collective == GATHER || c->collective == SCATTER || c->collective == EXCHANGE;
    return sizeless && is_declined(comm, key_of(c->collective, true, 0)) ? chosen_unless_traced() : UNSETTLED;
  }
  struct memo *memo = *found = memo_for(comm, c);
  if (!repeats(memo, c)) return UNSETTLED;
  int64_t bytes = c->collective == BARRIER ? 0 : memo->request.bytes;
  switch (memo->outcome) {
  case NOT_BUSY:
    if (comm->work + work_of(bytes) >= BUSY) return UNSETTLED;
    comm->work += work_of(bytes);
    return NOT_BUSY;
  case BY_TUTTI:
    if (is_declined(comm, key_of(c->collective, false, bytes))) return chosen_unless_traced();
    return c->collective != BARRIER && gpu_loaded_since() ? UNSETTLED : BY_TUTTI;
  case CHOSEN: return is_declined(comm, key_of(c->collective, false, bytes)) ? chosen_unless_traced() : UNSETTLED;
  default: return memo->outcome;
  }
}

#endif
