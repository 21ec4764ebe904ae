// Package release knows what differs between the releases of ToolHive.
package release

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"golang.org/x/mod/semver"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// The releases that are modelled. Those after LastRun are known only from ToolHive's documents and source.
const (
	Oldest  = "v0.30.0"
	LastRun = "v0.44.0"
	Newest  = "v0.69.1"
)

// A Release is the version of ToolHive that a vMCP runs on, and how we know.
// The zero value is not known, and stands for any release from LastRun to Newest.
type Release struct {
	version string
	// Origin completes "ToolHive vX, ...". For example: "as --toolhive-version says".
	Origin string
}

// Parse reads a version such as v0.42.1, with or without the v.
func Parse(version, origin string) (Release, error) {
	canonical := "v" + strings.TrimPrefix(version, "v")
	if !semver.IsValid(canonical) || !strings.Contains(canonical, ".") {
		return Release{}, fmt.Errorf("%s is not a ToolHive version, such as %s", text.Quote(version), Newest)
	}
	// A release candidate or a local build behaves as its release does.
	canonical = strings.TrimSuffix(semver.Canonical(canonical), semver.Prerelease(canonical))
	return Release{version: canonical, Origin: origin}, nil
}

// OfImage returns the release in an image's tag, or the zero Release if the tag is no version of ToolHive's.
func OfImage(image, origin string) Release {
	name, _, _ := strings.Cut(path.Base(image), "@")
	_, tag, _ := strings.Cut(name, ":")
	r, _ := Parse(tag, origin)
	// A mirror may tag images by date, or by a build number.
	if major := semver.Major(r.version); major != "v0" && major != "v1" {
		return Release{}
	}
	return r
}

// Flag is the command-line flag --toolhive-version.
type Flag struct{ Release }

// Set reads a version.
func (f *Flag) Set(version string) (err error) {
	f.Release, err = Parse(version, "as --toolhive-version says")
	return err
}

func (f *Flag) String() string { return f.version }

// Type names the flag's value in help.
func (*Flag) Type() string { return "vX.Y.Z" }

// Known reports whether the release was given or detected, rather than assumed.
func (r Release) Known() bool { return r.version != "" }

// Version returns the version, such as v0.44.0. It is Newest if the release is not known.
func (r Release) Version() string { return cmp.Or(r.version, Newest) }

// String names the release and its origin, for a report.
func (r Release) String() string {
	if !r.Known() {
		return fmt.Sprintf("ToolHive %s to %s, as the release is not known", LastRun, Newest)
	}
	return fmt.Sprintf("ToolHive %s, %s", r.version, r.Origin)
}

// OlderThanModelled reports whether the release may need manifests of another form than we know.
func (r Release) OlderThanModelled() bool { return r.Before(Oldest) }

// NewerThanModelled reports whether the release may do things that we do not know of.
func (r Release) NewerThanModelled() bool { return isAfter(r.Version(), Newest) }

// Before reports whether the release is older than a version, such as v0.45.
func (r Release) Before(version string) bool { return semver.Compare(r.Version(), version) < 0 }

// Note returns the sentence that every report has on a release outside the modelled range, or "".
func (r Release) Note() string {
	switch {
	case r.OlderThanModelled():
		return fmt.Sprintf("That is older than %s, the oldest release that is modelled, so most findings are only warnings, and none has a fix.", Oldest)
	case r.NewerThanModelled():
		return fmt.Sprintf("That is newer than %s, the newest release that is modelled, so what has changed since is not checked.", Newest)
	default:
		return ""
	}
}
