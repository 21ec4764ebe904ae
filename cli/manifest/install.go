package manifest

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"golang.org/x/mod/semver"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

const (
	operatorChart = "toolhive-operator"
	// firstChartRelease is the first release whose charts have its own version number.
	firstChartRelease = "v0.9.0"
)

// An installRank orders the evidence of the release that is installed, the weakest first.
type installRank int

const (
	notToolHive installRank = iota
	byCRDChart
	byOperatorChart
	// byImage is the image that the operator gives to every vMCP.
	byImage
)

// An install is a version of ToolHive that some file installs.
type install struct {
	rank installRank
	// version is as it was written. It may be a range.
	version string
	// release is filled in if version names exactly one.
	release release.Release
}

func rankOfChart(name string) installRank {
	switch path.Base(name) {
	case operatorChart:
		return byOperatorChart
	case operatorChart + "-crds":
		return byCRDChart
	default:
		return notToolHive
	}
}

func chartInstall(chart, version string) []install {
	if rankOfChart(chart) == notToolHive {
		return nil
	}
	return []install{{rank: rankOfChart(chart), version: version}}
}

func imageInstall(image string) []install {
	tagged := release.OfImage(image, "")
	if !tagged.Known() {
		return nil
	}
	return []install{{rank: byImage, version: tagged.Version()}}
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

// installsIn returns the versions of ToolHive that an object installs.
func installsIn(o yamlfile.Object) []install {
	var spec installerSpec
	// A field of the wrong type stays empty, and the others are still read.
	_ = json.Unmarshal(o.Fields["spec"], &spec)

	var installs []install
	switch o.Kind() {
	case "OCIRepository":
		installs = chartInstall(spec.URL, cmp.Or(spec.Ref.Semver, spec.Ref.Tag))
	case "HelmRelease":
		installs = append(chartInstall(spec.Chart.Spec.Chart, spec.Chart.Spec.Version), imageInstall(spec.Values.Operator.VMCPImage)...)
	case "Application":
		for _, chart := range deployer.ChartsOf(o) {
			installs = append(installs, chartInstall(chart.Name, chart.Version)...)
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
			installs = append(installs, imageInstall(image)...)
		}
	}
	return installs
}

func installsOfKustomization(k *kustomize.Kustomization) []install {
	var installs []install
	for _, chart := range k.HelmCharts {
		installs = append(installs, chartInstall(chart.Name, chart.Version)...)
	}
	return installs
}

// exactVersion matches one version, perhaps with a digest. To Helm, 0.42 is a range.
var exactVersion = regexp.MustCompile(`^=?v?(\d+\.\d+\.\d+)([-+_][\w.+-]*)?(@sha256:\w+)?$`)

// addInstalls keeps the installs that name one release, and says why the others do not count.
func (c *collector) addInstalls(u *unit, installs []install, file string) {
	for _, found := range installs {
		match := exactVersion.FindStringSubmatch(found.version)
		switch {
		case match == nil:
			c.account.note("%s installs ToolHive at %s, which is not one release. Pass --toolhive-version to say which you run.",
				file, text.Quote(cmp.Or(found.version, "latest")))
		case found.rank != byImage && semver.Compare("v"+match[1], firstChartRelease) < 0:
			c.account.note("%s installs chart %s, from before ToolHive's charts had the number of their release. Pass --toolhive-version to say which you run.",
				file, match[1])
		default:
			found.release, _ = release.Parse(match[1], "as installed by "+file) // exactVersion has checked it.
			u.installs = append(u.installs, found)
		}
	}
}

// installedRelease returns the release that the best evidence names.
func installedRelease(installs []install) release.Release {
	var best install
	for _, found := range installs {
		if found.rank > best.rank {
			best = found
		}
	}
	return best.release
}
