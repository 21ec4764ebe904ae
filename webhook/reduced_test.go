package webhook_test

import (
	"context"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/webhook"
)

func trustNobody(context.Context, netip.Addr) cluster.Caller { return cluster.Caller{} }

func TestAPodGetsTheVerdictWithoutItsDetails(t *testing.T) {
	h, _ := newHandler(t)
	h.Identify = trustNobody
	got := ask(t, h, review(calling("files_raed_file", "mail_send"), ""))
	const want = `VirtualMCPServer "tools" is denied:
[step-unresolved] spec.config.compositeTools[0].steps[0].tool
vmcp-guard left out the details, because this request reached it from an address that may be a pod's. ` +
		`If the API server calls from there, an administrator can add ` +
		`the pod's namespace to the chart value controlPlaneNamespaces, or the address to controlPlaneCIDRs. The webhook's log has both. ` +
		`To see the details, run beside your manifests: vmcp-guard check --cluster .`
	if got.Allowed || got.UID != "7" || got.Result.Code != http.StatusForbidden || got.Result.Message != want {
		t.Errorf("got %+v", got.Result)
	}
	if !slices.Equal(got.Warnings, []string{"[unverified] spec.config.compositeTools[0].steps[1].tool"}) {
		t.Errorf("got the warnings %q", got.Warnings)
	}
	if got := ask(t, h, review(calling("files_list_dir"), "")); !got.Allowed || len(got.Warnings) > 0 {
		t.Errorf("a sound vMCP got %+v", got)
	}
}

func TestAPodCannotCountFindings(t *testing.T) {
	h, _ := newHandler(t)
	h.Identify = trustNobody
	one := ask(t, h, review(calling("files_a"), ""))
	three := ask(t, h, review(calling("files_a", "files_b", "files_c"), ""))
	if one.Allowed || !reflect.DeepEqual(one, three) {
		t.Errorf("got %+v, and then %+v", one, three)
	}
}

func TestAPodIsNotToldOfOtherObjects(t *testing.T) {
	h, w := newHandler(t)
	w.Put(`{kind: VirtualMCPServer, metadata: {name: payroll}, spec: {groupRef: {name: team}, config: {compositeTools: [
  {name: report, description: d, steps: [{id: a, tool: files_list_dir}]}]}}}`)
	const backend = `{"apiVersion":"toolhive.stacklok.dev/v1beta1","kind":"MCPServer","metadata":{"name":"files"},"spec":{"groupRef":{"name":"team"}}}`
	deletion := strings.NewReplacer("CREATE", "DELETE", `"object"`, `"oldObject"`, "VirtualMCPServer", "MCPServer").Replace(review(backend, ""))
	if got := ask(t, h, deletion); !strings.Contains(strings.Join(got.Warnings, ""), "payroll") {
		t.Fatalf("the API server got %q", got.Warnings)
	}
	h.Identify = trustNobody
	got := ask(t, h, deletion)
	if !got.Allowed || !slices.Equal(got.Warnings, []string{"[step-unresolved] (no field of this object)", webhook.ReducedNote}) {
		t.Errorf("got %q", got.Warnings)
	}
}

func TestAPodCannotUseUpTheShareOfANamespace(t *testing.T) {
	h, w := newHandler(t)
	h.Identify = trustNobody
	lister := &hangingLister{}
	w.Lister = lister
	body := strings.Replace(review(server(`{}`), ""), `"namespace":"team"`, `"namespace":"victim"`, 1)
	synctest.Test(t, func(t *testing.T) {
		var flood sync.WaitGroup
		defer flood.Wait()
		for range 300 {
			flood.Go(func() { post(h, "", strings.NewReader(body)) })
		}
		synctest.Wait()
		before := lister.waiting.Load()
		h.Identify = nil
		flood.Go(func() { post(h, "", strings.NewReader(body)) })
		time.Sleep(time.Millisecond)
		if before == 300 || lister.waiting.Load() != before+1 {
			t.Errorf("%d reviews were in progress, and %d with the API server's", before, lister.waiting.Load())
		}
	})
}
