// The part of invalid-config that reads spec.podTemplateSpec. The API server
// stores any template in a vMCP, and checks it only in the operator's Deployment.

package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

var podSpecPath = toolhive.PodTemplatePath.Child("spec")

// operatorsVolumes are the prefixes of the volumes that the operator adds where the vMCP needs them.
var operatorsVolumes = []string{"ca-bundle-", "oidc-ca-bundle-", "otel-ca-bundle-", "authserver-", "redis-tls-ca-"}

func (c serverCheck) checkPod() {
	switch {
	case c.pod.Malformed != nil:
		c.found.Add(malformedFinding(c.Config.Root, c.pod.Malformed, finding.NotDeployed))
	case c.pod.MergeError != nil:
		c.failMasking(toolhive.PodTemplatePath, "the template cannot be merged with the operator's own.",
			"Give every container, volume and variable its name, every mount its mountPath, and every port its containerPort.")
	case c.pod.Merged != nil:
		c.checkPodMetadata()
		c.checkPodSpec(&c.pod.Merged.Spec)
	}
}

func (c serverCheck) failMasking(at *toolhive.Path, problem, remedy string, fixes ...finding.Fix) {
	f := finding.NotDeployed.At(c.Config.In(at), problem, remedy, fixes...)
	f.Masks = true
	c.found.Add(f)
}

func (c serverCheck) checkPodMetadata() {
	selector := map[string]string{
		"app": "virtualmcpserver", "app.kubernetes.io/name": "virtualmcpserver", "app.kubernetes.io/instance": c.vmcp.Name,
		"toolhive": "true", "toolhive-name": c.vmcp.Name,
	}
	metadata := toolhive.PodTemplatePath.Child("metadata")
	labels := c.pod.Merged.Labels
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if selected, isSelector := selector[name]; isSelector && selected != labels[name] && !unfilled(selected) {
			at := metadata.Child("labels").Child(name)
			c.fail(finding.NotDeployed, at, fmt.Sprintf("the operator selects its pods by this label, with the value %s.", text.Quote(selected)),
				"Remove it.", finding.CertainFix(finding.Remove(c.Config.In(at)))...)
		}
	}
	c.checkLabels(metadata.Child("labels"), labels)
	c.checkLabels(podSpecPath.Child("nodeSelector"), c.pod.Merged.Spec.NodeSelector)
	for _, name := range slices.Sorted(maps.Keys(c.pod.Merged.Annotations)) {
		if len(validation.IsQualifiedName(strings.ToLower(name))) > 0 {
			c.fail(finding.NotDeployed, metadata.Child("annotations").Child(name), "this cannot be the name of an annotation.", "Correct it.")
		}
	}
}

func (c serverCheck) checkLabels(at *toolhive.Path, labels map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if len(validation.IsQualifiedName(name)) > 0 || len(validation.IsValidLabelValue(labels[name])) > 0 {
			c.fail(finding.NotDeployed, at.Child(name), "this is not a valid label.", "In its name and its value, use at most 63 letters, digits, hyphens, underscores and dots.")
		}
	}
}

func (c serverCheck) checkPodSpec(spec *corev1.PodSpec) {
	if spec.RestartPolicy != "" && spec.RestartPolicy != corev1.RestartPolicyAlways {
		at := podSpecPath.Child("restartPolicy")
		c.fail(finding.NotDeployed, at, "the pods of a Deployment must always restart.", "Remove it.", finding.CertainFix(finding.Remove(c.Config.In(at)))...)
	}
	if spec.ActiveDeadlineSeconds != nil {
		at := podSpecPath.Child("activeDeadlineSeconds")
		c.fail(finding.NotDeployed, at, "the pods of a Deployment may not have a deadline.", "Remove it.", finding.CertainFix(finding.Remove(c.Config.In(at)))...)
	}
	c.checkServiceAccountToken(spec)
	for i, toleration := range spec.Tolerations {
		c.checkToleration(podSpecPath.Child("tolerations").At(i), toleration)
	}
	for i, volume := range c.pod.Patch.Spec.Volumes {
		c.checkPodName(podSpecPath.Child("volumes").At(i), volume.Name)
	}
	volumes := sets.New[string]()
	for _, volume := range spec.Volumes {
		volumes.Insert(volume.Name)
	}
	c.checkContainers("containers", c.pod.Patch.Spec.Containers, spec.Containers, volumes)
	c.checkContainers("initContainers", c.pod.Patch.Spec.InitContainers, spec.InitContainers, volumes)
	if len(spec.Containers) == 0 {
		c.fail(finding.NotDeployed, podSpecPath.Child("containers"), "this takes away the operator's container.", "Remove it.")
	}
}

// checkServiceAccountToken reports a pod that has to discover its backends, and has no token to do so with.
func (c serverCheck) checkServiceAccountToken(spec *corev1.PodSpec) {
	if spec.AutomountServiceAccountToken == nil || *spec.AutomountServiceAccountToken || c.Config.Inline() {
		return
	}
	mayHoldToken := func(mount corev1.VolumeMount) bool {
		return strings.HasPrefix(mount.MountPath, "/var/run") || strings.HasPrefix(mount.MountPath, "/run") || unfilled(mount.MountPath)
	}
	for _, container := range spec.Containers {
		if container.Name == toolhive.VMCPContainer && slices.ContainsFunc(container.VolumeMounts, mayHoldToken) {
			return
		}
	}
	c.fail(finding.PodExits, podSpecPath.Child("automountServiceAccountToken"), "the vMCP needs its token to discover its backends.",
		"Remove this, mount a projected token in its place, or set outgoingAuth.source: inline.")
}

func (c serverCheck) checkToleration(at *toolhive.Path, toleration corev1.Toleration) {
	if toleration.Effect != "" {
		c.failUnlessKubernetesKnows(at.Child("effect"), string(toleration.Effect), "NoSchedule", "PreferNoSchedule", "NoExecute")
	}
	if toleration.Operator != "" {
		c.failUnlessKubernetesKnows(at.Child("operator"), string(toleration.Operator), "Equal", "Exists", "Lt", "Gt")
	}
	if toleration.Operator == corev1.TolerationOpExists && toleration.Value != "" {
		c.fail(finding.NotDeployed, at.Child("value"), "a toleration with the operator Exists may not have a value.", "Remove it, or use Equal.")
	}
}

func (c serverCheck) failUnlessKubernetesKnows(at *toolhive.Path, written string, words ...string) {
	if !slices.Contains(words, written) {
		near := c.found.Suggest(written, slices.Values(words))
		c.failMasking(at, text.Quote(written)+" is not a value that Kubernetes knows here.", "Use one of "+strings.Join(words, ", ")+".", near.AsValue(c.Config.In(at))...)
	}
}

// checkPodName checks the name of a container or volume.
func (c serverCheck) checkPodName(item *toolhive.Path, name string) {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		c.failMasking(item.Child("name"), text.Quote(name)+" is not a valid name.", "Use at most 63 lower-case letters, digits and hyphens.")
	}
}

// checkContainers checks each container of the patch as it is after the merge.
func (c serverCheck) checkContainers(field string, written, merged []corev1.Container, volumes sets.Set[string]) {
	for i := range written {
		j := slices.IndexFunc(merged, func(container corev1.Container) bool { return container.Name == written[i].Name })
		if j < 0 {
			continue // The item is a directive, such as $patch: delete.
		}
		at := podSpecPath.Child(field).At(i)
		container := &merged[j]
		if container.Image == "" {
			c.reportNoImage(at, written, container.Name)
			continue
		}
		c.checkPodName(at, container.Name)
		c.checkResources(at.Child("resources"), container.Resources, written[i].Resources)
		c.checkContainerFields(at, container)
		c.checkContainerLists(at, &written[i], volumes)
	}
}

func (c serverCheck) reportNoImage(at *toolhive.Path, siblings []corev1.Container, name string) {
	isOperators := func(container corev1.Container) bool { return container.Name == toolhive.VMCPContainer }
	if at.Parent().Key != "containers" || slices.ContainsFunc(siblings, isOperators) {
		c.failMasking(at.Child("image"), fmt.Sprintf("the container %s has no image.", text.Quote(name)), "Give it one.")
		return
	}
	rename := finding.Fix{Edits: []finding.Edit{finding.Set(c.Config.In(at.Child("name")), toolhive.VMCPContainer)}, Certain: len(siblings) == 1}
	c.failMasking(at.Child("name"), fmt.Sprintf("the operator's container is named %q, so %s is a further one, and it has no image.", toolhive.VMCPContainer, text.Quote(name)),
		fmt.Sprintf("Name it %q, or give it an image.", toolhive.VMCPContainer), rename)
}

func (c serverCheck) checkResources(at *toolhive.Path, merged, written corev1.ResourceRequirements) {
	for _, name := range slices.Sorted(maps.Keys(merged.Requests)) {
		request := merged.Requests[name]
		limit, limited := merged.Limits[name]
		if !limited || request.Cmp(limit) <= 0 {
			continue
		}
		resource := text.Plain(string(name), 64)
		requestPath := at.Child("requests").Child(string(name))
		limitPath := at.Child("limits").Child(string(name))
		_, wroteRequest := written.Requests[name]
		_, wroteLimit := written.Limits[name]
		switch {
		case !wroteLimit:
			c.fail(finding.NotDeployed, requestPath, fmt.Sprintf("the request of %s is over the operator's limit of %s.", &request, &limit),
				fmt.Sprintf("Set limits.%s too.", resource), finding.PossibleFix(finding.Set(c.Config.In(limitPath), request.String()))...)
		case !wroteRequest:
			c.fail(finding.NotDeployed, limitPath, fmt.Sprintf("the limit of %s is under the operator's request of %s.", &limit, &request),
				fmt.Sprintf("Set requests.%s too.", resource), finding.PossibleFix(finding.Set(c.Config.In(requestPath), limit.String()))...)
		default:
			c.fail(finding.NotDeployed, requestPath, fmt.Sprintf("the request of %s is over the limit of %s.", &request, &limit), "Lower it, or raise the limit.")
		}
	}
}

func (c serverCheck) checkContainerFields(at *toolhive.Path, container *corev1.Container) {
	c.failUnlessKubernetesKnows(at.Child("imagePullPolicy"), string(cmp.Or(container.ImagePullPolicy, corev1.PullAlways)), "Always", "IfNotPresent", "Never")
	checkProbe := func(field string, probe *corev1.Probe) {
		if probe == nil {
			return
		}
		other := probe.Exec != nil || probe.TCPSocket != nil || probe.GRPC != nil
		switch {
		case other && probe.HTTPGet != nil:
			c.fail(finding.NotDeployed, at.Child(field), "with the operator's httpGet, the probe has two handlers.", "Add httpGet: null, or keep to httpGet.")
		case !other && probe.HTTPGet == nil:
			c.fail(finding.NotDeployed, at.Child(field), "the probe has no handler.", "Add one, such as httpGet: {path: /health, port: http}.")
		}
	}
	checkProbe("livenessProbe", container.LivenessProbe)
	checkProbe("readinessProbe", container.ReadinessProbe)
	checkProbe("startupProbe", container.StartupProbe)

	ports := sets.New[string]()
	for _, port := range container.Ports {
		switch {
		case port.ContainerPort < 1 || port.ContainerPort > 65535:
			c.fail(finding.NotDeployed, at.Child("ports"), fmt.Sprintf("%d is not the number of a port.", port.ContainerPort), "Use 1 to 65535.")
		case port.Name == "":
		case ports.Has(port.Name):
			c.fail(finding.NotDeployed, at.Child("ports"), fmt.Sprintf("two ports of the merged container are named %s.", text.Quote(port.Name)), "Rename yours.")
		case len(validation.IsValidPortName(port.Name)) > 0:
			c.fail(finding.NotDeployed, at.Child("ports"), text.Quote(port.Name)+" is not a valid name for a port.", "Use at most 15 lower-case letters, digits and hyphens.")
		}
		ports.Insert(port.Name)
	}
}

func (c serverCheck) checkContainerLists(at *toolhive.Path, written *corev1.Container, volumes sets.Set[string]) {
	for i, variable := range written.Env {
		if variable.Value != "" && variable.ValueFrom != nil {
			c.fail(finding.NotDeployed, at.Child("env").At(i), fmt.Sprintf("the variable %s has both value and valueFrom.", text.Quote(variable.Name)), "Remove one of the two.")
		}
	}
	for i, mount := range written.VolumeMounts {
		mayBeOperators := slices.ContainsFunc(operatorsVolumes, func(prefix string) bool { return strings.HasPrefix(mount.Name, prefix) })
		if mount.Name != "" && !volumes.Has(mount.Name) && !mayBeOperators {
			c.fail(finding.NotDeployed, at.Child("volumeMounts").At(i).Child("name"), fmt.Sprintf("the pod has no volume %s.", text.Quote(mount.Name)), "Add it to the template's spec.volumes.")
		}
	}
}
