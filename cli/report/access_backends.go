// What an inventory says of a vMCP beside its tools: its login, and its backends.

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A Login is how a vMCP's callers prove who they are.
type Login struct {
	// Type is "anonymous", "oidc" or "local".
	Type string `json:"type"`
	// ServiceAccounts is set if the tokens are those of Kubernetes' service accounts.
	ServiceAccounts bool   `json:"serviceAccounts,omitzero"`
	Issuer          string `json:"issuer,omitzero"`
	// Audience is the one that a token must be for.
	Audience string `json:"audience,omitzero"`
	// Upstreams are the providers to which the vMCP's own auth server sends its users.
	Upstreams []string `json:"upstreams,omitempty"`
}

// LoginOf reads a vMCP's login, from its own settings and from those that it refers to.
func LoginOf(config *resolve.Config) Login {
	auth := tooldiff.IncomingAuthOf(config.VMCP)
	login := Login{Type: cmp.Or(auth.Type, toolhive.AuthAnonymous)}
	if login.Type != toolhive.AuthOIDC {
		return login
	}
	login.Issuer = auth.Inline.Issuer
	login.Audience = cmp.Or(auth.ConfigRef.Audience, auth.Inline.Audience)
	if shared := config.OIDCConfig; shared != nil {
		login.ServiceAccounts = shared.Spec.KubernetesServiceAccount != nil
		login.Issuer = cmp.Or(shared.Spec.KubernetesServiceAccount, shared.Spec.Inline, &toolhive.OIDCProvider{}).Issuer
	}
	if server := config.VMCP.Spec.AuthServerConfig; server != nil {
		login.Upstreams = server.UpstreamNames()
	}
	return login
}

func (l Login) String() string {
	switch l.Type {
	case toolhive.AuthAnonymous, toolhive.AuthLocal:
		return "none (" + l.Type + ")"
	case toolhive.AuthOIDC:
	default:
		return word(l.Type)
	}
	phrase := "OIDC token"
	if l.ServiceAccounts {
		phrase = "service account token"
	}
	if l.Issuer != "" {
		phrase += " from " + address(l.Issuer)
	}
	if l.Audience != "" {
		phrase += " for " + address(l.Audience)
	}
	if len(l.Upstreams) > 0 {
		phrase += ", after a login at " + quoteEach(l.Upstreams)
	}
	return phrase
}

var addressMarks = strings.NewReplacer(":", "", "@", "")

// address quotes an image or a URL unless it is plain.
func address(s string) string {
	if bare := addressMarks.Replace(s); word(bare) == bare {
		return s
	}
	return word(s)
}

// quoteEach lists every name, however many there are.
func quoteEach(names []string) string {
	return strings.Join(each.Map(names, text.Quote), ", ")
}

// imageOf returns "" for a backend that runs elsewhere.
func imageOf(b *surface.Backend) string {
	if b.Workload == nil {
		return ""
	}
	return b.Workload.Body().Spec.Image
}

func imagesOf(s *surface.Surface) map[string]string {
	images := map[string]string{}
	for _, b := range s.Backends {
		if image := imageOf(b); image != "" {
			images[b.Name] = image
		}
	}
	return images
}

// A HiddenBackend is one that shows no tool, and whose prompts or resources the vMCP serves all the same.
type HiddenBackend struct {
	Name string `json:"name"`
	// Exposes has "prompts", "resources" or both.
	Exposes []string `json:"exposes"`
	// Known is false if no listing has shown whether the backend offers them.
	Known bool `json:"known"`
}

func hiddenBackendsOf(s *surface.Surface, policies *authz.Policies) []HiddenBackend {
	prompts, resources := policies.MayAllow(authz.Prompts), policies.MayAllow(authz.Resources)
	var hidden []HiddenBackend
	for _, b := range s.Backends {
		if !isHidden(s, b) || b.Loss != nil {
			continue
		}
		announced := b.Catalog.Announced
		h := HiddenBackend{Name: b.Name, Known: announced.Known()}
		if prompts && (announced.Prompts || !h.Known) {
			h.Exposes = append(h.Exposes, "prompts")
		}
		if resources && (announced.Resources || !h.Known) {
			h.Exposes = append(h.Exposes, "resources")
		}
		if len(h.Exposes) > 0 {
			hidden = append(hidden, h)
		}
	}
	return hidden
}

// isHidden reports whether the settings let none of a backend's tools through.
func isHidden(s *surface.Surface, b *surface.Backend) bool {
	isVisible := func(t surface.Tool) bool { return t.Visible() }
	return s.Hides(b) != surface.NotHidden || len(b.Tools) > 0 && !slices.ContainsFunc(b.Tools, isVisible)
}

// describeHidden returns one sentence for the backends that expose the same.
func describeHidden(backends []HiddenBackend) []string {
	var exposed []string
	names := map[string][]string{}
	for _, b := range backends {
		what := "the " + strings.Join(b.Exposes, " and ") + " on offer there"
		if !b.Known {
			what = "any " + strings.Join(b.Exposes, " and ") + " on offer there"
		}
		if names[what] == nil {
			exposed = append(exposed, what)
		}
		names[what] = append(names[what], b.Name)
	}
	sentences := make([]string, len(exposed))
	for i, what := range exposed {
		sentences[i] = fmt.Sprintf("It hides the tools of %s, but still exposes %s.", quoteEach(names[what]), what)
	}
	return sentences
}
