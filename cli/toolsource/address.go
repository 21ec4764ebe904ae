package toolsource

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/cli/stdio"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A backendName is NAME, or NAMESPACE/NAME.
type backendName string

func (n backendName) matches(namespace, name string) bool {
	return string(n) == name || string(n) == namespace+"/"+name
}

// An address is one --backend, or one entry of the settings file.
type address struct {
	name backendName
	// url is a stand-in that is never dialled, if process or tools is set.
	url *url.URL
	// process is set for stdio:COMMAND, and tools for file:PATH.
	process *stdio.Server
	tools   *catalog.Catalog
	used    bool
	// isConfigured is set for an entry of the settings file, which may be for other paths than this run reads.
	isConfigured bool
}

func (a *address) transport() string {
	if strings.HasSuffix(a.url.Path, "/sse") {
		return resolve.SSE
	}
	return resolve.StreamableHTTP
}

type addresses []*address

// of returns the last address that names a backend, or nil.
func (given addresses) of(namespace, name string) *address {
	for _, a := range slices.Backward(given) {
		if a.name.matches(namespace, name) {
			return a
		}
	}
	return nil
}

// commandOf returns a backend's address if that is a command, or nil.
func (given addresses) commandOf(b *resolve.Backend) *address {
	if a := given.of(b.Namespace, b.Name); a != nil && a.process != nil {
		return a
	}
	return nil
}

func (given addresses) requireUsed() error {
	for _, a := range given {
		if !a.used && !a.isConfigured {
			return fmt.Errorf("--backend %q names no backend that was found, or is overridden by a later one", a.name)
		}
	}
	return nil
}

var errAddressForm = errors.New("--backend takes NAME=URL, NAME=stdio:COMMAND or NAME=file:PATH, such as files=http://localhost:8080/mcp")

// parseAddresses returns the configured addresses that no flag replaces, and then those of the flags.
func parseAddresses(options Options) (addresses, error) {
	var given addresses
	for i, flag := range slices.Concat(options.Configured.Backends, options.Backends) {
		name, from, _ := strings.Cut(flag, "=")
		a := &address{
			name: backendName(name), url: &url.URL{Scheme: "http", Host: "backend.invalid", Path: "/" + strconv.Itoa(i)},
			isConfigured: i < len(options.Configured.Backends),
		}
		origin, dir := "--backend", ""
		if a.isConfigured {
			if slices.ContainsFunc(options.Backends, func(other string) bool { return strings.HasPrefix(other, name+"=") }) {
				continue
			}
			origin, dir = options.Configured.File+": backend", filepath.Dir(options.Configured.File)
		}
		switch err := a.parse(from, dir); {
		case name == "" || errors.Is(err, errAddressForm):
			return nil, errAddressForm
		case err != nil:
			return nil, fmt.Errorf("%s %q: %w", origin, name, err)
		}
		given = append(given, a)
	}
	return given, nil
}

// parse never quotes a URL or a command's arguments, which may hold a token. A command will run in dir.
func (a *address) parse(from, dir string) (err error) {
	scheme, rest, _ := strings.Cut(from, ":")
	switch strings.ToLower(scheme) {
	case "stdio":
		a.process, err = stdio.New(rest, dir)
	case "file":
		a.tools, err = readToolList(strings.TrimPrefix(rest, "//"))
	case "http", "https":
		a.url, err = parseURL(from)
	default:
		err = errAddressForm
	}
	return err
}

func parseURL(raw string) (*url.URL, error) {
	if manifest.Placeholders(raw) != nil {
		return nil, errors.New("the URL has a placeholder that nothing filled in")
	}
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("the URL is not valid")
	}
	return u, nil
}

// A listResult is a result of tools/list, or a JSON-RPC response that holds one.
type listResult struct {
	Result     *listResult    `json:"result"`
	Tools      jsontext.Value `json:"tools"`
	NextCursor string         `json:"nextCursor"`
}

// readToolList reads an array of tools, or a listResult.
func readToolList(path string) (*catalog.Catalog, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := yamlfile.CheckJSON(path, data); err != nil {
		return nil, err
	}
	result := &listResult{}
	if json.Unmarshal(data, result, jsonutil.Lenient) != nil {
		result = &listResult{Tools: data}
	}
	if result.Result != nil {
		result = result.Result
	}
	if result.Tools.Kind() != '[' {
		return nil, fmt.Errorf("%s is neither a tools/list result nor an array of tools", path)
	}
	if result.NextCursor != "" {
		return nil, fmt.Errorf("%s has a nextCursor, so it is only one page of the list; put the tools of all pages in one array", path)
	}
	tools, err := catalog.Parse(catalog.Live, result.Tools)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return &tools, nil
}
