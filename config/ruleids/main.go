// Command ruleids writes the id of every rule into the chart's values schema, so
// that Helm refuses a misspelt id. It leaves the rest of the file as it is.
package main

import (
	"errors"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"vmcp-guard.dev/vmcp-guard/policy"
)

// path is relative to config/, where `go generate` runs this command.
const path = "../charts/vmcp-guard/values.schema.json"

// idList matches the items of the enum in the definition "ruleID".
var idList = regexp.MustCompile(`"ruleID": \{[^{}]*"enum": \[([^\]]*)\]`)

func main() {
	if err := rewrite(); err != nil {
		log.Fatal(err)
	}
}

func rewrite() error {
	schema, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	match := idList.FindSubmatchIndex(schema)
	if match == nil {
		return errors.New(path + ` has no definition "ruleID" with an enum`)
	}
	var lines []string
	for _, rule := range policy.Rules() {
		lines = append(lines, "\n        "+strconv.Quote(string(rule.ID)))
	}
	slices.Sort(lines)
	items := strings.Join(lines, ",") + "\n      "
	return os.WriteFile(path, slices.Replace(schema, match[2], match[3], []byte(items)...), 0o600) //nolint:gosec // The path is a constant.
}
