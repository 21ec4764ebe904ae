package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"vmcp-guard.dev/vmcp-guard/cli/atomicfile"
)

// An output is where a command's --file leads.
type output struct {
	// path is empty for standard output.
	path   string
	stdout io.Writer
	// isStream is set for what cannot be read back or replaced, such as a pipe.
	isStream bool
	// before is what the file holds now.
	before []byte
}

func (a *app) openOutput(path string) (output, error) {
	out := output{path: path, stdout: a.Out}
	info, err := os.Stat(path)
	switch {
	case path == "" || errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case a.isStdout(info):
		out.path = ""
	case !info.Mode().IsRegular():
		out.isStream = true
	default:
		out.before, err = os.ReadFile(path)
	}
	return out, err
}

func (a *app) isStdout(info fs.FileInfo) bool {
	file, ok := a.Out.(*os.File)
	if !ok {
		return false
	}
	stdout, err := file.Stat()
	return err == nil && os.SameFile(info, stdout)
}

func (o output) write(ctx context.Context, data []byte) error {
	switch {
	case o.path == "":
		_, err := o.stdout.Write(data)
		return err
	case o.isStream:
		return os.WriteFile(o.path, data, 0o600)
	default:
		return atomicfile.Write(ctx, []string{o.path}, atomicfile.File{Name: o.path, Path: o.path, Before: o.before, After: data})
	}
}
