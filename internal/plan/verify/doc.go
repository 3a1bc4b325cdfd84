// Package verify proves lowered schedules right, by running those of all ranks on symbolic values.
//
// What a rank does never depends on timing: it waits for one named counter at a time, and counters
// only rise. So one run stands for every interleaving, provided that no two accesses race, and vector
// clocks decide that. Each wait learns the least that it could learn in any real run.
//
// Lowering's optimizations are proved too:
//
//   - A fused step is up to three operations with one peer and one length. They run in the executor's order.
//   - A started call runs the same steps in the same order, and only stops before one that would block.
//   - Where network data is placed directly, the destination must be free from when the wait begins, and the
//     step must only copy the payload and give it up.
//   - A sender may learn from a forced credit, and so know less than a batch of credits would have told it.
//   - Each kernel ends its streaming stores with a fence, so they count as plain stores. Where they go is checked.
//   - Schedules come from a template that is bound to the counts, as in the engine.
//   - Where the counts of an exchange do not travel with the data, their call is proved first, and the counts
//     that it leaves in the temporaries are used to lower the data's call. Those of a gather or scatter travel
//     by an ordinary broadcast.
package verify
