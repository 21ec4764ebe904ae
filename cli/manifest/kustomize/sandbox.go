package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// maxInclusions bounds how often one build may read one file. Kustomizations that
// each include the next one twice would otherwise double its work at every level.
const maxInclusions = 500

// A sandbox is the disk and the network as one run of Kustomize sees them. It records what was read.
type sandbox struct {
	filesys.FileSystem
	Result
	top     *Kustomization
	options Options
	// filter is nil if the run leaves out only externals.
	filter Filter
	reads  map[*tree.Entry]int
	// refusal says why Kustomize did not get something that it asked for.
	refusal error
}

func newSandbox(top *Kustomization, options Options, filter Filter) *sandbox {
	return &sandbox{FileSystem: filesys.MakeFsOnDisk(), top: top, options: options, filter: filter, reads: map[*tree.Entry]int{}}
}

// refuse keeps the first reason, since Kustomize buries or drops the errors that it is given.
func (s *sandbox) refuse(reason error) error {
	s.refusal = cmp.Or(s.refusal, reason)
	return s.refusal
}

func (s *sandbox) refuseToFetch(what string) error {
	return s.refuse(yamlfile.Errorf(yamlfile.Position{File: s.top.Name()}, "it needs %s, and vmcp-guard fetches and runs nothing; "+
		"if you trust it, pipe the output of kustomize build into: vmcp-guard check -", what))
}

// RoundTrip refuses every request.
func (s *sandbox) RoundTrip(req *http.Request) (*http.Response, error) {
	return nil, s.refuseToFetch("the remote " + text.Quote(req.URL.Redacted()))
}

// entryAt returns the entry at an absolute path, named as the user named the top directory.
func (s *sandbox) entryAt(path string) *tree.Entry {
	if below, err := filepath.Rel(s.top.Dir.RealPath, path); err == nil {
		path = below
	}
	return s.top.Dir.Child(path)
}

// ReadFile gives Kustomize only regular files of a bounded size, and pruned kustomizations.
func (s *sandbox) ReadFile(path string) ([]byte, error) {
	if k := s.kustomizationAt(path); k != nil {
		return s.readKustomization(k)
	}
	file := s.entryAt(path)
	data, err := file.Text()
	if errors.Is(err, yamlfile.ErrTooLarge) || errors.Is(err, tree.ErrNotRegular) {
		return nil, s.refuse(yamlfile.ErrorIn(file.Path, err))
	}
	if err != nil {
		return nil, err
	}
	if err := s.admit(file); err != nil {
		return nil, err
	}
	if s.reads[file] == 1 {
		if err := yamlfile.CheckSize(file.Name(), data); err != nil {
			return nil, s.refuse(err)
		}
		s.Files = append(s.Files, file)
	}
	return data, nil
}

// kustomizationAt returns the kustomization whose file is at a path, or nil.
func (s *sandbox) kustomizationAt(path string) *Kustomization {
	if !IsFile(path) {
		return nil
	}
	k := s.top
	if dir := s.entryAt(filepath.Dir(path)); dir != s.top.Dir {
		k = Load(dir)
	}
	if k != nil && (k.File == s.entryAt(path) || k.File == nil && filepath.Base(path) == konfig.DefaultKustomizationFileName()) {
		return k
	}
	return nil
}

// admit counts a read, and refuses one that the build may not make.
func (s *sandbox) admit(e *tree.Entry) error {
	s.reads[e]++
	switch {
	case s.options.Repository != nil && !e.IsWithin(s.options.Repository):
		return s.refuse(yamlfile.ErrorIn(e.Path, errors.New("it is outside the repository")))
	case s.options.Ignored != nil && !e.IsDir() && s.options.Ignored(e):
		return s.refuse(yamlfile.ErrorIn(e.Path, errors.New("the build needs it, and Flux leaves it out of its source")))
	case s.reads[e] > maxInclusions:
		return s.refuse(yamlfile.ErrorIn(e.Path, fmt.Errorf("one build includes it more than %d times", maxInclusions)))
	default:
		return nil
	}
}

func (s *sandbox) readKustomization(k *Kustomization) ([]byte, error) {
	if err := s.admit(k.Dir); err != nil {
		return nil, err
	}
	if k.Err != nil {
		return nil, s.refuse(yamlfile.ErrorIn(k.File.Path, cmp.Or(k.File.Contents().Err(), k.Err)))
	}
	if err := k.checkInlineSizes(); err != nil {
		return nil, s.refuse(err)
	}
	s.Kustomizations = append(s.Kustomizations, k)
	if s.options.Filter != nil {
		k = k.withoutExternals()
	}
	if s.filter != nil {
		k = k.filtered(s.filter)
	}
	if what := k.needs(); what != "" {
		return nil, s.refuseToFetch(what)
	}
	given := k.Kustomization
	given.BuildMetadata = []string{types.OriginAnnotations}
	return json.Marshal(given)
}
