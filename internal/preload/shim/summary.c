// TUTTI_SUMMARY: what became of this rank's blocking collective calls.
#include "shim.h"

#include <stdio.h>

atomic_long tallies[COLLECTIVES][2][OUTCOMES];

static const char *const reasons[OUTCOMES] = {
    [BY_TUTTI] = "served",
    [BY_BOTH] = "served within each host, with the MPI between hosts",
    [NOT_SERVING] = "left to the MPI: tutti could not start",
    [ONE_RANK] = "left to the MPI: the communicator has one rank",
    [INTERCOMMUNICATOR] = "left to the MPI: an intercommunicator",
    [OTHER_JOBS] = "left to the MPI: the communicator has spawned or connected processes",
    [NOT_BUSY] = "left to the MPI: the communicator had seen little use",
    [NO_TEAM] = "left to the MPI: tutti could not make a team",
    [OTHER_OPERATOR] = "left to the MPI: not a predefined operator on a predefined type",
    [EMPTY] = "left to the MPI: no data",
    [TOO_SHORT] = "left to the MPI: it is faster for so short a call between two ranks",
    [ILLEGAL] = "left to the MPI: illegal arguments, or a communicator that is being freed",
    [CHOSEN] = "left to the MPI: the choice is mpi",
    [SHORT_LATELY] = "left to the MPI: recent calls of this kind were short on all ranks",
};

void print_summary(void) {
  long served = 0, all = 0;
  if (*job.trouble) fprintf(stderr, "tutti: work was left to the MPI because of %s\n", job.trouble);
  for (int outcome = 0; outcome < OUTCOMES; outcome++)
    for (int c = 0; c < COLLECTIVES; c++)
      for (int variable = 0; variable < 2; variable++) {
        long n = tallies[c][variable][outcome];
        if (n > 0) fprintf(stderr, "tutti: %-24s %9ld  %s\n", call_names[c][variable], n, reasons[outcome]);
        all += n;
        served += outcome <= BY_BOTH ? n : 0;
      }
  fprintf(stderr, "tutti: served %ld of %ld collective calls\n", served, all);
}
