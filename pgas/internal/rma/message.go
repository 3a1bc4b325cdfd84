package rma

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/runtime/transport"
)

// MaxMessage is the longest request or reply.
const MaxMessage = 64 << 10

// HandlerFunc serves a request from a rank.
type HandlerFunc = func(from int, request []byte) (reply []byte, err error)

// envelope precedes a message's payload.
type envelope struct {
	purpose purpose
	handler uint32
	ticket  uint64 // pairs a reply with its call
}

const envelopeSize = 16

type purpose uint32

const (
	send purpose = iota
	call
	confirm // a call to no handler, whose reply shows that all earlier messages were handled
	reply
	refusal // a reply that holds a handler's error
)

func (e envelope) encode(payload []byte) []byte {
	message := make([]byte, 0, envelopeSize+len(payload))
	message = binary.LittleEndian.AppendUint32(message, uint32(e.purpose))
	message = binary.LittleEndian.AppendUint32(message, e.handler)
	message = binary.LittleEndian.AppendUint64(message, e.ticket)
	return append(message, payload...)
}

func decode(message []byte) (envelope, []byte) {
	order := binary.LittleEndian
	return envelope{purpose(order.Uint32(message)), order.Uint32(message[4:]), order.Uint64(message[8:])}, message[envelopeSize:]
}

type messages struct {
	handlers    atomic.Pointer[[]HandlerFunc] // nil until the first is registered
	unconfirmed []atomic.Bool                 // by peer: a Send may be yet to be handled
	confirming  sync.Mutex
	tickets     atomic.Uint64
	replies     sync.Map // from ticket to message

	serving sync.Mutex // held while a message is handled
	stopped bool
}

func (m *messages) stop() {
	m.serving.Lock()
	defer m.serving.Unlock()
	m.stopped = true
}

// Register adds a handler on all ranks, and returns its number.
func (r *Runtime) Register(handler HandlerFunc) (uint32, error) {
	if err := r.Flush(transport.AllPeers); err != nil {
		return 0, err
	}
	r.collective.Lock()
	defer r.collective.Unlock()
	var invalid error
	if handler == nil {
		invalid = errors.New("NewHandler was given a nil function")
	}
	// The handler must be in place before any peer learns that all ranks agree.
	var earlier []HandlerFunc
	if table := r.messages.handlers.Load(); table != nil {
		earlier = *table
	} else {
		r.endpoint.Handle(r.receive)
	}
	r.messages.handlers.Store(new(append(slices.Clip(earlier), handler)))
	if err := r.agree("NewHandler", invalid); err != nil {
		r.messages.handlers.Store(&earlier)
		return 0, err
	}
	return uint32(len(earlier)), nil
}

func (r *Runtime) checkMessage(name string, peer int, request []byte) error {
	if len(request) > MaxMessage {
		return fmt.Errorf("%s: a request of %d bytes is %w; the most is %d, so put the data first", name, len(request), ErrRange, MaxMessage)
	}
	return r.CheckPeer(name, peer)
}

// Send has the peer run the handler.
func (r *Runtime) Send(handler uint32, peer int, request []byte) error {
	if err := r.checkMessage("Send", peer, request); err != nil {
		return err
	}
	if err := r.spendCredit(peer, request); err != nil {
		return err
	}
	// Marked afterwards, so that the confirmation that clears the mark travels behind the message.
	defer r.messages.unconfirmed[peer].Store(true)
	return r.endpoint.Post(peer, envelope{purpose: send, handler: handler}.encode(request))
}

// Call has the peer run the handler, and waits for the reply.
func (r *Runtime) Call(handler uint32, peer int, request []byte) ([]byte, error) {
	if err := r.checkMessage("Call", peer, request); err != nil {
		return nil, err
	}
	e := envelope{call, handler, r.messages.tickets.Add(1)}
	if err := r.endpoint.Post(peer, e.encode(request)); err != nil {
		return nil, err
	}
	return r.awaitReply(wait{call: "Call", writer: peer, goal: "to reply"}, e.ticket)
}

func (r *Runtime) awaitReply(w wait, ticket uint64) ([]byte, error) {
	var message any
	_, err := r.control.await(w, r.control.own(repliesWord), func(uint64) (arrived bool) {
		message, arrived = r.messages.replies.LoadAndDelete(ticket)
		return arrived
	})
	if err != nil {
		return nil, err
	}
	e, payload := decode(message.([]byte))
	if e.purpose == refusal {
		return nil, fmt.Errorf("the handler on rank %d failed: %s", w.writer, payload)
	}
	return payload, nil
}

// confirmMessages waits until all that this rank has sent has been handled.
func (r *Runtime) confirmMessages() error {
	m := &r.messages
	if m.handlers.Load() == nil {
		return nil
	}
	m.confirming.Lock()
	defer m.confirming.Unlock()
	tickets := map[int]uint64{}
	for peer := range m.unconfirmed {
		if m.unconfirmed[peer].Swap(false) {
			tickets[peer] = m.tickets.Add(1)
			if err := r.endpoint.Post(peer, envelope{purpose: confirm, ticket: tickets[peer]}.encode(nil)); err != nil {
				return err
			}
		}
	}
	for peer, ticket := range tickets {
		if _, err := r.awaitReply(wait{call: "Send", writer: peer, goal: "to handle its messages"}, ticket); err != nil {
			return err
		}
	}
	r.credits.extra.Store(0)
	return nil
}

// receive runs on the transport's handler goroutine.
func (r *Runtime) receive(from int, message []byte) {
	r.messages.serving.Lock()
	defer r.messages.serving.Unlock()
	if r.messages.stopped || r.Err() != nil {
		return
	}
	if r.credits.handler.Load() == nil {
		r.credits.handler.Store(new(goroutineID()))
	}
	r.credits.turns.Add(1)
	defer func() {
		r.credits.turns.Add(1)
		if cause := recover(); cause != nil {
			r.endpoint.Abort(transport.Failed(r.ID, fmt.Errorf("a handler on rank %d panicked: %v\n%s", r.ID, cause, debug.Stack())))
		}
	}()
	if err := r.serve(from, message); err != nil {
		r.endpoint.Abort(transport.Failed(r.ID, fmt.Errorf("the handler on rank %d failed on a message from rank %d: %w", r.ID, from, err)))
	}
}

func (r *Runtime) serve(from int, message []byte) error {
	e, request := decode(message)
	var result []byte
	var err error
	switch e.purpose {
	case reply, refusal:
		r.messages.replies.Store(e.ticket, message)
		return r.control.Update("Call", r.ID, repliesWord, increment)
	case send:
		if _, err := (*r.messages.handlers.Load())[e.handler](from, request); err != nil {
			return err
		}
		return r.returnCredit(from, request)
	case call:
		result, err = (*r.messages.handlers.Load())[e.handler](from, request)
	case confirm:
		err = r.Flush(transport.AllPeers) // what the handlers wrote
	}
	if err == nil && len(result) > MaxMessage {
		err = fmt.Errorf("its reply has %d bytes, and the most is %d", len(result), MaxMessage)
	}
	e.purpose = reply
	if err != nil {
		e.purpose, result = refusal, []byte(err.Error())
	}
	return r.endpoint.Post(from, e.encode(result[:min(len(result), MaxMessage)]))
}
