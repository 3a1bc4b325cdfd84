// Package model predicts the time of a collective on described hardware: exactly, by running its
// schedules as discrete events, or roughly and at once, from a sketch of its pattern.
//
// The simulator serves simulated sweeps and the defaults: it corrects the estimate's order, and alone follows flow
// control. The estimate works from the patterns of at most 20 ranks, in microseconds a candidate. It orders
// candidates, stands in for teams too large to simulate, and picks much better than the rule of thumb.
//
// Package choice has two more predictors, which need no profile and work in whole numbers, since all ranks must
// select alike. The rule of thumb picks better than the least stated cost. The stated cost passes over a table's
// rule on a team that it does not suit.
package model
