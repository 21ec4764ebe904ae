package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// startPod stores a pod that is on a node, and has not reported its address.
func (s *space) startPod(namespace, name string) *corev1.Pod {
	s.t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.PodSpec{NodeName: "worker", Containers: []corev1.Container{{Name: "main", Image: "registry.example.com/app:1"}}},
	}
	expect.NoError(s.t, s.cluster.Client.Create(s.t.Context(), pod))
	return pod
}

// report writes a pod's status, as its kubelet would.
func (s *space) report(pod *corev1.Pod, phase corev1.PodPhase, address string) *corev1.Pod {
	s.t.Helper()
	pod.Status = corev1.PodStatus{Phase: phase, PodIP: address}
	expect.NoError(s.t, s.cluster.Client.Status().Update(s.t.Context(), pod))
	return pod
}

// forgeFrom sends a review of a mistyped step from a loopback address. It must be
// denied, and the result says whether the denial gives away the tool's right name.
func (s *space) forgeFrom(w *cluster.Webhook, address string) (detailed bool) {
	s.t.Helper()
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: w.CABundle}})
	expect.NoError(s.t, err)
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, DialContext: dialer.DialContext}}
	defer client.CloseIdleConnections()
	_, body, err := post(s.t.Context(), client, w, s.review("VirtualMCPServer", mistypedStep.text(s.t)))
	expect.NoError(s.t, err)
	expect.Contains(s.t, string(body), `"allowed":false`, "[step-unresolved] spec.config.compositeTools[0].steps[0].tool")
	return strings.Contains(string(body), "files_read")
}

// getsNoDetails holds for the first answer, and for those of the next moments.
func (s *space) getsNoDetails(w *cluster.Webhook, address string) {
	s.t.Helper()
	for range 3 {
		if s.forgeFrom(w, address) {
			s.t.Fatalf("%s got the details", address)
		}
		time.Sleep(300 * time.Millisecond)
	}
}

// comesToGetDetails allows for the time that it takes to clear an address.
func (s *space) comesToGetDetails(w *cluster.Webhook, address string) {
	s.t.Helper()
	s.eventually(func() error {
		if !s.forgeFrom(w, address) {
			return fmt.Errorf("%s gets no details", address)
		}
		return nil
	})
}

// Its pods would change what every other test's webhook trusts, so it has a cluster of its own.
func TestAPodThatForgesAReviewGetsNoDetails(t *testing.T) {
	t.Parallel()
	s := spaceIn(t, newCluster(t, cluster.Options{}))
	s.backend("files", readTool, writeTool)
	tenant := emptySpace(t, s.cluster).namespace
	tunnels := emptySpace(t, s.cluster).namespace
	worker := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}, Spec: corev1.NodeSpec{PodCIDRs: []string{"127.77.1.0/24"}}}
	expect.NoError(t, s.cluster.Client.Create(t.Context(), worker))
	early := s.report(s.startPod(tenant, "early"), corev1.PodRunning, "127.77.1.2")
	s.report(s.startPod(tunnels, "agent"), corev1.PodRunning, "127.77.1.3")
	stuck := s.startPod(tenant, "stuck")
	w := s.guard("--control-plane-namespaces", tunnels, "--control-plane-cidrs", "127.77.1.200/32")

	t.Log("A stuck pod is older than the replica. The API server, a tunnel and an overlay still get the details.")
	live(s, "files")
	s.getsNoDetails(w, "127.77.1.2")
	s.getsNoDetails(w, "127.77.1.4")
	for _, address := range []string{"127.77.1.3", "127.77.1.200", "127.77.0.0"} {
		s.comesToGetDetails(w, address)
	}
	expect.Contains(t, w.Logs(), tenant+"/early")
	count, err := w.Counter(t.Context(), "vmcp_guard_pod_reviews_total")
	expect.NoError(t, err)
	if count != 3 {
		t.Errorf("%v reviews from pods were counted", count)
	}

	t.Log("An address is free once its pod has finished, but not once it is deleted by force.")
	s.report(stuck, corev1.PodRunning, "127.77.1.4")
	s.do("", "delete", "pod", "stuck", "--namespace", tenant, "--force")
	s.report(early, corev1.PodSucceeded, "127.77.1.2")
	s.comesToGetDetails(w, "127.77.1.2")
	s.getsNoDetails(w, "127.77.1.4")

	t.Log("A pod that claims the API server's address switches no check off.")
	impostor := s.report(s.startPod(tenant, "impostor"), corev1.PodRunning, "127.0.0.1")
	s.apply(mistypedStep, denied("step-unresolved").saying("vmcp-guard check --cluster .").notSaying("files_read"))
	s.report(impostor, corev1.PodFailed, "127.0.0.1")
	live(s, "files")
}

// The roles of an older chart are still in force for a moment during an upgrade.
func TestWebhookServesWithoutTheRightToListPods(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	s.do(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %s}
rules: [{apiGroups: [%s, apps, apiextensions.k8s.io], resources: ["*"], verbs: [get, list, watch]}]`, s.namespace, cluster.Group), "create", "--filename", "-")
	s.do("", "create", "clusterrolebinding", s.namespace, "--clusterrole", s.namespace, "--user", s.namespace)
	kubeconfig, err := s.cluster.AddUser(s.namespace)
	expect.NoError(t, err)

	w := s.startWebhook(cluster.WebhookOptions{Flags: []string{noAudit, longDeadline}, Kubeconfig: kubeconfig})
	s.routeTo(w, 0)
	live(s, "files")
	expect.Contains(t, w.Logs(), "The right to list pods has changed")
}
