package toolhive

import (
	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// VMCPContainer is the name of the container that runs the vmcp command.
const VMCPContainer = "vmcp"

// podImages is a pod template, cut down to its containers' images.
type podImages struct {
	Spec struct {
		Containers []struct {
			Name  string `json:"name"`
			Image string `json:"image"`
		} `json:"containers"`
	} `json:"spec"`
}

func (p *podImages) vmcpImage() string {
	for _, container := range p.Spec.Containers {
		if container.Name == VMCPContainer {
			return container.Image
		}
	}
	return ""
}

// Image returns the image that the vMCP's podTemplateSpec puts in the place of the operator's, or "".
func (v *VirtualMCPServer) Image() string {
	var template podImages
	if len(v.Spec.PodTemplateSpec.Raw) == 0 || json.Unmarshal(v.Spec.PodTemplateSpec.Raw, &template, jsonutil.Lenient) != nil {
		return ""
	}
	return template.vmcpImage()
}

// VMCPImage returns the image that the Deployment of a vMCP runs, or "" for any other.
func (r *Rollout) VMCPImage() string { return r.spec.Template.Images.vmcpImage() }
