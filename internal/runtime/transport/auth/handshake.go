// Package auth lets the holders of a secret recognize each other on a network that strangers can reach.
//
// Each end proves that it knows the secret by signing both ends' fresh random numbers, so the secret
// never travels and a recorded handshake is of no use:
//
//	dialer:   greeting, signed so that the listener can tell it from a stranger at once
//	listener: random number, proof
//	dialer:   proof
//
// A TLS handshake may follow.
package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// Key is a secret, and what it is used for.
type Key struct {
	Protocol [8]byte
	Secret   []byte
}

// ErrStranger is the error for an end that has another secret, or is some other program.
var ErrStranger = errors.New("it does not know this job's secret")

var wire = binary.LittleEndian

// The lengths of the three messages.
const (
	GreetingBytes  = headBytes + ProofBytes
	ChallengeBytes = nonceBytes + ProofBytes
	ProofBytes     = sha256.Size

	nonceBytes = 16
	fromAt     = len(Key{}.Protocol)
	toAt       = fromAt + 4
	headBytes  = toAt + 4 + nonceBytes
)

// Session is one connection's handshake.
type Session struct {
	key   Key
	head  [headBytes]byte  // of the greeting: the protocol, both ranks and the dialer's nonce
	nonce [nonceBytes]byte // the listener's, once it is known
}

// From is the dialer's rank.
func (s Session) From() int { return int(wire.Uint32(s.head[fromAt:])) }

func (s Session) sign(role string) []byte {
	mac := hmac.New(sha256.New, s.key.Secret)
	mac.Write(slices.Concat(s.head[:], make([]byte, ProofBytes), s.nonce[:], []byte(role)))
	return mac.Sum(nil)
}

func (s Session) check(role string, signature []byte) error {
	if !hmac.Equal(signature, s.sign(role)) {
		return ErrStranger
	}
	return nil
}

// NewGreeting begins the dialer's half.
func (k Key) NewGreeting(from, to int) (s Session, greeting []byte) {
	s.key = k
	copy(s.head[:], k.Protocol[:])
	wire.PutUint32(s.head[fromAt:], uint32(from))
	wire.PutUint32(s.head[toAt:], uint32(to))
	rand.Read(s.head[headBytes-nonceBytes:])
	return s, slices.Concat(s.head[:], s.sign("greeting"))
}

// TakeGreeting begins the listener's half. A greeting that passes was made with the secret, but may be a replay.
// With an error comes a blank challenge. It tells a dialer of its mistake, and gives nothing to test guesses against.
func (k Key) TakeGreeting(greeting []byte, rank int) (s Session, challenge []byte, err error) {
	s = Session{key: k, head: [headBytes]byte(greeting)}
	if [fromAt]byte(greeting) != k.Protocol || wire.Uint32(greeting[toAt:]) != uint32(rank) || s.check("greeting", greeting[headBytes:]) != nil {
		return s, make([]byte, ChallengeBytes), ErrStranger
	}
	rand.Read(s.nonce[:])
	return s, slices.Concat(s.nonce[:], s.sign("listener")), nil
}

// TakeChallenge tells the dialer whether it has reached the right rank.
func (s *Session) TakeChallenge(challenge []byte) error {
	s.nonce = [nonceBytes]byte(challenge)
	return s.check("listener", challenge[nonceBytes:])
}

// Proof is the dialer's last message.
func (s Session) Proof() []byte { return s.sign("dialer") }

// TakeProof ends the listener's half.
func (s Session) TakeProof(proof []byte) error { return s.check("dialer", proof) }

// Greet is the dialer's half on a connection that blocks. The listener takes notice only after Prove.
func (k Key) Greet(conn io.ReadWriter, from, to int) (Session, error) {
	s, greeting := k.NewGreeting(from, to)
	challenge, err := ask(conn, greeting, ChallengeBytes)
	if err == nil {
		err = s.TakeChallenge(challenge)
	}
	return s, err
}

// Prove ends the dialer's half.
func (s Session) Prove(conn io.Writer) error {
	_, err := conn.Write(s.Proof())
	return err
}

// Challenge is the listener's half on a connection that blocks. It calls greeted after a greeting that passes.
func (k Key) Challenge(conn io.ReadWriter, rank int, greeted func()) (Session, error) {
	greeting := make([]byte, GreetingBytes)
	if _, err := io.ReadFull(conn, greeting); err != nil {
		return Session{}, err
	}
	s, challenge, err := k.TakeGreeting(greeting, rank)
	if err != nil {
		_, _ = conn.Write(challenge) // it is dropped anyway
		return s, err
	}
	greeted()
	proof, err := ask(conn, challenge, ProofBytes)
	if err == nil {
		err = s.TakeProof(proof)
	}
	return s, err
}

func ask(conn io.ReadWriter, message []byte, answerBytes int) (answer []byte, err error) {
	if _, err = conn.Write(message); err == nil {
		answer = make([]byte, answerBytes)
		_, err = io.ReadFull(conn, answer)
	}
	return answer, err
}
