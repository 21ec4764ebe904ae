package manifest

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A collector decodes the objects that are of use, and keeps them in units.
type collector struct {
	// namespace is for the objects that get none from their file or their deployer.
	namespace string
	isGuess   bool
	account   *account

	units      []*unit
	standalone []*Document
	crds       [][]byte
}

func (c *collector) newUnit(from origin) *unit {
	u := &unit{origin: from}
	c.units = append(c.units, u)
	return u
}

// addAll fills a unit, and refuses one that defines an object in two ways.
func (c *collector) addAll(u *unit, objects []kustomize.Object, how arrival) error {
	for _, o := range objects {
		if err := c.add(u, o, how); err != nil {
			return err
		}
	}
	type objectID struct {
		namespace string
		toolhive.Ref
	}
	seen := map[objectID]*Document{}
	for _, d := range u.documents {
		id := objectID{d.Object.GetNamespace(), toolhive.RefTo(d.Object)}
		if earlier := seen[id]; earlier != nil && !yamlfile.Same(earlier.json, d.json) {
			return yamlfile.Errorf(d.Locate(nil), "%s is defined differently at %s; remove one of the two", id.Ref, earlier.Locate(nil))
		}
		seen[id] = d
	}
	return nil
}

func (c *collector) add(u *unit, o kustomize.Object, how arrival) error {
	d := &Document{Named: how == named, Undefined: u.undefined, json: o.JSON, sources: o.Sources}
	is := contentOf(o.Object)
	switch {
	// Any other kind may have been applied by hand, and a vMCP would then use it.
	case is.has(hasObjects) && o.Kind() == string(toolhive.KindVMCP) && u.deployer != nil && u.deployer.SkipsObject(o.Object):
		c.account.note("%s %s in %s is not deployed, as an annotation tells %s to skip it.", o.Kind(), text.Quote(o.Name()), d.Locate(nil).File, u.deployer)
		return nil
	case is.has(hasObjects):
		d.setMetadata(u.metadata)
		return c.addObject(u, d, o.Fields)
	case isStandalone(o.Object, how != walked):
		d.wrap(o.Text("name"))
		return c.addDecoded(u, d)
	case is.has(hasPolicies):
		d.Object = toolhive.NewConfigMap(o.In("metadata").Text("namespace"), o.Name(), policiesIn(o.Object))
		c.place(u, d)
	case is.has(hasCRDs):
		c.crds = append(c.crds, o.JSON)
	case is.has(hasCiphertext):
		c.account.noteEncrypted(d.Locate(nil).File)
	}
	if is.has(hasTemplates) {
		c.account.addTemplate(d.Locate(nil))
	}
	if is.has(hasInstalls) {
		// An Application can install ToolHive in another cluster than its own.
		if cluster := deployer.ClusterOf(o.Object); cluster != "" {
			u = c.newUnit(u.through(&deployer.Deployer{Name: o.Name(), Cluster: cluster}))
		}
		c.addInstalls(u, installsIn(o.Object), d.Locate(nil).File)
	}
	return nil
}

// addObject takes an object that has ToolHive's group, or one of its kinds.
func (c *collector) addObject(u *unit, d *Document, f yamlfile.Fields) error {
	apiVersion, kind := f.Text("apiVersion"), f.Kind()
	group, version, _ := strings.Cut(apiVersion, "/")
	switch {
	case !isToolHiveKind(kind):
		return checkKind(d, kind)
	case apiVersion == "" && f["metadata"] == nil:
		return nil // It only refers to an object.
	case group != toolhive.Group:
		return yamlfile.Errorf(d.Locate(nil), "the apiVersion of this %s must be %s/%s, not %s", kind, toolhive.Group, toolhive.Versions[0], text.Quote(apiVersion))
	case !slices.Contains(toolhive.Versions, version):
		c.account.addNewVersion(d.Locate(nil), version)
	}
	return c.addDecoded(u, d)
}

// checkKind refuses a kind of ToolHive's group that is a slip. There are others that we just do not read.
func checkKind(d *Document, kind string) error {
	at := d.Locate((*toolhive.Path)(nil).Child("kind"))
	for _, resource := range toolhive.Resources {
		if resource.Group == toolhive.Group && text.Near(kind, string(resource.Kind), 1) {
			return yamlfile.Errorf(at, "ToolHive has no kind %s; did you mean %s?", text.Quote(kind), resource.Kind)
		}
	}
	if kind == "" || !text.IsWord(kind) {
		return yamlfile.Errorf(at, "kind must be a word in ASCII letters, not %+q", text.Cut(kind, 100))
	}
	return nil
}

func (c *collector) addDecoded(u *unit, d *Document) error {
	if err := d.decode(); err != nil {
		return err
	}
	c.place(u, d)
	return nil
}

// place gives a decoded document its namespace, and keeps it.
func (c *collector) place(u *unit, d *Document) {
	d.hasPlaceholders = AllPlaceholders(string(d.json)) != nil
	if d.Object.GetNamespace() == "" {
		d.Object.SetNamespace(cmp.Or(u.namespace, c.namespace))
		d.GuessedNamespace = u.namespace == "" && c.isGuess
	}
	// Only a vMCP's labels are ever read.
	if server, ok := d.Object.(*toolhive.VirtualMCPServer); ok && u.metadata.OwnerLabels != nil {
		server.Labels = labels.Merge(server.Labels, u.metadata.OwnerLabels)
	}
	if d.Standalone {
		c.standalone = append(c.standalone, d)
	} else {
		u.documents = append(u.documents, d)
	}
}

// noteAssumedNamespace warns of the usual reason for which a vMCP does not find its backends.
func (c *collector) noteAssumedNamespace() {
	var documents []*Document
	for _, u := range c.units {
		documents = append(documents, u.documents...)
	}
	assumed := slices.IndexFunc(documents, func(d *Document) bool { return d.GuessedNamespace })
	elsewhere := slices.IndexFunc(documents, func(d *Document) bool { return d.Object.GetNamespace() != c.namespace })
	if assumed >= 0 && elsewhere >= 0 {
		c.account.note("Objects with no namespace, such as %s, were put in %q, apart from those in %q. Pass -n to choose theirs.",
			toolhive.RefTo(documents[assumed].Object), c.namespace, documents[elsewhere].Object.GetNamespace())
	}
}
