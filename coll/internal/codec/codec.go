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

// box holds a value as the one element of a slice, or none for nil, which gob would refuse. As a field, a
// zero would be left out, and a pointer to one would arrive as nil.
type box[T any] struct {
	Value []T
	room  [1]T
}

func isNil(v reflect.Value) bool {
	kind := v.Kind()
	return (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Map) && v.IsNil()
}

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
	boxed := &box[T]{room: [1]T{value}}
	if !isNil(reflect.ValueOf(&boxed.room[0]).Elem()) {
		boxed.Value = boxed.room[:]
	}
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
	boxed.Value = boxed.room[:0] // which gob fills without allocating
	err := d.gob.Decode(&boxed)
	if d.message.Reset(nil); len(message) > mostKept {
		d.gob = nil
	}
	copy(boxed.room[:], boxed.Value)
	return boxed.room[0], err
}

var localNumber = regexp.MustCompile(`·\d+`)

// Name is a type's, without the numbers that the compiler gives to local ones.
func Name(t reflect.Type) string { return localNumber.ReplaceAllString(t.String(), "") }
