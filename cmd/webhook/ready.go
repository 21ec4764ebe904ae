package main

import (
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// addReadyCheck has the replica be ready only while check passes. It logs each
// failure, since /readyz withholds the reason and controller-runtime logs none.
func addReadyCheck(mgr manager.Manager, name string, check func(*http.Request) error) error {
	return mgr.AddReadyzCheck(name, func(r *http.Request) error {
		err := check(r)
		if err != nil {
			log.Log.Info("Not ready", "check", name, "reason", err.Error())
		}
		return err
	})
}
