package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"vmcp-guard.dev/vmcp-guard/test/record/lab"
)

// runConfig prints what vmcp does with one configuration file of its own.
func runConfig(ctx context.Context, l *lab.Lab, o options) error {
	config, err := os.ReadFile(o.config)
	if err != nil {
		return err
	}
	tools := map[string][]json.RawMessage{}
	for backend, path := range o.tools {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var list []json.RawMessage
		if err := json.Unmarshal(text, &list); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		tools[backend] = list
	}
	runtime, err := l.RunConfig(ctx, config, tools, o.arguments)
	if err != nil {
		return err
	}
	printRuntime(runtime)
	printLog(runtime)
	return nil
}
