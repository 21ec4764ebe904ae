package webhook_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-logr/logr/funcr"
	admissionv1 "k8s.io/api/admission/v1"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/test/conformance"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
	"vmcp-guard.dev/vmcp-guard/webhook"
)

func newHandler(t testing.TB) (*webhook.Handler, *fixture.World) {
	w, _ := fixture.Scenario("spec: {}").Stage(t)
	synced := make(chan struct{})
	close(synced)
	return &webhook.Handler{Engine: &w.Engine, Store: &w.Store, Synced: synced, Deadline: 3 * time.Second, GitOpsManagers: []string{"flux"}}, w
}

func server(config string) string {
	return `{"apiVersion":"toolhive.stacklok.dev/v1alpha1","kind":"VirtualMCPServer","metadata":{"name":"tools"},"spec":{"groupRef":{"name":"team"},"config":` + config + `}}`
}

// review is a creation; more replaces or adds fields of its request.
func review(object, more string) string {
	return `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"7","namespace":"team","operation":"CREATE",` +
		`"kind":{"group":"toolhive.stacklok.dev","version":"v1alpha1","kind":"VirtualMCPServer"},"object":` + object + more + `}}`
}

func calling(tools ...string) string {
	var steps []string
	for i, tool := range tools {
		steps = append(steps, fmt.Sprintf(`{"id":"s%d","tool":%q}`, i, tool))
	}
	return server(`{"compositeTools":[{"name":"report","description":"d","steps":[` + strings.Join(steps, ",") + `]}]}`)
}

func post(h http.Handler, query string, body io.Reader) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, httptest.NewRequestWithContext(context.Background(), http.MethodPost, webhook.Path+query, body))
	return recorder
}

// ask holds every answer to what the API server and GitOps tools need of it.
func ask(t testing.TB, h http.Handler, body string) *admissionv1.AdmissionResponse {
	t.Helper()
	recorder := post(h, "", strings.NewReader(body))
	var answer admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &answer); err != nil || answer.Response == nil || answer.Kind != "AdmissionReview" {
		t.Fatalf("HTTP %d: %s", recorder.Code, recorder.Body)
	}
	response := answer.Response
	warnings := strings.Join(response.Warnings, "")
	if utf8.RuneCountInString(warnings) > 4096 || strings.ContainsFunc(warnings, unicode.IsControl) {
		t.Errorf("the API server would cut or drop these warnings: %q", response.Warnings)
	}
	if result := response.Result; !response.Allowed && result.Code == http.StatusForbidden {
		if regexp.MustCompile(`is\simmutable|immutable\sfield|map\[`).MatchString(result.Message) {
			t.Errorf("Flux or Argo CD would act on the words of %q", result.Message)
		}
		for _, line := range strings.Split(strings.TrimSuffix(result.Message, "\n"+webhook.ReducedNote), "\n")[1:] {
			if !regexp.MustCompile(`^(\[[a-z-]+\] |and \d+ more)`).MatchString(line) || strings.ContainsFunc(line, unicode.IsControl) {
				t.Errorf("not a finding: %q", line)
			}
		}
	}
	return response
}

func TestADenialIsA403ThatStandsAlone(t *testing.T) {
	h, _ := newHandler(t)
	got := ask(t, h, review(calling("files_raed_file", "mail_send"), ""))
	const want = `VirtualMCPServer "tools" has 1 problem:
[step-unresolved] spec.config.compositeTools[0].steps[0].tool: step "s0" calls "files_raed_file", but backend "files" lists no tool "raed_file". The vMCP would drop "report". Did you mean "files_read_file"?`
	if got.Allowed || got.UID != "7" || got.Result.Code != http.StatusForbidden || got.Result.Reason != "Forbidden" || got.Result.Message != want {
		t.Errorf("got %+v", got)
	}
	if len(got.Warnings) != 1 || !strings.HasPrefix(got.Warnings[0], "[unverified] ") {
		t.Errorf("warnings must travel with the denial: %q", got.Warnings)
	}
}

func TestTextCannotSpellWhatGitOpsToolsActOn(t *testing.T) {
	h, _ := newHandler(t)
	got := ask(t, h, review(server(`{"compositeTools":[{"name":"x is immutable field\nmap[a]","steps":[{"id":"a","tool":"files_list_dir","arguments":{"sitemap":["{{"]}}]}]}`), ""))
	if got.Allowed || !strings.Contains(got.Result.Message, `"x is\x20immutable\x20field\nmap\x5ba]"`) {
		t.Errorf("got %+v", got.Result)
	}
}

func TestWarningsPastTheBudgetAreCounted(t *testing.T) {
	h, _ := newHandler(t)
	var tools []string
	for i := range 60 {
		tools = append(tools, fmt.Sprintf("later%d_get", i))
	}
	got := ask(t, h, review(strings.Replace(calling(tools...), `"name":"report"`, `"name":"report","colour":1`, 1), ""))
	shown := len(got.Warnings) - 2
	want := fmt.Sprintf(`and %d more: %[1]d [unverified]. To see them all, run beside your manifests: vmcp-guard check . --cluster -n team`, 60-shown)
	if !got.Allowed || shown < 5 || !strings.HasPrefix(got.Warnings[0], "[unknown-field]") || got.Warnings[shown+1] != want {
		t.Errorf("got %q", got.Warnings)
	}
}

func TestOnlyADryRunOfAGitOpsManagerTriesAWholeCommit(t *testing.T) {
	h, _ := newHandler(t)
	for more, allowed := range map[string]bool{
		`,"dryRun":true,"options":{"fieldManager":"flux"}`:    true,
		`,"dryRun":false,"options":{"fieldManager":"flux"}`:   false,
		`,"dryRun":true,"options":{"fieldManager":"kubectl"}`: false,
	} {
		if got := ask(t, h, review(calling("files_new"), more)); got.Allowed != allowed {
			t.Errorf("%s: allowed = %v", more, got.Allowed)
		}
	}
}

func TestOnlyArgoCDMayRecreateAVMCPWithANewFault(t *testing.T) {
	h, w := newHandler(t)
	w.Put("spec: {}") // A creation finds the object that it replaces, if the watch has yet to see that go.
	const earlier, later = `"time":"2026-01-01T00:00:00Z"`, `"time":"2026-01-02T00:00:00Z"`
	allows := func(fieldManager, managedFields string) bool {
		object := strings.Replace(calling("files_new"), `"name":"tools"`, `"name":"tools","managedFields":[`+managedFields+`]`, 1)
		return ask(t, h, review(object, `,"options":{"fieldManager":"`+fieldManager+`"}`)).Allowed
	}
	if allows("argocd-controller", "") {
		t.Error("Argo CD was excused, although it is not among the GitOps managers")
	}
	h.GitOpsManagers = []string{"flux", "argocd-controller"}
	for _, test := range []struct {
		fieldManager, managedFields string
		allowed                     bool
	}{
		{"argocd-controller", "", true},
		{"", `{"manager":"argocd-application-controller",` + later + `},{"manager":"terraform",` + earlier + `}`, true},
		{"", `{"manager":"argocd-application-controller",` + earlier + `},{"manager":"terraform",` + later + `}`, false},
		{"kubectl-replace", `{"manager":"argocd-controller",` + later + `}`, false},
		{"flux", "", false},
		{"", "", false},
	} {
		if got := allows(test.fieldManager, test.managedFields); got != test.allowed {
			t.Errorf("%+v: allowed = %v", test, got)
		}
	}
}

func TestAStaleLastAppliedAnnotationIsIgnored(t *testing.T) {
	h, _ := newHandler(t)
	annotated := func(config string) string {
		return strings.Replace(server(config), `"name":"tools"`, `"name":"tools","annotations":{"kubectl.kubernetes.io/last-applied-configuration":`+
			`"{\"spec\":{\"config\":{\"aggregation\":{\"defaultVisibility\":\"deny\"}}}}"}`, 1)
	}
	update := func(old, updated string) *admissionv1.AdmissionResponse {
		return ask(t, h, review(updated, `,"operation":"UPDATE","oldObject":`+old))
	}
	if got := update(server(`{}`), annotated(`{}`)); got.Allowed {
		t.Error("a request that sets it must be denied")
	}
	if got := update(annotated(`{}`), annotated(`{"metadata":{"edited":"yes"}}`)); !got.Allowed || len(got.Warnings) > 0 {
		t.Errorf("an edit that leaves it alone got %+v", got)
	}
}

func TestReviewsThatNoAPIServerSends(t *testing.T) {
	h, _ := newHandler(t)
	for body, want := range map[string]string{
		``:                       "400 it is not an AdmissionReview in JSON",
		`{"request":`:            "400 it is not an AdmissionReview in JSON",
		`{}`:                     "400 it has no request",
		review(`null`, ""):       "400 request.object: not a JSON object",
		review(`[]`, ""):         "400 request.object: not a JSON object",
		strings.Repeat("[", 1e6): "400 it is not an AdmissionReview in JSON",
		review(`{"apiVersion":"toolhive.stacklok.dev/v1beta1","kind":"MCPGroup"}`, ""): "400 request.object is not of request.kind",
		review(server(`{}`), `,"operation":"UPDATE"`):                                  "400 request.oldObject: not a JSON object",
		strings.Repeat(" ", webhook.MaxReviewBytes+1):                                  "413 it is over the limit of 7 MiB",
	} {
		got := ask(t, h, body)
		if got.Allowed || fmt.Sprint(got.Result.Code, " ", strings.TrimPrefix(got.Result.Message, "vmcp-guard cannot read this review: ")) != want {
			t.Errorf("%.60s: got %+v, want %s", body, got.Result, want)
		}
	}
	endless := io.MultiReader(strings.NewReader(strings.Repeat(" ", 2*webhook.MaxReviewBytes))) // of no stated length
	if got := post(h, "", endless).Body.String(); !strings.Contains(got, "over the limit") {
		t.Errorf("got %s", got)
	}
	got := ask(t, h, review(`{}`, `,"kind":{"group":"","kind":"Pod"}`))
	if !got.Allowed || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], `does not judge "Pod"`) {
		t.Errorf("an unknown kind got %+v", got)
	}
}

func TestASpecOfTooManyValuesIsRefused(t *testing.T) {
	h, _ := newHandler(t)
	nested := func(levels int) string { return strings.Repeat("[", levels) + `"\"[[["` + strings.Repeat("]", levels) }
	for metadata, refused := range map[string]bool{
		"[" + strings.Repeat(`0,`, toolhive.MaxSpecValues) + "0]": true, nested(toolhive.MaxSpecDepth - 2): true, nested(toolhive.MaxSpecDepth - 3): false,
	} {
		got := ask(t, h, review(server(`{"metadata":{"a":`+metadata+`}}`), ""))
		if got.Allowed == refused || refused && !strings.Contains(got.Result.Message, "over vmcp-guard's limit of 200000 values or 64 levels") {
			t.Errorf("%.20s: got %+v", metadata, got.Result)
		}
	}
}

// listerFunc stands in for the backends.
type listerFunc func(ctx context.Context)

func (f listerFunc) Catalogs(ctx context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	f(ctx)
	catalogs := make([]catalog.Catalog, len(backends))
	for i := range catalogs {
		catalogs[i].Evidence = catalog.Pending
	}
	return catalogs
}

func TestTheDeadlineStaysASecondInsideTheAPIServers(t *testing.T) {
	h, w := newHandler(t)
	for query, most := range map[string]time.Duration{"": 3 * time.Second, "?timeout=30s": 3 * time.Second, "?timeout=2s": time.Second} {
		var left time.Duration
		w.Lister = listerFunc(func(context.Context) {})
		w.Reread = func(ctx context.Context, ns *store.Namespace) *store.Namespace {
			deadline, _ := ctx.Deadline()
			left = time.Until(deadline)
			return ns
		}
		post(h, query, strings.NewReader(review(server(`{}`), "")))
		if left >= most || left == 0 {
			t.Errorf("%q left %s", query, left)
		}
	}
}

func TestOurOwnFaultsAreLeftToFailurePolicy(t *testing.T) {
	h, w := newHandler(t)
	w.Lister = listerFunc(func(context.Context) { panic("a bug") })
	if got := post(h, "", strings.NewReader(review(server(`{}`), ""))); got.Code != http.StatusInternalServerError {
		t.Errorf("a panic got HTTP %d", got.Code)
	}
	synctest.Test(t, func(t *testing.T) {
		h.Synced = make(chan struct{})
		if got := post(h, "", strings.NewReader(review(server(`{}`), ""))); got.Code != http.StatusServiceUnavailable {
			t.Errorf("a review before the caches are ready got HTTP %d", got.Code)
		}
	})
}

func FuzzReview(f *testing.F) {
	for _, c := range conformance.Cases()[:30] {
		f.Add(string(c.Config), `{}`)
	}
	for _, file := range []string{"invalid-config", "step-arguments", "template-reference", "visibility-ignored", "filter-unmatched", "step-unresolved"} {
		for _, c := range fixture.Cases(f, "../policy/testdata/"+file+".txtar") {
			var spec struct{ Config json.RawMessage }
			if _, change := c.Stage(f); json.Unmarshal(change.New.Manifest().Spec(), &spec) == nil {
				f.Add(string(spec.Config), string(spec.Config))
			}
		}
	}
	h, _ := newHandler(f)
	f.Fuzz(func(t *testing.T, config, old string) {
		ask(t, h, config)
		ask(t, h, review(server(config), ""))
		got := ask(t, h, review(server(config), `,"operation":"UPDATE","oldObject":`+server(old)))
		if config == old && json.Valid([]byte(config)) && !got.Allowed && got.Result.Code == http.StatusForbidden {
			t.Errorf("an unchanged update is denied: %s", got.Result.Message)
		}
	})
}

func TestAReviewWhoseCallerHasGoneAdmitsNothingAndIsLogged(t *testing.T) {
	h, _ := newHandler(t)
	var logged string
	h.Log = funcr.New(func(_, line string) { logged += line }, funcr.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, httptest.NewRequestWithContext(ctx, http.MethodPost, webhook.Path, strings.NewReader(review(calling("files_raed_file"), ""))))
	if recorder.Code != http.StatusServiceUnavailable || !strings.Contains(logged, `"namespace"="team" "name"="tools"`) {
		t.Errorf("got HTTP %d, and the log %q", recorder.Code, logged)
	}
}
