package transport

// Guard is the lock under which all accumulates to one rank's memory are made.
type Guard interface {
	// Lock waits only for other accumulates. It fails if the job ends.
	Lock() error
	Unlock()
}

// GuardedAdder is a Network whose targets do the adding of an Accumulate themselves.
type GuardedAdder interface {
	// AddUnder has arriving accumulates added with vector loops under the guard, and so no longer atomically
	// against those that do not take it. None may be on its way.
	AddUnder(guard Guard)
}

// MaxRun is the longest run of a Row. Longer ones gain nothing from being packed.
const MaxRun = 2 << 10

// Row is Count runs of Run bytes each. They start Local bytes apart in Data, and Remote apart from At on.
type Row struct {
	Piece
	Run, Count, Local, Remote int
}

// RowPutter is a Network that sends a row packed, for its target to spread out.
type RowPutter interface {
	// PutRow is a Put of each run in turn.
	PutRow(peer int, row Row) error
}

// Starter is a Network that can send a short transfer's request and return, so that the transfer needs no goroutine.
type Starter interface {
	// StartGet and StartPut give a function that waits until the piece has landed, and must soon be called once.
	// They give nil, and have done nothing, if the piece is long or they would have to wait.
	StartGet(peer int, piece Piece) (finish func() error)
	StartPut(peer int, piece Piece) (finish func() error)
}
