package crd_test

import (
	"os"
	"testing"

	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

func TestTheDefaultsAreThoseOfToolHivesCRDs(t *testing.T) {
	if os.Getenv("TOOLHIVE_CRDS") == "" {
		t.Skip("TOOLHIVE_CRDS is not set")
	}
	// ToolHive's own CRDs come after the small ones, and so replace them.
	byKind := map[string]crd.CRD{}
	eachCRD(t, func(installed crd.CRD) { byKind[string(installed.Kind)] = installed })
	seen := map[*crd.Fields]bool{}
	var compare func(path string, listed, installed *crd.Fields)
	compare = func(path string, listed, installed *crd.Fields) {
		if listed == nil && installed == nil || seen[installed] {
			return
		}
		if listed == nil {
			listed = &crd.Fields{}
		}
		if installed == nil {
			installed = &crd.Fields{}
		}
		seen[installed] = true
		if string(listed.Default) != string(installed.Default) {
			t.Errorf("%s: defaults.txt has %q, and the CRD %q", path, string(listed.Default), string(installed.Default))
		}
		compare(path+".*", listed.Each, installed.Each)
		for _, keys := range []map[string]*crd.Fields{listed.Keys, installed.Keys} {
			for key := range keys {
				compare(path+"."+key, listed.Keys[key], installed.Keys[key])
			}
		}
	}
	for kind, installed := range byKind {
		compare(kind, crd.Defaults(installed.Kind), installed.Fields)
	}
}
