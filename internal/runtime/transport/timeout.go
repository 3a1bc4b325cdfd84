package transport

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// Timeout is how long a rank may wait for another, from TUTTI_TIMEOUT. Zero means for ever.
func Timeout() (time.Duration, error) { return TimeoutIn("TUTTI_TIMEOUT", 0) }

// TimeoutIn reads a timeout from a variable. A bare number counts seconds.
func TimeoutIn(variable string, byDefault time.Duration) (time.Duration, error) {
	text := strings.ToLower(strings.TrimSpace(os.Getenv(variable)))
	if text == "" {
		return byDefault, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil {
		timeout, err = time.ParseDuration(text + "s")
	}
	if err != nil || timeout < 0 {
		return 0, fmt.Errorf("%s is %q; set it to a duration such as 30s or 10m, or to 0 for none", variable, text)
	}
	return timeout, nil
}

// TimedOut is the error of a rank whose peer's network has been silent for the Timeout.
func TimedOut(rank, peer int, timeout time.Duration) error {
	return Classify(ErrTimeout, peer, fmt.Errorf(
		"rank %d has not answered rank %d for %v (TUTTI_TIMEOUT): it is stopped, or the network between them is down", peer, rank, timeout))
}
