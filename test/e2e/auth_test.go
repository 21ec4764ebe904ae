package e2e

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

const keyHeader = "X-Api-Key"

// setSecret creates or rotates a Secret with the one key "key".
func (s *space) setSecret(name, value string) {
	s.t.Helper()
	s.do(fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {key: %s}", name, value), "apply", "--filename", "-")
}

// injects is an MCPExternalAuthConfig that sends the Secret of the same name.
func injects(name string) manifest {
	return object("MCPExternalAuthConfig", name, fmt.Sprintf(
		"{type: headerInjection, headerInjection: {headerName: %s, valueSecretRef: {name: %s, key: key}}}", keyHeader, name))
}

func (s *space) serveWithKey(key string) *mcpserver.Backend {
	return s.serve(mcpserver.Options{Tools: tools(readTool, writeTool), Headers: map[string]string{keyHeader: key}})
}

func TestInjectedHeaderIsSentAndItsRotationPickedUp(t *testing.T) {
	s := newSpace(t)
	webhook := s.guard("--secret-namespaces", s.namespace, noCachedLists)
	s.setSecret("own", "s3cret-one")
	s.given(injects("own"))
	files := s.member(cluster.Backend{Name: "files", Spec: "externalAuthConfigRef: {name: own}"}, s.serveWithKey("s3cret-one"))
	live(s, "files")

	// Only a listing with the new key can show the new tool.
	files.SetHeaders(map[string]string{keyHeader: "s3cret-two"})
	files.SetTools(mcpserver.Tool("purge", mcpserver.Destructive))
	s.setSecret("own", "s3cret-two")
	s.try(vmcp(allowAll, readOnlyFlow("files_purge")), denied("annotation-contradiction").notSaying("s3cret"))
	if strings.Contains(webhook.Logs(), "s3cret") {
		t.Error("a Secret's value is in the log")
	}
}

func TestCredentialPrecedence(t *testing.T) {
	t.Parallel()
	root := spaceIn(t, shared)
	root.guard("--secret-namespaces", root.namespace)
	for _, name := range []string{"own", "named", "fallback"} {
		root.setSecret(name, name)
		root.given(injects(name))
	}
	ref := func(name string) string {
		return "{type: externalAuthConfigRef, externalAuthConfigRef: {name: " + name + "}}"
	}

	for group, tc := range map[string]struct {
		source        string
		hasOwn, named bool
		want          string
	}{
		"discovered-own":  {"discovered", true, false, "own"},
		"inline-fallback": {"inline", false, false, "fallback"},
		"inline-named":    {"inline", true, true, "named"},
	} {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			s := root.in(t)
			expect.NoError(t, s.cluster.CreateGroup(t.Context(), s.namespace, group))
			b := cluster.Backend{Name: group, Group: group}
			if tc.hasOwn {
				b.Spec = "externalAuthConfigRef: {name: own}"
			}
			s.member(b, s.serveWithKey(tc.want))
			auth := "source: " + tc.source + ", default: " + ref("fallback")
			if tc.named {
				auth += ", backends: {" + group + ": " + ref("named") + "}"
			}
			m := vmcp(allowAll, readOnlyFlow(group+"_write")).withSpec("outgoingAuth: {" + auth + "}")
			m.spec = strings.Replace(m.spec, team, group, 1)
			s.try(m, denied("annotation-contradiction"))
		})
	}
}

func TestDefaultCredentialsReachADiscoveredBackendOnALaterRelease(t *testing.T) {
	s := newSpace(t)
	s.guard("--secret-namespaces", s.namespace, "--toolhive-version", "v0.69.1")
	s.setSecret("fallback", "s3cret")
	s.given(injects("fallback"))
	s.member(cluster.Backend{Name: "files"}, s.serveWithKey("s3cret"))

	const byDefault = "outgoingAuth: {default: {type: externalAuthConfigRef, externalAuthConfigRef: {name: fallback}}}"
	s.try(vmcp(allowAll, readOnlyFlow("files_write")).withSpec(byDefault), denied("annotation-contradiction"))
	s.apply(vmcp(allowAll, readOnlyFlow("files_read")).withSpec(byDefault), silent)
	s.try(vmcp(allowAll, readOnlyFlow("files_write")), warned("unverified").saying("401"))
}

func TestCatalogIsNotSharedAcrossCredentials(t *testing.T) {
	s := newSpace(t)
	s.guard("--secret-namespaces", s.namespace)
	s.setSecret("own", "s3cret")
	s.given(injects("own"))
	s.member(cluster.Backend{Name: "files"}, s.serveWithKey("s3cret"))

	anonymous := vmcp(allowAll, readOnlyFlow("files_write"))
	s.try(anonymous.withSpec("outgoingAuth: {source: inline, default: {type: externalAuthConfigRef, externalAuthConfigRef: {name: own}}}"),
		denied("annotation-contradiction"))
	s.apply(anonymous, warned("unverified").saying("401"))
}

func TestEntryWithForwardedHeadersAndCABundle(t *testing.T) {
	s := newSpace(t)
	s.guard("--secret-namespaces", s.namespace)
	server := s.watch(mcpserver.StartTLS(mcpserver.Options{
		Tools:   tools(readTool, writeTool),
		Headers: map[string]string{keyHeader: "s3cret", "X-Tenant": "blue"},
	}))
	s.setSecret("forwarded", "s3cret")
	s.member(cluster.Backend{Kind: cluster.MCPServerEntry, Name: "files", Spec: `
headerForward:
  addPlaintextHeaders: {X-Tenant: blue}
  addHeadersFromSecret: [{headerName: X-Api-Key, valueSecretRef: {name: forwarded, key: key}}]`}, server)
	s.try(vmcp(allowAll, readOnlyFlow("files_read")), warned("annotation-unverifiable").saying("certificate"))

	s.do("", "create", "configmap", "roots", "--from-literal", "ca.crt="+string(server.Server.CABundle()))
	s.do("", "patch", "mcpserverentry/files", "--type=merge", `--patch={"spec": {"caBundleRef": {"configMapRef": {"name": "roots", "key": "ca.crt"}}}}`)
	live(s, "files")
}

func TestSecretsAreReadOnlyWhereTheAdministratorAllows(t *testing.T) {
	s := newSpace(t)
	s.setSecret("own", "s3cret")
	s.given(injects("own"))
	files := s.member(cluster.Backend{Name: "files", Spec: "externalAuthConfigRef: {name: own}"}, s.serveWithKey("s3cret"))
	s.try(vmcp(allowAll, readOnlyFlow("files_write")), warned("unverified").saying("files", "Secret"))
	if files.Listings() != 0 {
		t.Error("the Secret was used")
	}
}

func TestBackendThatNeedsAUsersTokenIsUnverified(t *testing.T) {
	s := newSpace(t)
	s.member(cluster.Backend{Name: "oidc"}, s.serveWithKey("a user's token"))
	s.try(vmcp(allowAll, readOnlyFlow("oidc_read")), warned("unverified").saying("oidc", "401", cluster.ToolDefinitions))

	// Following that advice turns the checks back on. But the vMCP gets a 401 too, unless it passes its callers' headers on.
	s.do("", "annotate", "mcpserver/oidc", cluster.ToolDefinitions+"=["+string(readTool)+"]")
	s.try(vmcp(allowAll, readOnlyFlow("oidc_read")), warned("tool-dropped").saying("oidc", "401"))
	s.try(vmcp(allowAll, readOnlyFlow("oidc_read"), "passthroughHeaders: [X-Key]"), silent)

	// The small CRDs have no tokenExchange block, and the real ones require it.
	exchange := object("MCPExternalAuthConfig", "exchange",
		"{type: tokenExchange, tokenExchange: {audience: files, tokenUrl: 'https://127.0.0.1/token'}}")
	expect.NoError(t, s.cluster.Client.Create(t.Context(), exchange.in(s)))
	s.member(cluster.Backend{Name: "files", Spec: "externalAuthConfigRef: {name: exchange}"}, s.serveWithKey("a user's token"))
	s.try(vmcp(allowAll, readOnlyFlow("files_read")), warned("tool-dropped", "unverified").saying("files", "token"))
}
