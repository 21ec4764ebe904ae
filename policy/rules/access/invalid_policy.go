// The part of invalid-config that covers Cedar policies, and the part of unverified
// that says when they could not be checked.

package access

import (
	"fmt"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// InvalidPolicies reports the Cedar policies and entities with which the vMCP would not start.
func InvalidPolicies(facts *facts.Facts) []finding.Finding {
	policies := facts.Policies
	if policies == nil || policies.Set == nil {
		return nil
	}
	var r finding.Report
	for _, fault := range policies.Faults {
		f := describeFault(facts, fault)
		f.Key = finding.Key("policies", policies.Holder.String(), f.Key)
		f.Fatal = true
		f.Masks = true
		if policies.ConfigMap != nil && f.Place.Path.Equal(policies.ListAt.Path) {
			f.Related = []toolhive.Ref{policies.Holder}
		}
		r.Add(f)
	}
	for _, p := range policies.Statements {
		if isRefused(facts, p) {
			f := inPolicy(facts, p.Position, "statements", "ToolHive refuses a policy string that has more than one statement."+string(finding.PodExits))
			f.Remedy, f.Fixes = separateStatements(facts, p)
			f.Fatal = true
			f.Masks = true
			r.Add(f)
		}
	}
	return r.Findings()
}

func describeFault(facts *facts.Facts, fault authz.Fault) finding.Finding {
	const wontDeploy = " The operator would not deploy a vMCP with it."
	policies := facts.Policies
	problem := text.Plain(strings.TrimPrefix(fault.Problem, "parser error: "), 200)
	inConfigMap := ""
	if policies.ConfigMap != nil {
		inConfigMap = "in " + policies.Holder.String() + ", "
	}
	f := finding.Finding{Place: policies.ListAt}
	switch fault.Part {
	case authz.Statement:
		problem = strings.ReplaceAll(problem, "<input>:", "")
		f = inPolicy(facts, fault.Position, "syntax", "the policy is not valid Cedar: "+problem+"."+string(finding.PodExits))
		f.Remedy = "Correct it."
		ended := strings.TrimSpace(policies.Texts[fault.Position]) + ";"
		if authz.IsStatement(ended) {
			f = inPolicy(facts, fault.Position, "syntax", "the policy is not valid Cedar, since nothing ends it."+string(finding.PodExits))
			f.Remedy = "End it with a semicolon."
			f.Fixes = rewritePolicy(facts, fault.Position, ended, true)
		}
	case authz.EmptyList:
		f.Key = "empty"
		f.Message = inConfigMap + "there is no policy, and ToolHive runs no vMCP with an empty list of them."
		f.Remedy = "List at least one directly under policies."
	case authz.Entities:
		f.Place = policies.EntitiesAt
		f.Key = "entities"
		f.Message = inConfigMap + "the entities are not valid: " + problem + "." + string(finding.PodExits)
		f.Remedy = `Write a JSON array of Cedar entities, or "[]".`
	case authz.GroupType:
		f.Place = policies.GroupTypeAt
		f.Key = "group type"
		f.Message = fmt.Sprintf("%s cannot be the entity type of groups.%s", text.Quote(policies.GroupEntityType), string(finding.PodExits))
		f.Remedy = "Use a Cedar identifier with no namespace, such as Group."
	case authz.File:
		f.Key = "file"
		f.Message = fmt.Sprintf("the key %s of %s %s.%s", text.Quote(policies.ConfigMap.Key), policies.Holder, problem, wontDeploy)
		f.Remedy = `Write it as {"version": "1.0", "type": "cedarv1", "cedar": {"policies": [...]}}.`
	case authz.WrongType:
		f.Key = "type"
		f.Message = "this value " + problem + "." + wontDeploy
		f.Remedy = "Correct it."
	}
	return f
}

// rewritePolicy returns the fix that replaces a policy string, or none for one in a ConfigMap.
func rewritePolicy(facts *facts.Facts, position int, policy string, certain bool) []finding.Fix {
	policies := facts.Policies
	if policies.ConfigMap != nil {
		return nil
	}
	return []finding.Fix{{Edits: []finding.Edit{finding.Set(policies.At(position), policy)}, Certain: certain}}
}

// UncheckedPolicies reports policies that could not be read, or that are past a limit.
func UncheckedPolicies(facts *facts.Facts) []finding.Finding {
	policies := facts.Policies
	if policies == nil {
		return nil
	}
	f := finding.Finding{Place: policies.ListAt, Key: finding.Key("policies", policies.Holder.String())}
	switch {
	case policies.Set == nil && policies.ConfigMap != nil:
		f.Message = policies.Unread + ", so its policies are not checked. The operator deploys nothing until it can read them."
		f.Remedy = "Create it, or correct the reference."
	case policies.Set == nil:
		return nil // The rules about references report the object.
	case policies.OverLimit != "":
		f.Message = policies.Err().Error() + ", so they are not checked."
		f.Remedy = "Make them smaller."
		f.Masks = true
	case facts.Config.VMCP != nil && facts.Analysis() != nil && facts.Analysis().Err != nil:
		f = tooCostly(facts)
	default:
		return nil
	}
	return []finding.Finding{f}
}

func tooCostly(facts *facts.Facts) finding.Finding {
	return finding.Finding{
		Place: facts.Policies.ListAt, Key: finding.Key("policies", facts.Policies.Holder.String()),
		Related: []toolhive.Ref{facts.Config.Root}, Doubt: &finding.Doubt{NoEvidence: true},
		Message: authz.ErrTooCostly.Error() + ", so they are not checked.",
		Remedy:  "Use fewer policies, or fewer patterns in them.",
	}
}
