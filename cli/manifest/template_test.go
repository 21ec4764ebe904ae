package manifest

import (
	"slices"
	"testing"
)

func TestWouldDefineObject(t *testing.T) {
	const group = "toolhive.stacklok.dev/v1beta1"
	for text, want := range map[string]bool{
		"{{- if .Values.on }}\napiVersion: " + group + "\n":                                    true,
		"{% for x in y %}\nkind: MCPServer\n":                                                  true,
		"  - apiVersion: " + group + "\n    kind: {{ .kind }}\n    metadata:\n":                true,
		"  kind: MCPGroup # one\n  {{- with .x }}\n  metadata:\n":                              true,
		`manifest = { "apiVersion" = "` + group + `", "kind" = "MCPServer", "metadata" = {} }`: true,
		"  apiVersion = local.version\n  kind = \"VirtualMCPServer\"\n  metadata = {":          true,
		"{ kind: 'MCPRemoteProxy', apiVersion: v, spec: {} }":                                  true,

		"healthChecks:\n- apiVersion: " + group + "\n  kind: MCPServer\n  name: a\n":                        false,
		"kind: CustomResourceDefinition\nspec:\n  names:\n    kind: MCPServer\n    plural: mcpservers\n":    false,
		"kind: ClusterRole\nrules:\n- apiGroups: [toolhive.stacklok.dev]\n  resources: [virtualmcpservers]": false,
		"apiVersion: other.example.com/v1\nkind: MCPServer\nmetadata: {}\n":                                 false,
		"# A VirtualMCPServer has metadata, and a kind.\n":                                                  false,
	} {
		if got := wouldDefineObject([]byte(text)); got != want {
			t.Errorf("got %v for:\n%s", got, text)
		}
	}
}

func TestPlaceholdersAndLookalikes(t *testing.T) {
	for text, want := range map[string][]string{
		"https://<path:kv/login#host>/${REALM}":            {"${REALM}", "<path:kv/login#host>"},
		"$HOST:$(PORT)/__PATH__":                           {"$HOST", "$(PORT)", "__PATH__"},
		"$${KEPT} $$KEPT $5 $ref files__read__x":           nil,
		"%HOST% @@PORT@@ <realm> {{ PATH }}":               {"%HOST%", "@@PORT@@", "<realm>", "{{ PATH }}"},
		"caf%C3%A9 a@B.C {{ query }} ${{ .params.price }}": nil,
		"{{ $ITEM.name }}":                                 nil,
	} {
		if got := AllPlaceholders(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
