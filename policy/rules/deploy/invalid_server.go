// The part of invalid-config that reads a vMCP's settings beyond its tools. This
// file has what their checks share, and the checks of names and references.

package deploy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A serverCheck is invalid-config at work on one vMCP's settings.
type serverCheck struct {
	*facts.Facts
	found *finding.Report
	vmcp  *toolhive.VirtualMCPServer
	spec  *toolhive.VMCPSpec
	pod   *toolhive.Pod
}

func checkServer(facts *facts.Facts, r *finding.Report) {
	v := facts.Config.VMCP
	c := serverCheck{Facts: facts, found: r, vmcp: v, spec: &v.Spec, pod: facts.Specs.Pod()}
	c.checkOperations()
	if v.Standalone {
		c.checkStandalone()
		return
	}
	c.checkSchema()
	c.checkNames()
	c.checkSessions()
	c.checkIncomingAuth()
	c.checkOutgoingAuth()
	c.checkAuthServer()
	c.checkUpstreamFilter()
	c.checkTelemetry()
	c.checkPod()
}

// fail reports a problem that the vMCP's own text proves.
func (c serverCheck) fail(o finding.Failure, path *toolhive.Path, problem, remedy string, fixes ...finding.Fix) {
	c.found.Add(o.At(c.Config.In(path), problem, remedy, fixes...))
}

// failWith reports a problem in which another object takes part.
func (c serverCheck) failWith(other toolhive.Object, o finding.Failure, path *toolhive.Path, problem, remedy string) {
	f := o.At(c.Config.In(path), problem, remedy)
	f.Related = []toolhive.Ref{toolhive.RefTo(other)}
	c.found.Add(f)
}

// failBefore reports a problem that the releases without some behaviour have, and in which further objects may take part.
func (c serverCheck) failBefore(cure release.Behaviour, f finding.Finding, related ...toolhive.Ref) {
	if !c.Config.Release.Has(cure) {
		f.Related = related
		c.found.Add(f)
	}
}

// failUnlessOneOf reports a word that is none of those that ToolHive knows.
func (c serverCheck) failUnlessOneOf(o finding.Failure, path *toolhive.Path, written string, words ...string) {
	if slices.Contains(words, written) {
		return
	}
	place := c.Config.In(path)
	near := c.found.Suggest(written, slices.Values(words))
	f := o.At(place, text.Quote(written)+" is not a value that ToolHive knows here.", near.Or("Use one of "+strings.Join(words, ", ")+"."), near.AsValue(place)...)
	f.Masks = true
	c.failBefore(release.UnmodelledInput, f)
}

var variable = regexp.MustCompile(`\$\{[^{}]*\}`)

// withoutVariables returns what is sure of a value. So https://login.${DOMAIN} is an https URL, and https://${HOST} may be none.
func withoutVariables(value string) string { return variable.ReplaceAllString(value, "") }

// unfilled reports whether some value has a placeholder such as ${NAME}, and so cannot be compared with another.
func unfilled(values ...string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, "${") })
}

func (c serverCheck) checkNames() {
	if problem, longest := resolve.ServiceProblem(c.Config.Root); problem != "" {
		c.fail(" Clients could not reach the vMCP.", toolhive.NamePath, problem+".", fmt.Sprintf("Give the vMCP a name of at most %d characters, with no dot.", longest))
	}
	if account := c.spec.ServiceAccount; account != nil && *account != "" && len(validation.IsDNS1123Subdomain(*account)) > 0 {
		c.fail(finding.NotDeployed, toolhive.SpecPath.Child("serviceAccount"), text.Quote(*account)+" cannot be the name of a ServiceAccount.",
			"Use lower-case letters, digits, hyphens and dots.")
	}
}

// checkCABundle checks the ConfigMap of authorities that a referenced object names.
// The operator mounts it as a volume whose name is the ConfigMap's, behind a prefix.
func (c serverCheck) checkCABundle(holder toolhive.Object, reference *toolhive.Path, bundle *toolhive.CABundleRef) {
	if bundle == nil {
		return
	}
	const longest = validation.DNS1123LabelMaxLength - len("oidc-ca-bundle-")
	name := bundle.ConfigMapRef.Name
	subject := "the caBundleRef of " + toolhive.RefTo(holder).String()
	switch {
	case name == "":
		c.failWith(holder, finding.NotDeployed, reference, subject+" names no ConfigMap.", "Set its configMapRef.name.")
	case len(name) > longest:
		c.failWith(holder, finding.NotDeployed, reference, fmt.Sprintf("%s names a ConfigMap of %d characters, and the limit is %d.", subject, len(name), longest),
			"Use a ConfigMap with a shorter name.")
	case strings.Contains(name, "."):
		problem := fmt.Sprintf("%s names the ConfigMap %s, and the volume that is named after it may not have a dot.", subject, text.Quote(name))
		c.failBefore(release.VolumeNamesLoseDots, finding.NotDeployed.At(c.Config.In(reference), problem, "Use a ConfigMap with no dot in its name."), toolhive.RefTo(holder))
	}
}

func (c serverCheck) checkTelemetry() {
	if c.spec.TelemetryConfigRef == nil {
		return
	}
	ref := toolhive.Ref{Kind: toolhive.KindTelemetryConfig, Name: c.spec.TelemetryConfigRef.Name}
	config, _ := c.Config.Namespace.Get(ref).(*toolhive.MCPTelemetryConfig)
	if config == nil || config.Spec.OpenTelemetry == nil {
		return
	}
	path := toolhive.SpecPath.Child("telemetryConfigRef")
	collector := config.Spec.OpenTelemetry
	if collector.Endpoint != "" && !collector.Tracing.Enabled && !collector.Metrics.Enabled {
		c.failWith(config, finding.NotDeployed, path, ref.String()+" has an endpoint, with neither tracing nor metrics enabled.", "Enable one of them, or remove the endpoint.")
	}
	if collector.CABundleRef != nil && collector.Insecure {
		c.failWith(config, finding.NotDeployed, path, ref.String()+" has both caBundleRef and insecure: true.", "Remove one of the two.")
	}
	c.checkCABundle(config, path, collector.CABundleRef)
}
