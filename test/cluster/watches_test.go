package cluster

import (
	"strconv"
	"testing"
)

// The e2e tests assert first answers, so they rest on this.
func TestAWatchThatMissedAWriteOrADeletionIsBehind(t *testing.T) {
	c, err := Start(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Stop() })
	group := Object("MCPGroup", "default", "group")
	if err := c.create(t.Context(), group, "{}"); err != nil {
		t.Fatal(err)
	}
	written, err := strconv.ParseFloat(group.GetResourceVersion(), 64)
	if err != nil {
		t.Fatal(err)
	}

	for name, test := range map[string]struct {
		reached float64
		held    int
		behind  bool
	}{
		"it has seen all":          {written, 1, false},
		"it missed the last write": {written - 1, 1, true},
		"it missed a deletion":     {written, 2, true},
	} {
		version := Series{Labels: map[string]string{"resource": "mcpgroups.v1beta1." + Group}, Value: test.reached}
		if err := c.checkWatch(t.Context(), version, test.held); (err != nil) != test.behind {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
