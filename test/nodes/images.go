package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func (t *trial) agentImage() string { return t.repository + ":" + t.tag + "-agent" }

// agentArchitecture is that of the nodes on which the agent's pods run.
func (t *trial) agentArchitecture() string { return t.workers[0].Status.NodeInfo.Architecture }

func (t *trial) push(ctx context.Context) error {
	var architectures []string
	for _, n := range t.workers {
		architectures = append(architectures, n.Status.NodeInfo.Architecture)
	}
	slices.Sort(architectures)
	// This refuses a repository that names no registry.
	err := t.show(ctx, "make", "push", "IMAGE="+t.repository, "VERSION="+t.tag, "ARCH="+strings.Join(slices.Compact(architectures), ","))
	if err != nil {
		return err
	}
	program, err := t.compileAgent(ctx)
	if err != nil {
		return err
	}
	image, err := imageOf(program, t.agentArchitecture())
	if err != nil {
		return err
	}
	return crane.Push(image, t.agentImage(), crane.WithContext(ctx))
}

func (t *trial) compileAgent(ctx context.Context) ([]byte, error) {
	dir, err := os.MkdirTemp("", "agent")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "agent")
	err = t.command(ctx, "", "env", "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+t.agentArchitecture(),
		"go", "build", "-trimpath", "-ldflags=-s -w", "-o", path, "./test/nodes/agent").Err
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// imageOf returns an image that holds one program, at /agent.
func imageOf(program []byte, architecture string) (v1.Image, error) {
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	headerErr := archive.WriteHeader(&tar.Header{Name: "agent", Mode: 0o555, Size: int64(len(program))})
	_, writeErr := archive.Write(program)
	if err := errors.Join(headerErr, writeErr, archive.Close()); err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/agent"}, User: "65532:65532"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, static.NewLayer(files.Bytes(), types.OCIUncompressedLayer))
}
