package lab

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// Where vmcp finds things, and where it listens.
const (
	configPath          = "/etc/vmcp-config/config.yaml"
	trustedCertificates = "/etc/ssl/certs/ca-certificates.crt"
	vmcpOrigin          = "http://127.0.0.1:4483"
	vmcpMetrics         = "127.0.0.1:8080"
)

// A container is one run of vmcp, with a root directory of its own.
type container struct {
	args, env []string
	files     map[string][]byte
}

// buildImage returns a directory that holds vmcp, its libraries and what it
// needs to reach the lab's stand-ins.
func buildImage(ctx context.Context, vmcp string, certificate []byte) (string, error) {
	sources := map[string]string{"/vmcp": vmcp}
	// ldd fails on a static program, which needs no library.
	libraries, _ := exec.CommandContext(ctx, "ldd", vmcp).Output()
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1) {
		sources[library] = library
	}
	files := map[string][]byte{"/etc/resolv.conf": []byte(resolvConf), trustedCertificates: certificate, "/tmp/.keep": nil}
	for target, source := range sources {
		var err error
		if files[target], err = os.ReadFile(source); err != nil {
			return "", err
		}
	}
	image := filepath.Join(os.TempDir(), "image")
	return image, writeFiles(image, files)
}

// writeFiles replaces files under root. It never writes through a hard link.
func writeFiles(root string, files map[string][]byte) error {
	for name, content := range files {
		path := filepath.Join(root, filepath.Clean("/"+name))
		if err := errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// start runs the container on a fresh copy of image.
func (c *container) start(ctx context.Context, image string) (*process, error) {
	root := filepath.Join(os.TempDir(), "root")
	if err := errors.Join(os.RemoveAll(root), linkTree(image, root), writeFiles(root, c.files)); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "/vmcp", c.args...)
	cmd.Dir = "/"
	cmd.Env = slices.Concat([]string{"HOME=/tmp"}, c.env, quietEnv)
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root}
	return startProcess(cmd)
}

func linkTree(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Mkdir(filepath.Join(to, name), 0o755)
		}
		return os.Link(filepath.Join(from, name), filepath.Join(to, name))
	})
}

// awaitReady returns false if vmcp exits. Otherwise it waits for the readiness
// probe, and for vmcp's watcher, if it has one, to have seen every backend: the
// watcher replaces what vmcp found at its start.
func (c *container) awaitReady(ctx context.Context, vmcp *process, backends int) (bool, error) {
	var config struct{ OutgoingAuth struct{ Source string } }
	_ = yaml.Unmarshal(c.files[configPath], &config) // vmcp exits if it cannot read this either.
	err := poll(ctx, "vmcp to be ready", func() (bool, error) {
		if vmcp.exited() {
			return true, nil
		}
		_, err := cluster.Get(ctx, vmcpOrigin+"/readyz")
		ready := err == nil
		if !ready || config.OutgoingAuth.Source != "discovered" {
			return ready, nil
		}
		watcher, err := readActivity(ctx, vmcpMetrics, nil)
		return err == nil && watcher.busy == 0 && watcher.reconciles >= backends, nil
	})
	return !vmcp.exited(), err
}
