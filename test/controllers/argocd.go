package controllers

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// ArgoNamespace holds Argo CD's settings, projects and Applications.
const ArgoNamespace = "argocd"

// StartArgoCD runs Redis, the repo-server and the application controller, with the shipped health checks.
func StartArgoCD(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	installCRDs(t, c)
	expect.NoError(t, c.CreateNamespace(t.Context(), ArgoNamespace, nil))
	const metadata = "namespace: " + ArgoNamespace + ", labels: {app.kubernetes.io/part-of: argocd}"
	create(t, c, "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, "+metadata+"}}").Patch(Shipped(t, "argocd/argocd-cm.yaml"))
	create(t, c, "{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, "+metadata+"}, stringData: {server.secretkey: unused}}")
	create(t, c, `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, `+metadata+`},
  spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}]}}`)

	free, err := cluster.FreeAddresses(4)
	expect.NoError(t, err)
	redis, repoServer := free[0], free[1]
	port := func(address string) string { return address[strings.LastIndex(address, ":")+1:] }
	// A socket's path must be short, and that of t.TempDir holds the test's name.
	scratch := filepath.Join(c.Dir, "argocd")
	expect.NoError(t, os.MkdirAll(scratch, 0o700))
	role := func(name string) []string {
		return []string{
			"ARGOCD_BINARY_NAME=" + name, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false", "ARGOCD_SYNC_WAVE_DELAY=0",
			"ARGOCD_TLS_DATA_PATH=" + scratch, "ARGOCD_SSH_DATA_PATH=" + scratch, "ARGOCD_GNUPGHOME=" + scratch,
			"ARGOCD_PLUGINSOCKFILEPATH=" + scratch, "ARGOCD_ASK_PASS_SOCK=" + scratch + ".sock",
		}
	}
	start(t, c, "redis-server", nil, "--bind", "127.0.0.1", "--port", port(redis), "--save", "")
	start(t, c, "argocd", role("argocd-repo-server"), "--redis", redis, "--loglevel=warn",
		"--address=127.0.0.1", "--port", port(repoServer), "--metrics-address=127.0.0.1", "--metrics-port", port(free[2]))
	for _, address := range []string{redis, repoServer} {
		expect.Eventually(t, func() error {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	// By default the health of each object is kept only in Redis, for Argo CD's API server to show.
	start(t, c, "argocd", role("argocd-application-controller"), "--redis", redis, "--loglevel=warn", "--repo-server", repoServer,
		"--namespace", ArgoNamespace, "--metrics-port", port(free[3]), "--persist-resource-health")
}

// An Application syncs a repository of its own.
type Application struct {
	object
	Repository
}

// NewApplication stores an Application's manifest, pointed at a new repository.
func NewApplication(t *testing.T, c *cluster.Cluster, manifest string) Application {
	t.Helper()
	repository := NewRepository(t)
	manifest = strings.ReplaceAll(manifest, ExampleRepository, repository.URL())
	return Application{create(t, c, manifest), repository}
}

// ExampleRepository is the URL that NewApplication replaces.
const ExampleRepository = "https://git.example.com/platform.git"

// ApplicationStatus is what Argo CD shows of an Application.
type ApplicationStatus struct {
	Sync, Health struct{ Status string }
	// OperationState is the latest sync.
	OperationState struct{ Phase, Message string }
	Conditions     []struct{ Type, Message string }
	Resources      []struct {
		Kind, Name, Status string
		Health             struct{ Status, Message string }
	}
}

type storedApplication struct {
	Metadata  struct{ Annotations map[string]string }
	Operation *struct{}
	Status    ApplicationStatus
}

// Refresh has Argo CD fetch the latest commit and compare it with the cluster, and returns the outcome.
func (a Application) Refresh() ApplicationStatus {
	a.object.t.Helper()
	const annotation = "argocd.argoproj.io/refresh"
	a.Patch("metadata: {annotations: {" + annotation + ": normal}}")
	return a.await(func(app storedApplication) bool { return app.Metadata.Annotations[annotation] == "" })
}

// Sync makes one attempt at a commit, with pruning and the Application's options. Its error is Argo CD's message.
func (a Application) Sync(commit string) error {
	a.object.t.Helper()
	type spec struct {
		SyncPolicy struct{ SyncOptions []string }
	}
	options := read[struct{ Spec spec }](a.object).Spec.SyncPolicy.SyncOptions
	a.Patch(fmt.Sprintf("operation: {sync: {revision: %q, prune: true, syncOptions: [%s]}}", commit, strings.Join(options, ", ")))
	state := a.await(func(app storedApplication) bool { return app.Operation == nil }).OperationState
	if state.Phase != "Succeeded" {
		return errors.New(state.Message)
	}
	return nil
}

func (a Application) await(done func(storedApplication) bool) ApplicationStatus {
	a.object.t.Helper()
	var app storedApplication
	expect.Eventually(a.object.t, func() error {
		app = read[storedApplication](a.object)
		if !done(app) {
			return fmt.Errorf("the Application is still at work: %+v", app.Status)
		}
		return nil
	})
	return app.Status
}

// Expect refreshes the Application until it has a sync status and a health, and returns all that it then shows.
func (a Application) Expect(sync, health string) ApplicationStatus {
	a.object.t.Helper()
	var status ApplicationStatus
	expect.Eventually(a.object.t, func() error {
		status = a.Refresh()
		if status.Sync.Status != sync || status.Health.Status != health {
			return fmt.Errorf("want %s and %s, got %+v", sync, health, status)
		}
		return nil
	})
	return status
}
