//go:build unix

package stdio_test

import (
	"net/http"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/stdio"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

func TestAServerThatExitsAtTheProbeIsStartedAgain(t *testing.T) {
	server, err := stdio.New("sh testdata/exits-at-the-probe.sh", "")
	if err != nil {
		t.Fatal(err)
	}
	server.Begin()
	defer server.Stop()
	cache := discovery.NewCache(&discovery.Client{Via: func(*resolve.Backend) http.RoundTripper { return server }}, discovery.Options{})
	defer cache.Close()

	backend := &resolve.Backend{Endpoint: resolve.Endpoint{URL: "http://backend.invalid"}}
	got := discovery.Patient{Cache: cache}.ListOnce(t.Context(), backend)
	want := catalog.Conversation{Era: catalog.Handshake, OnlyEra: true, FailedList: catalog.PromptsList, Announced: catalog.Capabilities{Tools: true, Prompts: true}}
	if !slices.Equal(slices.Collect(got.Names), []string{"read"}) || got.Conversation != want {
		t.Errorf("got %+v", got)
	}
}
