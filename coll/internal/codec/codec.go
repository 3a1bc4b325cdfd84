// Package codec turns Go values into messages, with encoding/gob. A stream describes each type once, which makes
// later values many times cheaper, so a decoder must be given all the messages of its encoder, in order.
package codec

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"reflect"
	"regexp"
)

// mostKept is the longest message after which a stream goes on. Gob holds on to a stream's last message.
const mostKept = 64 << 10

// box lets a value be nil, or an interface, as gob lets only a field be.
type box[T any] struct{ Value T }

// Encoder writes a stream. Its zero value is ready for use.
type Encoder struct {
	gob     *gob.Encoder
	message *bytes.Buffer
}

// Encode gives a message, which lasts until the next one. After an error the stream is of no use.
func Encode[T any](e *Encoder, value T) (message []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil { // from the value's own GobEncode
			err = fmt.Errorf("it panics: %v", cause)
		}
	}()
	boxed := &box[T]{value}
	if cyclic(reflect.ValueOf(boxed)) {
		return nil, errors.New("it refers to itself")
	}
	if e.gob == nil {
		e.message = new(bytes.Buffer)
		e.gob = gob.NewEncoder(e.message)
	}
	e.message.Reset()
	err = e.gob.Encode(boxed)
	if message = e.message.Bytes(); len(message) > mostKept {
		*e = Encoder{}
	}
	return message, err
}

// Decoder reads a stream. Its zero value is ready for use.
type Decoder struct {
	gob     *gob.Decoder
	message bytes.Reader
}

// Decode gives the value of the stream's next message.
func Decode[T any](d *Decoder, message []byte) (T, error) {
	if d.gob == nil {
		d.gob = gob.NewDecoder(&d.message)
	}
	d.message.Reset(message)
	var boxed box[T]
	err := d.gob.Decode(&boxed)
	if d.message.Reset(nil); len(message) > mostKept {
		d.gob = nil
	}
	return boxed.Value, err
}

var localNumber = regexp.MustCompile(`·\d+`)

// Name is a type's, without the numbers that the compiler gives to local ones.
func Name(t reflect.Type) string { return localNumber.ReplaceAllString(t.String(), "") }
