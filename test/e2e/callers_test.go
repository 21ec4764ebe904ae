package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// runPod stores a running pod with a loopback address.
func (s *space) runPod(namespace, name, address string) *corev1.Pod {
	s.t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "registry.example.com/app:1"}}},
	}
	expect.NoError(s.t, s.cluster.Client.Create(s.t.Context(), pod))
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: address}
	expect.NoError(s.t, s.cluster.Client.Status().Update(s.t.Context(), pod))
	return pod
}

// forgeFrom sends a review of a broken vMCP from a loopback address, until it is judged or not, as wanted.
func (s *space) forgeFrom(w *cluster.Webhook, address string, wantJudged bool) {
	s.t.Helper()
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: w.CABundle}})
	expect.NoError(s.t, err)
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, DialContext: dialer.DialContext}}
	defer client.CloseIdleConnections()
	s.eventually(func() error {
		_, body, err := post(s.t.Context(), client, w, s.review("VirtualMCPServer", contradiction.text(s.t)))
		var answer admissionv1.AdmissionReview
		if err != nil || json.Unmarshal(body, &answer) != nil {
			return fmt.Errorf("no answer in %q: %w", body, err)
		}
		got := answer.Response
		judged := strings.Contains(string(body), "annotation-contradiction")
		ignored := got.Allowed && got.UID == "1" && len(got.Warnings) == 1 && strings.Contains(got.Warnings[0], "controlPlaneNamespaces")
		if judged != wantJudged || ignored == wantJudged {
			return fmt.Errorf("from %s: %s", address, body)
		}
		return nil
	})
}

func TestAPodThatForgesAReviewGetsNothing(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	tunnels := spaceIn(t, shared)
	early := s.runPod(s.namespace, "early", "127.77.0.1")
	w := s.guard("--control-plane-namespaces", tunnels.namespace)
	s.runPod(s.namespace, "late", "127.77.0.2")
	s.runPod(tunnels.namespace, "agent", "127.77.0.3")

	s.forgeFrom(w, "127.77.0.1", false)
	s.forgeFrom(w, "127.77.0.2", false)
	s.forgeFrom(w, "127.77.0.3", true)
	s.forgeFrom(w, "127.77.0.4", true)
	live(s, "files")

	early.Status.Phase = corev1.PodSucceeded
	expect.NoError(t, s.cluster.Client.Status().Update(t.Context(), early))
	s.forgeFrom(w, "127.77.0.1", true)

	count, err := w.Counter(t.Context(), "vmcp_guard_pod_reviews_total")
	expect.NoError(t, err)
	if count < 2 {
		t.Errorf("%v reviews from pods were counted", count)
	}
	expect.Contains(t, w.Logs(), s.namespace+"/early")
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
	expect.Contains(t, w.Logs(), "until vmcp-guard may list and watch pods")
}
