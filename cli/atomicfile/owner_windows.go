package atomicfile

import (
	"io/fs"
	"os"
)

// keepOwner does nothing, as a new file takes its rights from its directory.
func keepOwner(*os.File, fs.FileInfo) error { return nil }
