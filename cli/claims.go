package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// claimsFlag is --claims. Its claims are nil unless it is given.
type claimsFlag struct{ claims authz.Claims }

func (f *claimsFlag) Set(value string) (err error) {
	f.claims, err = authz.ParseClaims(value)
	return err
}

func (*claimsFlag) String() string { return "" }

func (*claimsFlag) Type() string { return "JSON" }

func (in *input) addClaimsFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&in.caller, "claims", `apply the Cedar policies for a caller with these token claims, such as '{"sub":"ada","groups":["dev"]}'`)
}

// noConfigMaps stands in for a cluster. The engine asks it only for what the files lack.
type noConfigMaps struct{}

func (noConfigMaps) ConfigMapValue(context.Context, string, toolhive.KeyRef, time.Time) (string, error) {
	return "", errors.New("is not among the files (one from a configMapGenerator keeps its name only with disableNameSuffixHash)")
}

func (s *session) configMaps() engine.ConfigMapReader {
	if s.kube == nil {
		return noConfigMaps{}
	}
	return cluster.NewConfigMaps(s.kube.Reader, s.timeout)
}

// usersOfConfigMap returns the vMCPs that take their policies from an object, which may be of any kind.
func (v *view) usersOfConfigMap(ref toolhive.Ref) []*toolhive.VirtualMCPServer {
	if ref.Kind != toolhive.KindConfigMap {
		return nil
	}
	var users []*toolhive.VirtualMCPServer
	for _, obj := range v.All(toolhive.KindVMCP) {
		server, _ := obj.(*toolhive.VirtualMCPServer)
		if key := authz.ConfigMapOf(server); key != nil && key.Name == ref.Name {
			users = append(users, server)
		}
	}
	return users
}

// placeholdersInAccess returns those that a finding about policies or rate limits may rest on, outside its own field.
func (j *judgement) placeholdersInAccess(f *policy.Finding) []string {
	aboutNames := f.Rule == policy.PolicyUnmatched || f.Rule == policy.PolicyBypass || f.Rule == policy.RestrictionIgnored && len(f.Parts) > 0
	if aboutNames && j.unfilled != nil {
		return j.unfilled
	}
	i := slices.IndexFunc(f.Related, func(ref toolhive.Ref) bool { return ref.Kind == toolhive.KindConfigMap })
	if i < 0 {
		return nil
	}
	if d := j.view.documents[f.Related[i]]; d != nil && d.HasPlaceholders() {
		return text.Distinct(manifest.Placeholders(string(d.JSON())))
	}
	return nil
}
