// Package atomicfile is the one writer of users' files. It prepares every file before it
// replaces any, and a reader or a crash finds a file's old content or its new.
package atomicfile

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

// A File is the content that one file is to have.
type File struct {
	// Name is what messages call it. Path is where it is, and may lead through links.
	Name, Path string
	// Before is what it must still hold. It is empty for a file that need not exist.
	Before, After []byte
}

// Write replaces some files, and keeps their owners and modes. Named are the paths
// that the user gave, and no file outside their checkouts is written.
//
// If any file is refused, or the user interrupts, it changes nothing. Only the last step,
// a rename of each file, can stop half way. The error then says which were written.
func Write(ctx context.Context, named []string, files ...File) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	allowed, err := boundsOf(named)
	if err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	var prepared []replacement
	defer func() { discard(prepared) }()
	for _, file := range files {
		r, err := prepare(file, allowed)
		if err != nil {
			return fmt.Errorf("nothing was written, as %s cannot be replaced: %w", file.Name, withoutPath(err))
		}
		prepared = append(prepared, r)
		if ctx.Err() != nil {
			return errors.New("interrupted, so nothing was written")
		}
	}
	return commit(prepared)
}

// A replacement is a file's new content, in a temporary file beside it.
type replacement struct{ name, target, temporary string }

func prepare(file File, allowed bounds) (replacement, error) {
	target, err := allowed.resolve(file.Path)
	if err != nil {
		return replacement{}, err
	}
	old, err := os.Lstat(target)
	if err == nil {
		err = requireReplaceable(target, old, file.Before)
	} else if errors.Is(err, fs.ErrNotExist) && len(file.Before) == 0 {
		err = nil
	}
	if err != nil {
		return replacement{}, err
	}
	r := replacement{file.Name, target, filepath.Join(filepath.Dir(target), ".vmcp-guard-"+rand.Text())}
	if err := create(r.temporary, file.After, old); err != nil {
		_ = os.Remove(r.temporary)
		return replacement{}, err
	}
	return r, nil
}

func requireReplaceable(path string, info fs.FileInfo, expected []byte) error {
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	// A rename ignores the file's mode, and so does root.
	if info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	current, err := os.ReadFile(path)
	if err == nil && !bytes.Equal(current, expected) {
		return errors.New("another program has changed it meanwhile")
	}
	return err
}

// create writes a new file, with the owner and the mode of old, if that is not nil.
func create(path string, data []byte, old fs.FileInfo) error {
	mode := fs.FileMode(0o644)
	if old != nil {
		mode = 0o600
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil && old != nil {
		err = cmp.Or(keepOwner(file, old), file.Chmod(old.Mode()))
	}
	return cmp.Or(err, file.Sync(), file.Close())
}

func commit(prepared []replacement) error {
	var written []string
	for _, r := range prepared {
		err := os.Rename(r.temporary, r.target)
		switch {
		case err == nil:
			written = append(written, r.name)
		case len(written) == 0:
			return fmt.Errorf("nothing was written, as %s cannot be replaced: %w", r.name, withoutPath(err))
		default:
			return fmt.Errorf("%s cannot be replaced: %w; only these were written: %s", r.name, withoutPath(err), strings.Join(written, ", "))
		}
	}
	return nil
}

// discard removes the temporary files that were not renamed.
func discard(prepared []replacement) {
	for _, r := range prepared {
		_ = os.Remove(r.temporary)
	}
}

// withoutPath keeps the name of a temporary file out of a message.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	if failed, ok := errors.AsType[*os.LinkError](err); ok {
		return failed.Err
	}
	return err
}
