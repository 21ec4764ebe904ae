package cluster

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// withCleared starts a replica whose ConfigMap has some keys. It returns the patches that the replica has sent.
func withCleared(t *testing.T, n network, keys ...string) (patches func() []string) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "guard", Name: "callers"}, Data: map[string]string{}}
	for _, key := range keys {
		configMap.Data[key] = "2000-01-01T00:00:00Z"
	}
	configMaps := &fakeResource{events: watch.NewRaceFreeFake()}
	configMaps.store(configMap)
	sent := make(chan string, 100)
	n.callers.cleared = newClearedAddresses(sourceOf(configMaps, selector{}), func(_ context.Context, patch []byte) error {
		sent <- string(patch)
		return nil
	})
	start(t, n.callers)
	return func() (patches []string) {
		synctest.Wait()
		for len(sent) > 0 {
			patches = append(patches, <-sent)
		}
		return slices.Compact(patches)
	}
}

func TestAReplicaStoresTheAddressesThatItClears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		patches := withCleared(t, n)
		n.trusts(apiServerAddress, "2001:db8::1")
		if got := patches(); len(got) != 1 || !strings.HasPrefix(got[0], `{"data":{"2001_db8__1":"2000-01-01T`) {
			t.Errorf("got the patches %q", got)
		}
	})
}

func TestANewReplicaTrustsAClearedAddressUntilAPodReportsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		stuck := newPod("team", "stuck")
		n.pods.store(stuck)
		patches := withCleared(t, n, overlayAddress)
		n.trusts(overlayAddress)
		n.doubts(podAddress, stuckReason)

		n.report(stuck, overlayAddress)
		n.findsPod(overlayAddress, "team/stuck")
		if got, want := patches(), []string{`{"data":{"` + overlayAddress + `":null}}`}; !slices.Equal(got, want) {
			t.Errorf("got the patches %q, want %q", got, want)
		}
	})
}
