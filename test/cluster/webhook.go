package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"k8s.io/client-go/util/cert"

	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// WebhookOptions describes one webhook process.
type WebhookOptions struct {
	// Flags follow the fixed ones, so they win.
	Flags []string
	// Env holds more NAME=value pairs.
	Env []string
	// Package is the program to build: "./cmd/webhook" unless set.
	Package string
	// Program is a built webhook, to run in place of Package.
	Program string
	// NoRace builds it without the race detector, which multiplies its memory.
	NoRace bool
	// Kubeconfig is the administrator's unless set.
	Kubeconfig string
	// Address is the IP:port to serve on: a free port of 127.0.0.1 unless set.
	Address string
	// CertDir holds tls.crt and tls.key. Unless set, they are made afresh.
	CertDir string
	// RefuseLoopback leaves out --allow-cidr 127.0.0.0/8.
	RefuseLoopback bool
	// NoWait returns without waiting for /readyz.
	NoWait bool
}

func (opts WebhookOptions) program(ctx context.Context) (string, error) {
	if opts.Program != "" {
		return filepath.Abs(opts.Program)
	}
	return build(ctx, cmp.Or(opts.Package, "./cmd/webhook"), raceDetector && !opts.NoRace)
}

// Webhook is one replica.
type Webhook struct {
	// URL takes admission reviews.
	URL string
	// HealthURL and MetricsURL have no path.
	HealthURL, MetricsURL string
	// CertDir holds the serving certificate. Other replicas may share it.
	CertDir string
	// CABundle is the content of its tls.crt.
	CABundle []byte
	// LogPath is the file that the process prints to.
	LogPath string
	// PID is the process's id.
	PID int

	cmd     *exec.Cmd
	exited  chan struct{}
	exitErr error
	end     sync.Once
}

// StartWebhook builds and runs the real webhook over TLS. The API server does
// not call it until Register.
func (c *Cluster) StartWebhook(ctx context.Context, opts WebhookOptions) (*Webhook, error) {
	program, err := opts.program(ctx)
	if err != nil {
		return nil, err
	}
	if program, err = c.Tether(program); err != nil {
		return nil, err
	}
	dir := filepath.Dir(program)
	free, err := FreeAddresses(3)
	if err != nil {
		return nil, err
	}
	address, health, metrics := cmp.Or(opts.Address, free[0]), free[1], free[2]
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	w := &Webhook{
		URL:        "https://" + address + "/validate",
		HealthURL:  "http://" + health,
		MetricsURL: "http://" + metrics,
		CertDir:    cmp.Or(opts.CertDir, dir),
		LogPath:    filepath.Join(dir, "log"),
		exited:     make(chan struct{}),
	}
	if opts.CertDir == "" {
		if err := writeCertificate(dir, host); err != nil {
			return nil, err
		}
	}
	if w.CABundle, err = os.ReadFile(filepath.Join(w.CertDir, "tls.crt")); err != nil {
		return nil, err
	}

	args := []string{
		"--kubeconfig", cmp.Or(opts.Kubeconfig, c.Kubeconfig), "--cert-dir", w.CertDir,
		"--host", host, "--port", port, "--health-address", health, "--metrics-address", metrics,
		"--toolhive-version", release.LastRun, // No operator runs here. A test's own flag comes later, and wins.
	}
	if !opts.RefuseLoopback {
		args = append(args, "--allow-cidr", "127.0.0.0/8")
	}
	// The process outlives ctx: Stop ends it.
	w.cmd = exec.CommandContext(context.WithoutCancel(ctx), program, append(args, opts.Flags...)...)
	w.cmd.Env = append(os.Environ(), opts.Env...)
	if err := w.start(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.webhooks = append(c.webhooks, w)
	c.mu.Unlock()
	if opts.NoWait {
		return w, nil
	}
	return w, w.WaitReady(ctx)
}

func (w *Webhook) start() error {
	log, err := os.Create(w.LogPath)
	if err != nil {
		return err
	}
	defer log.Close()
	w.cmd.Stdout, w.cmd.Stderr = log, log
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is ours to handle.
	if err := w.cmd.Start(); err != nil {
		return err
	}
	w.PID = w.cmd.Process.Pid
	go func() {
		w.exitErr = w.cmd.Wait()
		close(w.exited)
	}()
	return nil
}

// WaitReady waits until /readyz passes. It fails at once if the process exits.
func (w *Webhook) WaitReady(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := Eventually(ctx, func() error {
		if w.Exited() {
			cancel()
			return errors.Join(errors.New("the process exited"), w.exitErr)
		}
		_, err := Get(ctx, w.HealthURL+"/readyz")
		return err
	})
	if err != nil {
		return fmt.Errorf("webhook is not ready: %w\n%s", err, w.Logs())
	}
	return nil
}

// Exited reports whether the process has ended.
func (w *Webhook) Exited() bool {
	select {
	case <-w.exited:
		return true
	default:
		return false
	}
}

// Logs is all that the process has printed.
func (w *Webhook) Logs() string {
	text, err := os.ReadFile(w.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Stop sends SIGTERM, as the kubelet would, and waits. The first call fails
// unless the process exits with 0, which it does not after a data race.
func (w *Webhook) Stop() (err error) {
	w.end.Do(func() {
		if w.signal(syscall.SIGTERM); w.exitErr != nil {
			err = fmt.Errorf("webhook: %w\n%s", w.exitErr, w.Logs())
		}
	})
	return err
}

// Kill ends the process with no notice, as a failing node would.
func (w *Webhook) Kill() { w.end.Do(func() { w.signal(syscall.SIGKILL) }) }

func (w *Webhook) signal(signal syscall.Signal) {
	_ = w.cmd.Process.Signal(signal) // It fails only if the process has ended.
	defer time.AfterFunc(patience, func() { _ = w.cmd.Process.Kill() }).Stop()
	<-w.exited
}

// Get returns the body of a URL that answers 200.
func Get(ctx context.Context, url string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, resp.Status, body)
	}
	return string(body), err
}

func writeCertificate(dir, host string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600),
	)
}
