package output

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// WriteFile writes a new file beside the named one and renames it, so that a failure or a crash
// leaves the old one as it was. It follows symbolic links, and keeps the old file's permissions.
// A device, a pipe or an open descriptor such as /dev/stdout is written in place.
func WriteFile(name string, data []byte) error { return writeFile(name, data, (*os.File).Sync) }

// WriteFileUnsynced does not wait for the disk, so if the whole machine fails the file may be left empty.
func WriteFileUnsynced(name string, data []byte) error {
	return writeFile(name, data, func(*os.File) error { return nil })
}

func writeFile(name string, data []byte, sync func(*os.File) error) error {
	// Opening it also honours write protection, and refuses a loop of links.
	old, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		path, _ := resolve(name)
		return replace(name, path, nil, data, sync)
	} else if err != nil {
		return err
	}
	info, err := old.Stat()
	path, descriptor := resolve(name)
	if err == nil && (descriptor || !info.Mode().IsRegular()) {
		_, err = old.Write(data)
		return cmp.Or(err, old.Close())
	}
	if err := cmp.Or(err, old.Close()); err != nil {
		return err
	}
	return replace(name, path, info, data, sync)
}

// resolve follows links to a file that need not exist. It stops at an open descriptor.
func resolve(path string) (_ string, descriptor bool) {
	for {
		folder, base := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return path, false
		}
		path = filepath.Join(folder, base)
		descriptor = folder == "/dev/fd" || strings.HasPrefix(folder, "/proc/")
		target, err := os.Readlink(path)
		if err != nil || descriptor {
			return path, descriptor
		}
		if path = target; !filepath.IsAbs(target) {
			path = folder + "/" + target // Join would cancel a ".." against a link
		}
	}
}

func replace(name, path string, old fs.FileInfo, data []byte, sync func(*os.File) error) error {
	temporary := filepath.Join(filepath.Dir(path), ".tutti-"+rand.Text())
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("cannot make a file in the folder of %s: %w", name, errors.Unwrap(err))
	}
	defer os.Remove(temporary)
	if old != nil {
		inherit(f, old)
	}
	_, err = f.Write(data)
	if err = cmp.Or(err, sync(f), f.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s, so it was left as it was: %w", name, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}
