package main

import (
	"bytes"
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

// BenchmarkReview is the handler alone, with warm catalogs, for profiling.
func BenchmarkReview(b *testing.B) {
	for _, s := range []shape{smallShape, largeShape} {
		b.Run(fmt.Sprint(s.backends, "-backends"), func(b *testing.B) {
			g, w := generator{rand.New(rand.NewPCG(1, 1))}, fixture.New(b)
			var guardrails guardrail.Flag
			expect.NoError(b, guardrails.Set(guardrailsFile()))
			w.Guardrails = guardrails.Guardrails
			backends := g.backends(s)
			for _, backend := range backends {
				w.Put(fmt.Sprintf(`{"kind":"MCPServer","metadata":{"name":%q},"spec":{"groupRef":{"name":%q}},"lists":%s}`, backend.name, group, marshal(backend.tools)))
			}
			w.Put(fmt.Sprintf(`{"kind":"MCPGroup","metadata":{"name":%q}}`, group))
			reviews := make([][]byte, 20)
			for i := range reviews {
				reviews[i] = fmt.Appendf(nil, `{"request":{"namespace":%q,"operation":"CREATE","kind":{"group":"toolhive.stacklok.dev","kind":"VirtualMCPServer"},"object":%s}}`,
					fixture.Namespace, g.config(s, backends).manifest("server"))
			}
			synced := make(chan struct{})
			close(synced)
			handler := &webhook.Handler{Engine: &w.Engine, Store: &w.Store, Synced: synced, Deadline: time.Minute}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				answer := httptest.NewRecorder()
				handler.ServeHTTP(answer, httptest.NewRequestWithContext(b.Context(), http.MethodPost, webhook.Path, bytes.NewReader(reviews[i%len(reviews)])))
				if !isRight(answer.Body.Bytes(), true) {
					b.Fatal(answer.Body)
				}
			}
		})
	}
}
