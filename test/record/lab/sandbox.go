package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

const sandboxVariable = "VMCP_GUARD_RECORD_SANDBOX"

// InSandbox reports whether RunInSandbox started this process.
func InSandbox() bool { return os.Getenv(sandboxVariable) != "" }

// RunInSandbox runs this program again in private network, mount and process
// namespaces, and returns its exit code. Nothing in there can reach another
// machine or outlive the run.
func RunInSandbox(ctx context.Context) (int, error) {
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl", "kube-controller-manager", "redis-server"} {
		if _, err := cluster.Tool(ctx, name); err != nil {
			return 0, err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "record-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)

	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), sandboxVariable+"=1", "TMPDIR="+dir, "NO_PROXY=*", "no_proxy=*")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		Unshareflags: syscall.CLONE_NEWNS, // Go also makes every mount in it private.
	}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// prepareSandbox brings loopback up, and makes every host name resolve to it.
// It changes nothing unless the network is a new one.
func prepareSandbox(ctx context.Context) error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, device := range interfaces {
		if device.Flags&net.FlagUp != 0 {
			return fmt.Errorf("the network is not private: %s is up", device.Name)
		}
	}
	if output, err := exec.CommandContext(ctx, "ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("bringing loopback up: %w: %s", err, output)
	}
	resolver := filepath.Join(os.TempDir(), "resolv.conf")
	if err := os.WriteFile(resolver, []byte(resolvConf), 0o644); err != nil {
		return err
	}
	if err := syscall.Mount(resolver, "/etc/resolv.conf", "", syscall.MS_BIND, ""); err != nil {
		return fmt.Errorf("mounting over /etc/resolv.conf: %w", err)
	}
	return serveDNS(ctx)
}
