package kube

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/write"
)

// policyWatch is the key of a policy's informers. Some of Istio's kinds are also watched as subjects of reports, with another view.
func policyWatch(kind *profile.PolicyKind, version string) write.Kind {
	watch := kind.At(version)
	watch.Name += " (policy)"
	return watch
}

// policyWatchOf returns the key of the informers whose view of a kind planners get.
func policyWatchOf(kind write.Kind) write.Kind {
	for _, policyKind := range profile.PolicyKinds {
		if policyKind.At(kind.Version) == kind {
			return policyWatch(policyKind, kind.Version)
		}
	}
	return kind
}

func isClusterWidePolicy(watch write.Kind) bool {
	return slices.ContainsFunc(profile.PolicyKinds, func(kind *profile.PolicyKind) bool {
		return kind.ClusterWide && policyWatch(kind, watch.Version) == watch
	})
}

func newPolicyReaders(open func(write.Kind, decoder) store) map[write.Kind]Reader[*policy.Policy] {
	readers := map[write.Kind]Reader[*policy.Policy]{}
	for _, kind := range profile.PolicyKinds {
		for _, version := range kind.Versions {
			readers[kind.At(version)] = newReader(open, policyWatch(kind, version), policy.Decoder(kind, version))
		}
	}
	return readers
}

// preferredTo returns the watches that make another needless, because they show the same objects in a newer version.
func preferredTo(watch write.Kind) []write.Kind {
	for _, kind := range profile.PolicyKinds {
		var newer []write.Kind
		for _, version := range kind.Versions {
			if policyWatch(kind, version) == watch {
				return newer
			}
			newer = append(newer, policyWatch(kind, version))
		}
	}
	return nil
}

// FindPolicies returns the policies, of every kind, that any of the index keys finds. Each kind is read in one version.
func (c *Cache) FindPolicies(keys ...IndexKey) (all []*policy.Policy) {
	for _, kind := range profile.PolicyKinds {
		// After an upgrade of its CRD, the informers of the old version may have stopped following it.
		if at := slices.IndexFunc(kind.Versions, func(version string) bool { return c.informers[policyWatch(kind, version)].filled() }); at >= 0 {
			all = append(all, Find(c, c.Policies[kind.At(kind.Versions[at])], keys...)...)
		}
	}
	return all
}

// CopyOf returns the policy that has the name of another's copy for a twin, whoever has made it, or nil.
func (c *Cache) CopyOf(ctx context.Context, original *policy.Policy, twin types.NamespacedName) (*policy.Policy, error) {
	return c.Policies[original.Kind].Get(ctx, original.Namespace, original.CopyName(twin))
}

func (all informers) filled() bool {
	for _, informer := range all {
		if !informer.HasSynced() {
			return false
		}
	}
	return len(all) > 0
}
