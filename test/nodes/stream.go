package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const streamPause = 500 * time.Millisecond

// underStream makes a change while dry runs of the README's example are sent. Each must
// get the README's denial, details included, though a tenant's pod is stuck all the while.
func (t *trial) underStream(change func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		example, err := readReadmeExample()
		if err != nil {
			return err
		}
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(example.manifest), &object); err != nil {
			return err
		}
		object.SetNamespace(tenant)

		changed := make(chan error, 1)
		go func() { changed <- change(ctx) }()
		var wrong []error
		for sent := 1; ; sent++ {
			refusal := t.client.Create(ctx, object.DeepCopy(), client.DryRunAll)
			if answer := fmt.Sprint(refusal); !strings.HasSuffix(oneLine(answer), example.denial) {
				wrong = append(wrong, fmt.Errorf("at %s, the error was: %s", time.Now().Format(time.TimeOnly), answer))
			}
			select {
			case err := <-changed:
				fmt.Printf("%d of %d requests got the denial.\n", sent-len(wrong), sent)
				return errors.Join(err, errors.Join(wrong...))
			case <-time.After(streamPause):
			}
		}
	}
}
