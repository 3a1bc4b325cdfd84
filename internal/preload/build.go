// Package preload builds the library that serves the collectives of unmodified MPI programs.
//
// That is two files. The shim, in C, is built for one MPI and is what LD_PRELOAD names. It loads the
// server, in Go, which lies beside it and is the same for all MPIs.
package preload

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/internal/output"
)

// Source is the part of the module that the library is built from. The root package sets it.
var Source fs.FS

const (
	shimFile   = "libtutti.so"
	serverFile = "libtutti-server.so"
)

// shim/runtime.c says why the server's runtime must send no signal and keep its stacks, and takes the wrapped calls.
var serverFlags = []string{
	"-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-tags=netgo",
	"-ldflags=-w -X=runtime.godebugDefault=asyncpreemptoff=1,gcshrinkstackoff=1,updatemaxprocs=0,containermaxprocs=0 " +
		"-extldflags=-Wl,--wrap=sigaction,--wrap=pthread_create",
}

var shimFlags = []string{"-std=gnu11", "-O2", "-fPIC", "-fno-plt", "-fexceptions"}

// Build gives the path of the library for an MPI's compiler wrapper, which may have arguments. It builds
// what the user's cache lacks. If folder is not empty, it copies the library there.
func Build(ctx context.Context, wrapper, folder string) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("the preloaded library needs Linux")
	}
	b := builder{ctx: ctx}
	if err := cmp.Or(b.findWrapper(wrapper), b.findCache()); err != nil {
		return "", err
	}
	library, err := b.build()
	if err == nil && folder != "" {
		library, err = export(library, folder)
	}
	if err == nil && strings.ContainsAny(library, " :") {
		err = fmt.Errorf("LD_PRELOAD cannot name %q, which has a space or a colon; choose another folder with -o", library)
	}
	return library, err
}

type builder struct {
	ctx     context.Context
	wrapper []string
	cache   string
}

func (b *builder) findWrapper(text string) (err error) {
	if b.wrapper = strings.Fields(text); len(b.wrapper) == 0 || exists(text) {
		b.wrapper = []string{text} // a path may have spaces
	}
	if b.wrapper[0], err = exec.LookPath(b.wrapper[0]); err != nil {
		return fmt.Errorf("%w; name the MPI's compiler wrapper with --mpi", err)
	}
	b.wrapper[0], err = filepath.Abs(b.wrapper[0])
	return err
}

func (b *builder) findCache() error {
	cache, err := os.UserCacheDir()
	if b.cache = filepath.Join(cache, "tutti", "preload"); err == nil {
		err = os.MkdirAll(b.cache, 0o777)
	}
	if err != nil {
		return fmt.Errorf("%w; set XDG_CACHE_HOME to a folder for the library", err)
	}
	return nil
}

// build keeps each file under a hash of all that it depends on.
func (b *builder) build() (string, error) {
	hash := sha256.New()
	fmt.Fprintln(hash, runtime.GOARCH, serverFlags, shimFlags, os.Getenv("CGO_CFLAGS"))
	err := fs.WalkDir(Source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "/shim/") {
			text, _ := fs.ReadFile(Source, name) // it is embedded
			fmt.Fprintln(hash, name, sha256.Sum256(text))
		}
		return err
	})
	if err != nil {
		return "", err
	}
	server := filepath.Join(b.cache, fmt.Sprintf("server-%x", hash.Sum(nil)[:8]), serverFile)

	shimSources, _ := fs.Glob(Source, "internal/preload/shim/*") // the pattern is valid
	for _, name := range shimSources {
		text, _ := fs.ReadFile(Source, name)
		hash.Write(text)
	}
	header, err := b.run(b.cache, "#include <mpi.h>\n", slices.Concat(b.wrapper, []string{"-E", "-dD", "-x", "c", "-"}))
	if err != nil {
		return "", fmt.Errorf("%s cannot compile an MPI program: %w", b.wrapper[0], err)
	}
	fmt.Fprintln(hash, b.wrapper[1:], header)
	shim := filepath.Join(b.cache, fmt.Sprintf("%x", hash.Sum(nil)[:8]), shimFile)

	beside := filepath.Join(filepath.Dir(shim), serverFile)
	if !exists(beside) {
		if err := b.make(server, b.buildServer); err != nil {
			return "", err
		}
		if err := copyFile(beside, server); err != nil {
			return "", err
		}
	}
	return shim, b.make(shim, b.buildShim)
}

// make builds a file unless it exists. It appears whole, so several commands may run at once.
func (b *builder) make(file string, build func(module, result string) error) error {
	if exists(file) {
		return nil
	}
	module, err := os.MkdirTemp("", "tutti-preload-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(module)
	if err := os.CopyFS(module, Source); err != nil {
		return err
	}
	result := filepath.Join(module, filepath.Base(file))
	if err := build(module, result); err != nil {
		return err
	}
	return copyFile(file, result)
}

func (b *builder) buildServer(module, result string) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("building the library needs Go, and go is not on the PATH; or build it elsewhere with -o, and copy that folder")
	}
	if _, err := b.run(module, "", slices.Concat([]string{"go", "build"}, serverFlags, []string{"-o", result, "./internal/preload/server"})); err != nil {
		return fmt.Errorf("building the library's Go part: %w", err)
	}
	return nil
}

// buildShim links without the wrapper, which would add libmpi.
func (b *builder) buildShim(module, result string) error {
	folder := filepath.Join(module, "internal", "preload", "shim")
	sources, _ := fs.Glob(os.DirFS(folder), "*.c") // the pattern is valid
	_, err := b.run(folder, "", slices.Concat(b.wrapper, shimFlags, []string{"-c"}, sources))
	if err == nil {
		objects, _ := fs.Glob(os.DirFS(folder), "*.o")
		linker := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
		_, err = b.run(folder, "", slices.Concat(linker, []string{"-shared", "-Wl,-z,defs", "-o", result}, objects, []string{"-ldl", "-lpthread"}))
	}
	if err != nil {
		return fmt.Errorf("building the library with %s: %w", b.wrapper[0], err)
	}
	return nil
}

// run gives a command's output. An error holds its own message.
func (b *builder) run(folder, input string, words []string) (string, error) {
	cmd := exec.CommandContext(b.ctx, words[0], words[1:]...)
	var messages bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = folder, strings.NewReader(input), &messages
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=1", "GOWORK=off", "GOFLAGS=-mod=readonly", "GOOS=linux", "GOARCH="+runtime.GOARCH)
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, bytes.TrimSpace(messages.Bytes()))
	}
	return string(text), nil
}

func export(library, folder string) (string, error) {
	folder, err := filepath.Abs(folder)
	for _, name := range []string{serverFile, shimFile} {
		if err == nil {
			err = copyFile(filepath.Join(folder, name), filepath.Join(filepath.Dir(library), name))
		}
	}
	return filepath.Join(folder, shimFile), err
}

// copyFile replaces the file, so that programs which have the old one loaded go on.
func copyFile(to, from string) error {
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o777)
	}
	if err == nil {
		err = output.WriteFile(to, data)
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
