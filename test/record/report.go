package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/test/record/guard"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

func printLine(label string, text any) { fmt.Printf("  %-10s %v\n", label, text) }

// print shows one case. The log and the messages are shown if it disagrees, or if verbose.
func (r *result) print(verbose bool) {
	verbose = verbose || len(r.disagreements) > 0
	fmt.Println(r.Name)
	printRuntime(r.Runtime)
	if verbose {
		printLog(r.Runtime)
	}
	for _, verdict := range r.verdicts {
		printVerdict(verdict, verbose)
	}
	for _, disagreement := range r.disagreements {
		printLine("DISAGREES", disagreement)
	}
}

func printRuntime(r *recording.Runtime) {
	outcome := []string{string(r.Outcome)}
	if r.Phase != "" {
		outcome = append(outcome, "phase "+r.Phase)
	}
	for _, condition := range slices.Sorted(maps.Keys(r.Conditions)) {
		outcome = append(outcome, fmt.Sprintf("%s=False (%s)", condition, r.Conditions[condition]))
	}
	for _, backend := range slices.Sorted(maps.Keys(r.Unready)) {
		outcome = append(outcome, fmt.Sprintf("backend %s is %s", backend, cmp.Or(r.Unready[backend], "not ready")))
	}
	for _, backend := range r.Unlisted {
		outcome = append(outcome, "backend "+backend+" is left out")
	}
	printLine("toolhive", strings.Join(outcome, ", "))
	for _, caller := range r.Callers {
		if string(caller.Claims) == "null" {
			printLine("tools", caller.Tools)
		} else {
			printLine("tools", fmt.Sprintf("%s for %s", caller.Tools, caller.Claims))
		}
	}
	for _, composite := range r.Called {
		printLine("calls", fmt.Sprint(composite, " ", r.Endings(composite)))
	}
}

func printLog(r *recording.Runtime) {
	const mostLines = 8
	for _, line := range r.Log[:min(len(r.Log), mostLines)] {
		printLine("log", line)
	}
}

func printVerdict(v guard.Verdict, verbose bool) {
	var parts []string
	for _, finding := range v.Findings {
		parts = append(parts, finding.Level+" "+finding.Rule)
	}
	summary := cmp.Or(strings.Join(slices.Compact(parts), ", "), "no finding")
	if v.Condition != "" {
		summary += "; audited as " + v.Condition
	}
	printLine(v.Source, summary)
	if verbose {
		for _, finding := range v.Findings {
			printLine("", finding.Message)
		}
	}
}

// summarize lists every disagreement again, and returns errDisagrees if there is one.
func summarize(results []result) error {
	fmt.Println()
	outcomes := map[recording.Outcome]int{}
	disagreeing := 0
	for _, r := range results {
		outcomes[r.Runtime.Outcome]++
		if len(r.disagreements) > 0 {
			disagreeing++
			fmt.Printf("%s: %s\n", r.Name, strings.Join(r.disagreements, "; "))
		}
	}
	var counts []string
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		counts = append(counts, fmt.Sprintf("%d %s", outcomes[outcome], outcome))
	}
	fmt.Printf("%d cases (%s). vmcp-guard disagrees on %d.\n", len(results), strings.Join(counts, ", "), disagreeing)
	if disagreeing > 0 {
		return errDisagrees
	}
	return nil
}
