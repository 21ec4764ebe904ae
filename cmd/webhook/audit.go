package main

import (
	"context"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"vmcp-guard.dev/vmcp-guard/audit"
)

// runAudit adds the audit to the manager, behind a Lease if one is asked for.
// Every replica clears an old Invalid status, even if the audit is off.
func runAudit(mgr manager.Manager, o *options, auditor *audit.Auditor) error {
	if err := mgr.Add(manager.RunnableFunc(auditor.ClearInvalid)); err != nil {
		return err
	}
	if o.auditInterval == 0 {
		return nil
	}
	if !o.leaderElect {
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			auditor.Run(ctx)
			return nil
		}))
	}
	lock, err := leaderelection.NewResourceLock(mgr.GetConfig(), mgr, leaderelection.Options{
		LeaderElection: true, LeaderElectionResourceLock: resourcelock.LeasesResourceLock,
		LeaderElectionID: "vmcp-guard", LeaderElectionNamespace: o.leaderElectionNamespace,
		RenewDeadline: audit.RenewDeadline,
	})
	if err != nil {
		return err
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return auditor.RunWhileLeader(ctx, lock) }))
}
