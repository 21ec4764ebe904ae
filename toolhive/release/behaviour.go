package release

import "golang.org/x/mod/semver"

// A Behaviour is something that ToolHive does from some release on.
type Behaviour struct {
	// first is the earliest release that is known to have it, or empty if none is.
	first string
	// lastWithout is the latest release that is known to lack it, with all its patch
	// releases. It is empty if first is the very release that brought the change.
	lastWithout string
	// provesNothing is set if no denial may rest on it.
	provesNothing bool
}

// since is for a change that came with a known release.
func since(first string) Behaviour { return Behaviour{first: first} }

// between is for a change that came after one release, and no later than another.
func between(lastWithout, first string) Behaviour {
	return Behaviour{lastWithout: lastWithout, first: first}
}

// perhapsAfter is for a change that no release is known to have, such as the cure of a defect.
func perhapsAfter(lastWithout string) Behaviour { return Behaviour{lastWithout: lastWithout} }

// onlyRead marks a change that is known only from ToolHive's documents and source, and under
// which ToolHive accepts a vMCP but serves it otherwise. No denial may rest on such a change.
func onlyRead(b Behaviour) Behaviour {
	b.provesNothing = true
	return b
}

// Since returns the earliest release that is known to behave so.
func (b Behaviour) Since() string { return b.first }

func (b Behaviour) isPresentIn(version string) bool {
	return b.first != "" && semver.Compare(version, b.first) >= 0
}

func (b Behaviour) isAbsentFrom(version string) bool {
	if b.lastWithout == "" {
		return !b.isPresentIn(version)
	}
	return !isAfter(version, b.lastWithout)
}

// isAfter compares two versions without their patch numbers.
func isAfter(version, other string) bool {
	return semver.Compare(semver.MajorMinor(version), semver.MajorMinor(other)) > 0
}
