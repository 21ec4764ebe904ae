package toolhive

import (
	"cmp"
	"maps"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// workloadReferences are all the ways in which a workload names another object that we read.
type workloadReferences struct {
	ToolConfig  NameRef `json:"toolConfigRef"`
	Credentials NameRef `json:"externalAuthConfigRef"`
	AuthServer  NameRef `json:"authServerRef"`
	OIDC        NameRef `json:"oidcConfigRef"`
	Authz       NameRef `json:"authzConfigRef"`
	Telemetry   NameRef `json:"telemetryConfigRef"`
	Policies    struct {
		ConfigMap KeyRef `json:"configMap"`
	} `json:"authzConfig"`
}

// ReferencesOfWorkload returns the objects that a workload names and that we read, with the key that it uses of a ConfigMap.
func ReferencesOfWorkload(w Object) map[Ref]string {
	var named workloadReferences
	_ = json.Unmarshal(w.Manifest().Spec(), &named, jsonutil.Lenient) // A value of the wrong type is a finding of the rules.
	policies := named.Policies.ConfigMap
	refs := map[Ref]string{
		{Kind: KindToolConfig, Name: named.ToolConfig.Name}:     "",
		{Kind: KindAuthConfig, Name: named.Credentials.Name}:    "",
		{Kind: KindAuthConfig, Name: named.AuthServer.Name}:     "",
		{Kind: KindOIDCConfig, Name: named.OIDC.Name}:           "",
		{Kind: KindAuthzConfig, Name: named.Authz.Name}:         "",
		{Kind: KindTelemetryConfig, Name: named.Telemetry.Name}: "",
		{Kind: KindConfigMap, Name: policies.Name}:              cmp.Or(policies.Key, DefaultAuthzKey),
	}
	maps.DeleteFunc(refs, func(ref Ref, _ string) bool { return ref.Name == "" })
	return refs
}
