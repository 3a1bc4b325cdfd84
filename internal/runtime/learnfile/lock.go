package learnfile

import (
	"fmt"
	"os"
	"time"
)

// patience is how long a lock is waited for. Its holder may have been stopped.
const patience = 30 * time.Second

// lock takes a lock that ends with the process. Its file is removed when it is given up, so the lock counts
// only if the path still leads to the file that was locked.
func lock(path string) (unlock func(), err error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			return nil, err
		}
		locked, err := tryLock(f)
		if locked && isAt(f, path) {
			return func() {
				_ = os.Remove(path) // Windows keeps an open file, which does no harm
				_ = f.Close()
			}, nil
		}
		if _ = f.Close(); err != nil {
			return nil, fmt.Errorf("locking %s: %w", path, err)
		}
	}
	return nil, fmt.Errorf("another process has held %s for %v", path, patience)
}

func isAt(f *os.File, path string) bool {
	own, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(own, named)
}
