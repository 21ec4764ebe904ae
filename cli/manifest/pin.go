package manifest

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"golang.org/x/mod/semver"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

const (
	operatorChart = "toolhive-operator"
	// firstChartRelease is the first release whose charts have its own version number.
	firstChartRelease = "v0.9.0"
)

// A pinRank orders the evidence of the release that is installed, the weakest first.
type pinRank int

const (
	notToolHive pinRank = iota
	byCRDChart
	byOperatorChart
	// byImage is the image that the operator gives to every vMCP.
	byImage
)

// A pin is a version of ToolHive that some file installs.
type pin struct {
	rank pinRank
	// version is as it was written. It may be a range.
	version string
	file    string
	// release is filled in if version names exactly one.
	release release.Release
}

func rankOfChart(name string) pinRank {
	switch path.Base(name) {
	case operatorChart:
		return byOperatorChart
	case operatorChart + "-crds":
		return byCRDChart
	default:
		return notToolHive
	}
}

func chartPin(chart, version, file string) []pin {
	if rankOfChart(chart) == notToolHive {
		return nil
	}
	return []pin{{rank: rankOfChart(chart), version: version, file: file}}
}

func imagePin(image, file string) []pin {
	tagged := release.OfImage(image, "")
	if !tagged.Known() {
		return nil
	}
	return []pin{{rank: byImage, version: tagged.Version(), file: file}}
}

type chartRef struct {
	Chart   string `json:"chart"`
	Version string `json:"version"`
}

// installerSpec has the fields of an OCIRepository, a HelmRelease and a Deployment that name a version.
type installerSpec struct {
	URL string `json:"url"`
	Ref struct {
		Tag    string `json:"tag"`
		Semver string `json:"semver"`
	} `json:"ref"`
	Chart struct {
		Spec chartRef `json:"spec"`
	} `json:"chart"`
	Values struct {
		Operator struct {
			VMCPImage string `json:"vmcpImage"`
		} `json:"operator"`
	} `json:"values"`
	Template struct {
		Spec struct {
			Containers []struct {
				Image string `json:"image"`
				Env   []struct {
					Name  string `json:"name"`
					Value string `json:"value"`
				} `json:"env"`
			} `json:"containers"`
		} `json:"spec"`
	} `json:"template"`
}

// pinsIn returns the versions of ToolHive that a document installs.
func pinsIn(d *Document, h head) []pin {
	if !contentOf(d.json).has(hasPins) {
		return nil
	}
	file := d.Locate(nil).File
	var spec installerSpec
	// A field of the wrong type stays empty, and the others are still read.
	_ = json.Unmarshal(h["spec"], &spec)

	var pins []pin
	switch h.text("kind") {
	case "OCIRepository":
		pins = chartPin(spec.URL, cmp.Or(spec.Ref.Semver, spec.Ref.Tag), file)
	case "HelmRelease":
		pins = append(chartPin(spec.Chart.Spec.Chart, spec.Chart.Spec.Version, file), imagePin(spec.Values.Operator.VMCPImage, file)...)
	case "Application":
		for _, source := range readArgoSpec(h).Sources {
			pins = append(pins, chartPin(cmp.Or(source.Chart, source.RepoURL), source.TargetRevision, file)...)
		}
	case "Deployment":
		for _, container := range spec.Template.Spec.Containers {
			image := ""
			if strings.Contains(container.Image, "toolhive/operator") {
				image = container.Image
			}
			for _, env := range container.Env {
				if env.Name == "VMCP_IMAGE" {
					image = env.Value
				}
			}
			pins = append(pins, imagePin(image, file)...)
		}
	}
	return pins
}

func pinsOfKustomization(k *kustomization) []pin {
	var pins []pin
	for _, chart := range k.HelmCharts {
		pins = append(pins, chartPin(chart.Name, chart.Version, k.file.shown())...)
	}
	return pins
}

// exactVersion matches one version, perhaps with a digest. To Helm, 0.42 is a range.
var exactVersion = regexp.MustCompile(`^=?v?(\d+\.\d+\.\d+)([-+_][\w.+-]*)?(@sha256:\w+)?$`)

// addPins keeps the pins that name one release, and says why the others do not count.
func (r *reader) addPins(u *unit, pins []pin) {
	for _, p := range pins {
		match := exactVersion.FindStringSubmatch(p.version)
		switch {
		case match == nil:
			r.note("%s installs ToolHive at %s, which is not one release. Pass --toolhive-version to say which you run.",
				p.file, text.Quote(cmp.Or(p.version, "latest")))
		case p.rank != byImage && semver.Compare("v"+match[1], firstChartRelease) < 0:
			r.note("%s pins chart %s, from before ToolHive's charts had the number of their release. Pass --toolhive-version to say which you run.",
				p.file, match[1])
		default:
			p.release, _ = release.Parse(match[1], "as pinned in "+p.file) // exactVersion has checked it.
			u.pins = append(u.pins, p)
		}
	}
}

// pinnedRelease returns the release that the best evidence among some units names.
func pinnedRelease(units []*unit) release.Release {
	var best pin
	for _, u := range units {
		for _, p := range u.pins {
			if p.rank > best.rank {
				best = p
			}
		}
	}
	return best.release
}
