package transport

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// The kinds of failure that callers can tell apart. Package pgas documents them.
var (
	ErrRankFailed = errors.New("a rank has failed")
	ErrMismatch   = errors.New("ranks disagree")
	ErrTimeout    = errors.New("timed out")
	ErrUsedClosed = errors.New("use after close")
)

// kinds are the errors that errors.Is still finds in a cause that has come from another process.
var kinds = [...]error{ErrRankFailed, ErrMismatch, ErrTimeout, ErrUsedClosed, context.Canceled, context.DeadlineExceeded}

// classified gives an error more kinds, and leaves its text alone.
type classified struct {
	error
	kinds []error
}

func (c *classified) Unwrap() []error { return append([]error{c.error}, c.kinds...) }

// rankError also names the rank of the job that it is about.
type rankError struct {
	classified
	rank int
}

func (r *rankError) Rank() int { return r.rank }

// Classify gives err a kind and a rank.
func Classify(kind error, rank int, err error) error {
	return &rankError{classified{err, []error{kind}}, rank}
}

// Closed makes an error of the kind ErrUsedClosed.
func Closed(text string) error { return &classified{errors.New(text), []error{ErrUsedClosed}} }

// Failed makes err the failure of a rank, unless it names a rank already.
func Failed(rank int, err error) error {
	if _, named := errors.AsType[*rankError](err); named {
		return err
	}
	return Classify(ErrRankFailed, rank, err)
}

// EncodeCause writes a rank's cause for other processes: a line with its kinds and its rank, then its text,
// which may be cut short.
func EncodeCause(from int, cause error) string {
	cause = Failed(from, cause)
	named, _ := errors.AsType[*rankError](cause)
	var set uint
	for i, kind := range kinds {
		if errors.Is(cause, kind) {
			set |= 1 << i
		}
	}
	return fmt.Sprintf("%d %d\n%s", set, named.rank, cause.Error())
}

// DecodeCause reads what EncodeCause has written. Any other text is an error of no kind.
func DecodeCause(encoded string) error {
	head, text, _ := strings.Cut(encoded, "\n")
	cause, set := &rankError{classified: classified{error: errors.New(text)}}, uint(0)
	if _, err := fmt.Sscanln(head, &set, &cause.rank); err != nil {
		return errors.New(encoded)
	}
	for i, kind := range kinds {
		if set>>i&1 != 0 {
			cause.kinds = append(cause.kinds, kind)
		}
	}
	return cause
}
