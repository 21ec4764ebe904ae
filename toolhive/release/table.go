package release

// A Behaviour is something that ToolHive does from some release on.
type Behaviour struct{ since string }

// Since returns the first release that behaves so.
func (b Behaviour) Since() string { return b.since }

// A Defect is something that ToolHive does by accident, and so may stop doing.
type Defect struct{ lastSeen string }

// LastSeen returns the newest release that is known to have the defect.
func (d Defect) LastSeen() string { return d.lastSeen }

// This is the one table of what differs between releases.
var (
	// HiddenToolsLeaveTheList means that a hidden tool frees its name for a
	// composite, and that its arguments are not converted to its schema's types.
	HiddenToolsLeaveTheList = Behaviour{"v0.30.1"}
	// OptimizerRefusesCedar means that the pod exits if it has both.
	OptimizerRefusesCedar = Behaviour{"v0.30.1"}
	// CodeMode means that config.codeMode is read.
	CodeMode = Behaviour{"v0.31.0"}
	// ScriptToolNameFailsTheList means that tools/list fails if another tool has
	// the name of codeMode's. Before, that other tool was shadowed.
	ScriptToolNameFailsTheList = Behaviour{"v0.40.0"}
	// DefaultVisibility means that aggregation.defaultToolVisibility is read.
	DefaultVisibility = Behaviour{"v0.42.1"}
	// CompositeAnnotations means that a composite has hints: those that it declares,
	// and those that are derived from its steps.
	CompositeAnnotations = Behaviour{"v0.42.1"}

	// UnrankedToolsLoseToRanked is that, under priority, a name goes to a ranked
	// backend over an unranked one, and unranked ones alone each get a prefix. Some
	// later release gives such a name to nobody.
	UnrankedToolsLoseToRanked = Defect{Newest}
	// HiddenStepsDeclareNothing is that a hidden tool's hints are not read for a composite that calls it.
	HiddenStepsDeclareNothing = Defect{"v0.65.0"}
	// HiddenStepsGetNoConversion is that strings stay strings in the arguments of a hidden tool.
	HiddenStepsGetNoConversion = Defect{"v0.65.0"}
)
