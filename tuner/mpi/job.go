package mpi

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tutti-hpc/tutti/internal/plan/pattern"
	"github.com/tutti-hpc/tutti/internal/results"
	"github.com/tutti-hpc/tutti/platforms"
)

const (
	// marker starts an answer of the driver, which tells it from a launcher's own output and rank labels.
	marker = "tutti-mpi-1 "
	// grace is how long a launcher gets to end its ranks.
	grace = 3 * time.Second
)

// What the driver can answer, with the job still running.
var (
	errRefused = errors.New("refused")
	errWrong   = errors.New("the result is wrong")
)

// Job is a running driver. Between requests, its ranks on the first host use no processor time.
type Job struct {
	library        *Library
	site           Site
	subject        results.Subject
	timeout        time.Duration
	hosts          int // exact if they all have as many ranks as the first
	oversubscribed bool
	checked        map[trial]bool

	requests io.WriteCloser
	answers  chan string // closed once the launcher has ended
	said     transcript
	stop     func()
	exit     error
}

// trial is a point with a setting of control variables, as "NAME=NUMBER ...".
type trial struct {
	collective pattern.Collective
	bytes      int
	variables  string
}

// Start launches the MPI as it comes, and waits until it is ready.
func (l *Library) Start(ctx context.Context, site Site) (*Job, error) {
	return l.start(ctx, site, "", nil)
}

// start launches the MPI with more environment variables, which the setting describes. Each rank
// runs the driver through the wrapper command, if there is one.
func (l *Library) start(ctx context.Context, site Site, setting string, env []string, wrapper ...string) (*Job, error) {
	c, err := l.command(site, platforms.Detect())
	if err != nil {
		return nil, err
	}
	j := &Job{
		library: l, site: site, timeout: l.Patience, oversubscribed: c.oversubscribed, checked: map[trial]bool{},
		subject: results.Subject{Library: l.Name, Version: l.Version, Launch: c.String(), Setting: setting},
	}
	if err = j.launch(ctx, slices.Concat(c.words, wrapper, []string{l.driver()}), slices.Concat(os.Environ(), c.env, env)); err == nil {
		err = j.greet(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s, started by %q: %w", l, c, err)
	}
	return j, nil
}

func (j *Job) launch(ctx context.Context, words, env []string) (err error) {
	ctx, j.stop = context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	// A launcher that is killed outright leaves its ranks spinning.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = grace
	output, stdout := io.Pipe()
	cmd.Env, cmd.Stdout, cmd.Stderr = env, stdout, &j.said
	if j.requests, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		j.stop()
		return err
	}
	j.answers = make(chan string)
	go func() {
		j.exit = cmd.Wait()
		stdout.Close()
	}()
	go j.listen(bufio.NewReader(output))
	return nil
}

func (j *Job) listen(output *bufio.Reader) {
	defer close(j.answers)
	for {
		line, err := output.ReadString('\n')
		if _, answer, found := strings.Cut(line, marker); found {
			j.answers <- strings.TrimSpace(answer)
		} else {
			_, _ = io.WriteString(&j.said, line) // a transcript takes everything
		}
		if err != nil {
			return
		}
	}
}

func (j *Job) greet(ctx context.Context) error {
	greeting, err := j.answer(ctx)
	if err != nil {
		return err
	}
	var ranks, onFirstHost int
	if _, err := fmt.Sscan(greeting, &ranks, &onFirstHost); err != nil || ranks != j.site.Ranks {
		j.abort()
		return fmt.Errorf("it made a job of %d ranks, not %d; the launcher must belong to this MPI and take {n}", ranks, j.site.Ranks)
	}
	j.hosts = (ranks + onFirstHost - 1) / onFirstHost
	return nil
}

func (j *Job) ask(ctx context.Context, request string) (string, error) {
	_, _ = fmt.Fprintln(j.requests, request) // fails only if the job has ended, and answer then says why
	return j.answer(ctx)
}

// answer waits for the driver. The job has ended after any error but errRefused and errWrong.
func (j *Job) answer(ctx context.Context) (string, error) {
	var cause error
	select {
	case answer, running := <-j.answers:
		switch status, text, _ := strings.Cut(answer, " "); {
		case status == "ok":
			return text, nil
		case status == "refused":
			return "", fmt.Errorf("%w: %s", errRefused, strings.ReplaceAll(text, "|", "\n"))
		case running:
			return "", errWrong
		case j.exit != nil:
			cause = j.exit
		default:
			cause = errors.New("it ended early; a launcher must run its command and pass standard input on to rank 0")
		}
	case <-time.After(j.timeout):
		cause = fmt.Errorf("no answer in %v, so it was stopped; TUTTI_TIMEOUT sets how long to wait", j.timeout)
	case <-ctx.Done():
	}
	j.abort()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return "", j.said.explain(cause)
}

// Subject is the library, its launch line and its setting.
func (j *Job) Subject() results.Subject { return j.subject }

// Caveat says why the job's times do the library no justice, if that is known.
func (j *Job) Caveat() string {
	if j.oversubscribed && j.subject.Library == mpich {
		return "MPICH spins while it waits, so with more ranks than cores its times say little about its algorithms."
	}
	return ""
}

// Time gives the slowest rank's seconds for one of so many cycles, after a short warm-up. The first
// time at a point, it checks the result. A collective that MPI lacks gives errors.ErrUnsupported.
func (j *Job) Time(ctx context.Context, c pattern.Collective, bytes, cycles int) (float64, error) {
	return j.time(ctx, trial{collective: c, bytes: bytes}, cycles)
}

func (j *Job) time(ctx context.Context, t trial, cycles int) (float64, error) {
	const mostBytes = 8 * (1<<31 - 1) // MPI counts elements in an int
	if _, has := collectives[t.collective]; !has || int64(t.bytes) > mostBytes {
		return 0, errors.ErrUnsupported
	}
	verb, oneAtATime := "time", 0
	if !j.checked[t] {
		verb = "check"
	}
	if j.site.Goal == results.Latency {
		oneAtATime = 1
	}
	text, err := j.ask(ctx, fmt.Sprintf("%s %d %d %d %d %s", verb, t.collective, t.bytes, cycles, oneAtATime, t.variables))
	if err != nil {
		return 0, err
	}
	j.checked[t] = true
	seconds, err := strconv.ParseFloat(text, 64)
	return max(seconds, 1e-9), err // a clock may not tick within one call
}

// Close ends the job.
func (j *Job) Close() error {
	defer j.stop()
	defer time.AfterFunc(grace, j.stop).Stop()
	j.requests.Close()
	for range j.answers {
	}
	if j.exit != nil {
		return j.said.explain(j.exit)
	}
	return nil
}

func (j *Job) abort() {
	j.stop()
	_ = j.Close() // it was stopped for a cause that the caller has
}

// transcript keeps the start of what an MPI says, which is where it names a cause.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(p []byte) (int, error) {
	const longest = 2000
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[:min(len(p), longest-len(t.text))]...)
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(string(t.text), ""), "\x00", ""))
}

func (t *transcript) explain(err error) error {
	if text := t.String(); text != "" {
		return fmt.Errorf("%w\n%s", err, text)
	}
	return err
}
