package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A configFile is the allow-list: all that the program is ever given. It is built from
// typed fields alone, so a key that we do not know never gets through.
type configFile struct {
	Name           string                   `json:"name"`
	GroupRef       string                   `json:"groupRef"`
	IncomingAuth   incomingAuth             `json:"incomingAuth"`
	OutgoingAuth   outgoingAuth             `json:"outgoingAuth"`
	Backends       []toolhive.StaticBackend `json:"backends"`
	Aggregation    aggregation              `json:"aggregation"`
	CompositeTools []toolhive.CompositeTool `json:"compositeTools"`
	CodeMode       toolhive.CodeMode        `json:"codeMode"`
	Operational    operational              `json:"operational"`
}

type incomingAuth struct {
	Type  string         `json:"type"`
	OIDC  oidc           `json:"oidc"`
	Authz toolhive.Authz `json:"authz"`
}

type oidc struct {
	Issuer             string `json:"issuer"`
	JWKSURL            string `json:"jwksUrl"`
	Audience           string `json:"audience"`
	JWKSAllowPrivateIP bool   `json:"jwksAllowPrivateIp"`
	InsecureAllowHTTP  bool   `json:"insecureAllowHttp"`
}

type outgoingAuth struct {
	Source string `json:"source"`
}

type aggregation struct {
	ConflictResolution toolhive.Strategy `json:"conflictResolution"`
	// ConflictResolutionConfig must be there, even if it is empty.
	ConflictResolutionConfig *toolhive.StrategyConfig `json:"conflictResolutionConfig"`
	DefaultToolVisibility    toolhive.Visibility      `json:"defaultToolVisibility"`
	ExcludeAllTools          bool                     `json:"excludeAllTools"`
	Tools                    []toolhive.WorkloadTools `json:"tools"`
}

type operational struct {
	Timeouts *toolhive.Timeouts `json:"timeouts"`
}

// configOf does what the operator would for the settings that are allowed. Origin is where the stand-ins and the issuer listen.
func configOf(server Server, origin string) (*configFile, error) {
	config := server.Config
	if err := requireWhole(config); err != nil {
		return nil, err
	}
	auth, err := incomingAuthOf(config.VMCP, server.Policies, origin)
	if err != nil {
		return nil, err
	}
	own := &config.VMCP.Spec.Config
	file := &configFile{
		Name: config.VMCP.Name, GroupRef: cmp.Or(config.VMCP.Group(), own.GroupRef, config.VMCP.Name),
		IncomingAuth: auth, Aggregation: aggregationOf(config), Operational: operational{own.Operational.Timeouts},
		// With any other source, or with no backend, the program looks for real workloads.
		OutgoingAuth: outgoingAuth{Source: "inline"},
	}
	for i, b := range server.standIns() {
		file.Backends = append(file.Backends, toolhive.StaticBackend{Name: b.Name, URL: origin + backendPath(i), Transport: resolve.StreamableHTTP})
	}
	for _, c := range config.Composites {
		file.CompositeTools = append(file.CompositeTools, compositeOf(*c.CompositeTool, config))
	}
	if config.CodeMode {
		file.CodeMode = own.CodeMode
	}
	return file, nil
}

// requireWhole fails if the file would lack something that shapes the vMCP's tools.
func requireWhole(config *resolve.Config) error {
	for _, missing := range config.Missing {
		if missing.Ref.Kind.ShapesTools() {
			return fmt.Errorf("%s was not found", missing.Ref)
		}
	}
	for _, obj := range config.Objects {
		if obj.Manifest().Malformed != nil {
			return fmt.Errorf("%s cannot be decoded", toolhive.RefTo(obj))
		}
	}
	if slices.ContainsFunc(config.Entries, func(e resolve.ToolsEntry) bool { return e.OverLimit }) {
		return fmt.Errorf("its tool configs are over the limit of %d items", resolve.MaxToolConfigItems)
	}
	return nil
}

func incomingAuthOf(v *toolhive.VirtualMCPServer, policies *authz.Policies, origin string) (incomingAuth, error) {
	auth := incomingAuth{Type: toolhive.AuthAnonymous}
	if !v.IsAnonymous() {
		auth.Type = toolhive.AuthOIDC
		auth.OIDC = oidc{Issuer: origin, JWKSURL: origin + keysPath, Audience: AudienceOf(v), JWKSAllowPrivateIP: true, InsecureAllowHTTP: true}
	}
	switch {
	case policies == nil:
	case policies.Set == nil || len(policies.Texts) == 0:
		return auth, policies.Err()
	default:
		auth.Authz = toolhive.Authz{
			Type: "cedar", ClaimNames: policies.ClaimNames,
			InlineAuthz: toolhive.InlineAuthz{Policies: policies.Texts, EntitiesJSON: policies.Entities},
		}
	}
	return auth, nil
}

// AudienceOf returns what the vMCP demands of a token's claim aud.
func AudienceOf(v *toolhive.VirtualMCPServer) string {
	auth := tooldiff.IncomingAuthOf(v)
	return cmp.Or(auth.ConfigRef.Audience, auth.Inline.Audience, v.Name)
}

func aggregationOf(config *resolve.Config) aggregation {
	a := aggregation{
		ConflictResolution: config.Strategy, DefaultToolVisibility: config.Visibility, ExcludeAllTools: config.ExcludeAll,
		ConflictResolutionConfig: &toolhive.StrategyConfig{PrefixFormat: &config.PrefixFormat, PriorityOrder: config.PriorityOrder},
	}
	for _, entry := range config.Entries {
		tools := toolhive.WorkloadTools{Workload: entry.Workload, Filter: entry.Filter, ExcludeAll: entry.ExcludeAll}
		if len(entry.Overrides) > 0 {
			tools.Overrides = map[string]toolhive.Override{}
		}
		for name, placed := range entry.Overrides {
			tools.Overrides[name] = placed.Override
		}
		a.Tools = append(a.Tools, tools)
	}
	return a
}

// compositeOf prunes a composite and fills in its defaults, as the API server would.
func compositeOf(c toolhive.CompositeTool, config *resolve.Config) toolhive.CompositeTool {
	if c.Annotations != (toolhive.Annotations{}) && !config.Release.Has(release.CompositeAnnotations) {
		c.Annotations = toolhive.Annotations{}
	}
	c.Steps = slices.Clone(c.Steps)
	for i := range c.Steps {
		step := &c.Steps[i]
		step.Type = cmp.Or(step.Type, toolhive.StepTool)
		if step.OnError != (toolhive.OnError{}) && step.OnError.Action == "" {
			options := *step.StepOptions
			options.OnError.Action = "abort"
			step.StepOptions = &options
		}
	}
	return c
}

var writeOptions = json.JoinOptions(
	jsonutil.Lenient, json.Deterministic(true), json.OmitZeroStructFields(true),
	json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, d toolhive.Duration) error {
		return enc.WriteToken(jsontext.String(d.Text))
	})),
)

// render returns the file's text. That goes through the operator's YAML library, which
// alters some numbers and texts. A vMCP that is a file itself has no operator.
func (f *configFile) render(standalone bool) ([]byte, error) {
	data, err := json.Marshal(f, writeOptions)
	if err != nil || standalone {
		return data, err
	}
	var document any
	if err := json.Unmarshal(data, &document, jsonutil.Lenient); err != nil {
		return nil, err
	}
	return yaml.Marshal(document)
}

// ErrUnreadable is the error for a vMCP that no program could start.
var ErrUnreadable = errors.New("the operator would write a configuration that is not valid YAML, as it does for a text that starts with a blank line")

// readBack returns the vMCP that the program will find in a file.
func readBack(file []byte, of *toolhive.VirtualMCPServer) (*toolhive.VirtualMCPServer, error) {
	var document any
	if yaml.Unmarshal(file, &document) != nil {
		return nil, ErrUnreadable
	}
	config, err := json.Marshal(document, jsonutil.Lenient, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	v, _ := toolhive.WithSpec(of, fmt.Appendf(nil, `{"config":%s}`, config)).(*toolhive.VirtualMCPServer)
	v.Standalone = true
	if bad := v.Manifest().Malformed; bad != nil {
		return nil, errors.New("its configuration is over vmcp-guard's limits once its definitions are written out")
	}
	return v, requireNoReferences(v.Spec.Config.CompositeTools)
}

// requireNoReferences fails if a schema could make the program fetch a URL or read a file.
func requireNoReferences(composites []toolhive.CompositeTool) error {
	for _, c := range composites {
		schemas := []toolhive.JSON{c.Parameters}
		for i := range c.Steps {
			for step := &c.Steps[i]; step != nil; step = step.Step {
				schemas = append(schemas, step.Schema)
			}
		}
		for _, schema := range schemas {
			if err := workflow.RequireSelfContained(schema); err != nil {
				return fmt.Errorf("composite %s has a schema that is not safe to run: %w", text.Quote(c.Name), err)
			}
		}
	}
	return nil
}
