package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/webhook"
)

// BenchmarkReview is the handler alone, with warm tool lists, for profiling.
func BenchmarkReview(b *testing.B) {
	for _, s := range []shape{smallShape, largeShape} {
		b.Run(fmt.Sprint(s.backends, "-backends"), func(b *testing.B) {
			w := newWorld(b, s)
			w.review(b, "VirtualMCPServer", nil, func() json.RawMessage { return w.config(s, w.backends).manifest("server") })
		})
	}
}

// BenchmarkSharedChange is BenchmarkReview for changes to what 100 vMCPs use.
func BenchmarkSharedChange(b *testing.B) {
	w := newWorld(b, smallShape)
	shared := sharedObjects{w.generator, w.backends}
	toolConfig := shared.toolConfig()
	definition := shared.definition()
	for _, obj := range append(shared.users(100), toolConfig, definition) {
		w.Put(string(obj))
	}
	b.Run("definition", func(b *testing.B) { w.review(b, "VirtualMCPCompositeToolDefinition", definition, shared.definition) })
	b.Run("tool-config", func(b *testing.B) { w.review(b, "MCPToolConfig", toolConfig, shared.toolConfig) })
	b.Run("move", func(b *testing.B) {
		inGroup := func(name string) json.RawMessage {
			return marshal(newManifest("MCPServer", w.backends[2].name, struct {
				GroupRef ref `json:"groupRef"`
			}{ref{name}}))
		}
		w.review(b, "MCPServer", inGroup(group), func() json.RawMessage { return inGroup("other") })
	})
}

// A world has the backends of one shape, and the benchmark's guardrails.
type world struct {
	*fixture.World
	generator
	backends []backend
}

func newWorld(b *testing.B, s shape) *world {
	w := &world{World: fixture.New(b), generator: generator{rand.New(rand.NewPCG(1, 1))}}
	var guardrails guardrail.Flag
	expect.NoError(b, guardrails.Set(guardrailsFile()))
	w.Guardrails = guardrails.Guardrails
	w.backends = w.generator.backends(s)
	for _, backend := range w.backends {
		w.Put(fmt.Sprintf(`{"kind":"MCPServer","metadata":{"name":%q},"spec":{"groupRef":{"name":%q}},"lists":%s}`, backend.name, group, marshal(backend.tools)))
	}
	return w
}

// review times the admission of one new object after another. Old is nil for a creation.
func (w *world) review(b *testing.B, kind string, old json.RawMessage, next func() json.RawMessage) {
	operation := "UPDATE"
	if old == nil {
		operation = "CREATE"
	}
	synced := make(chan struct{})
	close(synced)
	handler := &webhook.Handler{Engine: &w.Engine, Store: &w.Store, Synced: synced, Deadline: time.Minute}
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		review := fmt.Appendf(nil, `{"request":{"namespace":%q,"operation":%q,"kind":{"group":"toolhive.stacklok.dev","kind":%q},"oldObject":%s,"object":%s}}`,
			fixture.Namespace, operation, kind, marshal(old), next())
		b.StartTimer()
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(b.Context(), http.MethodPost, webhook.Path, bytes.NewReader(review)))
		isMove := kind == "MCPServer"
		if isMove && !bytes.Contains(answer.Body.Bytes(), []byte("[step-unresolved]")) || !isMove && !isRight(answer.Body.Bytes(), true) {
			b.Fatal(answer.Body)
		}
	}
}
