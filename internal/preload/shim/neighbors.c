// MPI_Neighbor_allgather and MPI_Neighbor_alltoall, with their variable-count forms, as the engine's halo exchange.
// Only the two ends of an edge need agree on its bytes, so all four go to the server with a count for each edge.
#include "shim.h"

#include <stdlib.h>

// An edge that is not open. Its slot is its place among the blocks of the program's buffer.
struct edge {
  int peer, slot;
  int senders_slot; // of an edge that arrives
};

struct neighbors {
  struct graph graph;
  struct edge *outgoing, *incoming[2]; // the latter by variable, each in the order of graph.sources
  MPI_Count *counts;                   // a side's, by edge
  MPI_Aint *displacements;
  int64_t *lists; // for both views
};

// The ranks that the blocks of a call's buffers come from and go to.
struct slots {
  int in, out;
  int *sources, *targets;
};

static int *integers(int n) { return allocate(sizeof(int) * n); }

static struct slots list_slots(const struct communicator *comm, int topology) {
  struct slots s;
  int weighted;
  if (topology == MPI_CART) mpi.Cartdim_get(comm->handle, &s.in), s.out = s.in *= 2;
  else if (topology == MPI_GRAPH) mpi.Graph_neighbors_count(comm->handle, comm->rank, &s.in), s.out = s.in;
  else mpi.Dist_graph_neighbors_count(comm->handle, &s.in, &s.out, &weighted);
  s.sources = integers(s.in), s.targets = integers(s.out);
  if (topology == MPI_DIST_GRAPH) {
    int *weights = integers(s.in + s.out + 1);
    mpi.Dist_graph_neighbors(comm->handle, s.in, s.sources, weights, s.out, s.targets, weights + s.in);
    free(weights);
    return s;
  }
  if (topology == MPI_GRAPH) mpi.Graph_neighbors(comm->handle, comm->rank, s.in, s.sources);
  for (int i = 0; topology == MPI_CART && i < s.in; i += 2) mpi.Cart_shift(comm->handle, i / 2, 1, &s.sources[i], &s.sources[i + 1]);
  for (int i = 0; i < s.out; i++) s.targets[i] = s.sources[i];
  return s;
}

static struct edge *list_edges(const int *peers, int slots, const int *senders_slots, int *count) {
  struct edge *edges = allocate(sizeof *edges * slots);
  *count = 0;
  for (int i = 0; i < slots; i++)
    if (peers[i] != MPI_PROC_NULL) edges[(*count)++] = (struct edge){peers[i], i, senders_slots[i]};
  return edges;
}

static int *peers_of(const struct edge *edges, int count) {
  int *peers = integers(count);
  for (int i = 0; i < count; i++) peers[i] = edges[i].peer;
  return peers;
}

static int in_senders_order(const void *first, const void *second) {
  const struct edge *a = first, *b = second;
  return a->peer != b->peer ? a->peer - b->peer : a->senders_slot - b->senders_slot;
}

// find_neighbors is collective. MPIs differ in how they pair the edges between two ranks that have several, as along
// a periodic dimension of one or two, and so do one MPI's calls. A program's results must not change when tutti
// takes over, so each block's number goes through the MPI once.
static struct neighbors *find_neighbors(const struct communicator *comm, int topology) {
  struct slots s = list_slots(comm, topology);
  struct neighbors *n = allocate(sizeof *n);
  int most = 1 + (s.in > s.out ? s.in : s.out), *numbers = integers(most), *ones = integers(most), *arrived = integers(most);
  for (int i = 0; i < most; i++) numbers[i] = i, ones[i] = 1, arrived[i] = 0;
  for (int variable = 0; variable < 2; variable++) {
    struct call trial = {HALO, variable, false, true, 0, comm->handle, 0,
                         {numbers, mpi.integer, 1, ones, numbers}, {arrived, mpi.integer, 1, ones, numbers}};
    int error = forward(&trial);
    if (error != MPI_SUCCESS) fatal("rank %d: tutti's own %s failed (error %d)", job.rank, call_names[HALO][variable], error);
    n->incoming[variable] = list_edges(s.sources, s.in, arrived, &n->graph.source_count);
    qsort(n->incoming[variable], n->graph.source_count, sizeof(struct edge), in_senders_order);
  }
  n->outgoing = list_edges(s.targets, s.out, numbers, &n->graph.target_count);
  n->graph.sources = peers_of(n->incoming[0], n->graph.source_count);
  n->graph.targets = peers_of(n->outgoing, n->graph.target_count);
  n->counts = allocate(sizeof *n->counts * most);
  n->displacements = allocate(sizeof *n->displacements * most);
  n->lists = allocate(4 * sizeof *n->lists * most);
  int *scratch[] = {s.sources, s.targets, numbers, ones, arrived};
  for (size_t i = 0; i < LENGTH(scratch); i++) free(scratch[i]);
  return n;
}

void free_neighbors(struct neighbors *n) {
  if (!n) return;
  void *parts[] = {n->graph.sources, n->graph.targets, n->outgoing, n->incoming[0], n->incoming[1], n->counts, n->displacements, n->lists, n};
  for (size_t i = 0; i < LENGTH(parts); i++) free(parts[i]);
}

// view_edges has a block for each edge. It ignores what an MPI may ignore, lest this rank alone pass the call on:
// the counts of open edges, and the type if nothing moves.
static bool view_edges(struct view *v, const struct call *c, const struct side *side, struct neighbors *n,
                       const struct edge *edges, int count, int64_t *lists) {
  bool shared = c->collective == NEIGHBOR_ALLGATHER && side == &c->send, listed = c->variable && !shared, moves = false;
  if (listed && count > 0 && (!side->counts || !side->displacements)) return false;
  for (int i = 0; i < count; i++) {
    int slot = edges[i].slot;
    n->counts[i] = listed ? count_at(c, side, slot) : side->count;
    n->displacements[i] = listed ? displacement_at(c, side, slot) : shared ? 0 : slot * side->count;
    moves = moves || n->counts[i] != 0;
  }
  struct call large = *c;
  large.large = true;
  struct side by_edge = {side->buffer, moves ? side->type : mpi.byte, 0, n->counts, n->displacements};
  bool legal = view_blocks(v, &large, &by_edge, count, lists);
  v->known = false; // a memo would point into the lists, which the next call overwrites
  return legal;
}

enum outcome inspect_neighbors(const struct call *c, struct communicator *comm, struct buffers *b, struct request *r) {
  r->collective = HALO;
  r->variable = true;
  if (!comm->neighbors) {
    int topology;
    if (mpi.Topo_test(comm->handle, &topology) != MPI_SUCCESS || topology == MPI_UNDEFINED) return ILLEGAL;
    if (!comm->team && proves_busy(comm, r)) open_team(comm);
    if (!comm->team) return comm->barred ? comm->barred : NOT_BUSY;
    comm->neighbors = find_neighbors(comm, topology);
  }
  struct neighbors *n = comm->neighbors;
  const struct graph *graph = r->graph = &n->graph;
  bool legal = view_edges(&b->in, c, &c->send, n, n->outgoing, graph->target_count, n->lists) &&
               view_edges(&b->out, c, &c->receive, n, n->incoming[c->variable], graph->source_count, n->lists + 2 * graph->target_count);
  return legal ? BY_TUTTI : ILLEGAL;
}
