//go:build linux

package install_test

import (
	"debug/elf"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	imagename "github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	certutil "k8s.io/client-go/util/cert"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// makeTarget runs make for this machine's architecture, and returns what it printed.
func makeTarget(t *testing.T, args ...string) (string, error) {
	return makeIn(t, cluster.Root(), args...)
}

func makeIn(t *testing.T, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "make", append(args, "--silent", "--no-print-directory", "ARCH="+runtime.GOARCH)...)
	cmd.Dir = dir
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("make: %w: %s", err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

var pushed struct {
	sync.Once
	repository, reference string
	err                   error
}

// pushImage pushes the image, once, to a registry on loopback that lasts as long as this process.
func pushImage(t *testing.T) (repository string) {
	t.Helper()
	pushed.Do(func() {
		server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
		pushed.repository = server.Listener.Addr().String() + "/" + name
		pushed.reference, pushed.err = makeTarget(t, "push", "IMAGE="+pushed.repository)
	})
	expect.NoError(t, pushed.err)
	return pushed.repository
}

// newRunnableRelease is newRelease for tests that start pods.
func newRunnableRelease(t *testing.T, options cluster.Options) *release {
	t.Helper()
	r := newRelease(t, options)
	r.repository = pushImage(t)
	return r
}

func pull(t *testing.T, reference imagename.Reference) (v1.Image, *v1.ConfigFile) {
	t.Helper()
	if reference.Context().Name() != pushed.repository {
		t.Fatalf("%s is not in the test's registry", reference)
	}
	image, err := remote.Image(reference, remote.WithContext(t.Context()), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	expect.NoError(t, err)
	config, err := image.ConfigFile()
	expect.NoError(t, err)
	return image, config
}

func TestImage(t *testing.T) {
	pushImage(t)
	reference, err := imagename.NewDigest(pushed.reference)
	expect.NoError(t, err)
	image, config := pull(t, reference)
	if config.Config.User != "65532:65532" {
		t.Errorf("the user is %q", config.Config.User)
	}

	root := t.TempDir()
	unpack(t, image, root)
	binary, err := elf.Open(filepath.Join(root, config.Config.Entrypoint[0]))
	expect.NoError(t, err)
	defer binary.Close()
	if binary.Section(".interp") != nil {
		t.Error("the webhook is linked dynamically")
	}
	roots, err := certutil.CertsFromFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))
	expect.NoError(t, err)
	if len(roots) < 50 {
		t.Errorf("the image has only %d CA roots", len(roots))
	}

	t.Run("a second build, into an archive, is the same image", func(t *testing.T) {
		path, err := makeTarget(t, "image", "DIST="+t.TempDir())
		expect.NoError(t, err)
		archived, err := tarball.ImageFromPath(path, nil)
		expect.NoError(t, err)
		got, err := archived.ConfigName()
		expect.NoError(t, err)
		want, err := image.ConfigName()
		expect.NoError(t, err)
		if got != want {
			t.Errorf("got image %s, want %s", got, want)
		}
	})
}
