// Command agent is what the pods of test/nodes run.
//
//	agent serve BACKENDS      serves MCP backends, and prints each answer that a forger reports
//	agent forge URL REVIEW    sends a review to URL again and again, and reports the answers
//	agent wait                does nothing
//
// The last two end once the server at $SERVER is gone, since a kubelet does not
// stop a pod while its postStart hook runs.
package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"time"

	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

const (
	pause = 3 * time.Second
	// maxFailures is how many reports in a row may fail before the server counts as gone.
	maxFailures = 6
)

// client trusts any certificate, as a forger would, and lets the Service choose a replica for each request.
var client = &http.Client{
	Timeout:   20 * time.Second,
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
}

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "serve":
		log.Fatal(serve(args[1]))
	case len(args) == 3 && args[0] == "forge":
		whileServerIsUp(func() string { return forge(args[1], args[2]) })
	case len(args) == 1 && args[0] == "wait":
		whileServerIsUp(func() string { return "" })
	default:
		log.Fatal("usage: agent serve BACKENDS | forge URL REVIEW | wait")
	}
}

// serve takes a JSON list of cluster.Backend, and serves each under its name.
func serve(list string) error {
	var backends []struct {
		Name, Transport string
		Declared        []json.RawMessage
	}
	if err := json.Unmarshal([]byte(list), &backends); err != nil {
		return err
	}
	servers := mcpserver.Listen()
	for _, backend := range backends {
		servers.Add(backend.Name, mcpserver.Options{Mode: mcpserver.ModeOf(backend.Transport), Tools: backend.Declared})
	}
	loopback, err := url.Parse(servers.Origin())
	if err != nil {
		return err
	}
	http.Handle("/", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(loopback) }})
	http.HandleFunc("/report", func(_ http.ResponseWriter, r *http.Request) {
		if line, err := io.ReadAll(r.Body); err == nil && len(line) > 0 {
			fmt.Printf("%s\n", line)
		}
	})
	return http.ListenAndServe(":8080", nil)
}

// forge returns the pod's name and the answer, on one line.
func forge(webhook, review string) string {
	pod, _ := os.Hostname()
	answer, err := post(webhook, review)
	if err != nil {
		answer = err.Error()
	}
	return pod + " " + strings.TrimSpace(answer)
}

// whileServerIsUp reports each line to the server. A pod's own log cannot be
// read before its containers are reported, nor after it is deleted.
func whileServerIsUp(nextLine func() string) {
	for failures := 0; failures < maxFailures; time.Sleep(pause) {
		failures++
		if _, err := post(os.Getenv("SERVER")+"/report", nextLine()); err == nil {
			failures = 0
		}
	}
}

func post(target, body string) (string, error) {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, target, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return string(answer), err
}
