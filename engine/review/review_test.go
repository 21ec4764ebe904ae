package review_test

import (
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/fixture"
)

func TestReview(t *testing.T) { fixture.RunCases(t) }
