package analysisrun

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/plan/measure"
)

// A template may have been written by somebody else, and this machine may reach more than the worker does.
// So a connection is made only if the worker's rules allow it, and only to a Service, by a port-forward, or to a
// public address. The user can allow more with --prometheus and --allow-host, but never a link-local address.

// at is an address book that has the same answer for every address.
type at egress.Place

func (a at) Locate(string, netip.AddrPort) egress.Place { return egress.Place(a) }

// dial connects to a target, HOST:PORT, as the worker with some guard would.
func (a *attempt) dial(ctx context.Context, guard egress.Guard, target string) (net.Conn, error) {
	if guard.Purpose == egress.Query && a.Prometheus != "" && target == targetOf(a.Prometheus) {
		return dialAllowed(ctx, target, []string{strings.ToLower(target)}, func(string) error { return nil })
	}
	allowed := egress.Policy{ExtraHosts: a.AllowHosts}
	// obey returns a refusal by the worker's rules, unless the user has allowed the host. Then it only warns.
	obey := func(refusal error, resolved string) error {
		if refusal == nil || !allowed.Adds(target, resolved) {
			return refusal
		}
		a.warnOfRefusal(target, refusal)
		return nil
	}
	if err := obey(guard.CheckName(target), ""); err != nil {
		return nil, a.explainRefusal(target, err)
	}
	found, err := a.resolve(ctx, guard.Namespace, target)
	if apierrors.IsForbidden(err) && allowed.Adds(target, "") {
		// The user may be inside the cluster, or the name may be that of a public host.
		found, err = destination{external: target}, nil
	}
	if err != nil {
		return nil, a.explainUnreachable(guard, target, err)
	}
	guard.Addresses = at(found.place)
	if found.pod == nil {
		return a.dialExternal(ctx, guard, found, func(resolved string) error {
			return a.explainRefusal(target, obey(guard.CheckAddress(target, resolved), resolved))
		})
	}
	if err := obey(guard.CheckAddress(target, found.address), found.address); err != nil {
		return nil, a.explainRefusal(target, err)
	}
	conn, err := a.forward(*found.pod)
	if apierrors.IsForbidden(err) && allowed.Adds(target, "") {
		return a.dialExternal(ctx, guard, destination{external: target}, func(string) error { return nil })
	}
	if err != nil {
		return nil, a.explainUnreachable(guard, target, err)
	}
	return conn, nil
}

// dialExternal connects from this machine to a host that is not a Service.
func (a *attempt) dialExternal(ctx context.Context, guard egress.Guard, found destination, workerAllows func(resolved string) error) (net.Conn, error) {
	conn, err := dialAllowed(ctx, found.external, a.AllowHosts, workerAllows)
	if _, unresolved := errors.AsType[*net.DNSError](err); unresolved {
		host, _, _ := net.SplitHostPort(found.external)
		return nil, egress.Failuref("%s is not a Service in the cluster, and this machine cannot resolve it; correct the address%s", host, orPrometheus(guard))
	}
	if errors.Is(err, errNotPublic) {
		return nil, egress.Failuref("%s is neither a Service's name nor a public address, so it was not called from this machine; if you trust it, add --allow-host %[1]s%s",
			found.external, orPrometheus(guard))
	}
	return conn, err
}

var errNotPublic = errors.New("the address is not public")

// dialAllowed connects to a public address or to one of some hosts, if a further rule allows the address too.
// It judges the address that a name has resolved to, so DNS cannot get round it.
func dialAllowed(ctx context.Context, target string, hosts []string, further func(resolved string) error) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		if err := checkLocal(hosts, target, resolved); err != nil {
			return err
		}
		return further(resolved)
	}}
	return dialer.DialContext(ctx, "tcp", target)
}

// checkLocal says whether this machine may connect to the address that a target has resolved to.
func checkLocal(hosts []string, target, resolved string) error {
	if (egress.Guard{Purpose: egress.Infrastructure}).CheckAddress(target, resolved) != nil {
		return egress.Failuref("%s is a link-local address or a cloud's metadata service, which this command never calls", target)
	}
	if (egress.Guard{Policy: egress.Policy{ExtraHosts: hosts}, Addresses: at(egress.Outside)}).CheckAddress(target, resolved) != nil {
		return errNotPublic
	}
	return nil
}

// checkReplacedAddress warns if a release could not use the template's own address, for which --prometheus stands in.
func (a *attempt) checkReplacedAddress(ctx context.Context, sample measure.Sample) {
	request, err := sample.Check.Request(sample.Variables.For(sample.Check, measure.Canary))
	if err != nil {
		return
	}
	a.note("--prometheus took the place of the template's address, %s, which was not called.", request.URL)
	target := targetOf(request.URL)
	guard := egress.Guard{Purpose: egress.Query, Policy: a.worker.outbound, Namespace: sample.Template.Namespace}
	refusal := guard.CheckName(target)
	found, err := a.resolve(ctx, guard.Namespace, target)
	if _, wrong := errors.AsType[serviceError](err); wrong {
		a.warn("A release could not reach %s: %v", target, err)
	}
	if address, err := netip.ParseAddrPort(cmp.Or(found.address, target)); refusal == nil && err == nil {
		refusal = guard.CheckAddress(target, address.String())
	}
	if refusal != nil {
		a.warnOfRefusal(target, refusal)
	}
}

func (a *attempt) warnOfRefusal(target string, refusal error) {
	if a.worker.known() {
		a.warn("The worker would refuse to call %s: %v.", target, refusal)
	} else {
		a.warn("With its default rules, the worker would refuse to call %s: %v.", target, refusal)
	}
}

// explainRefusal says whose rule has refused a connection. If the worker's rules are unknown, the template may well be right.
func (a *attempt) explainRefusal(target string, err error) error {
	refusal, refused := errors.AsType[egress.Refusal](err)
	switch {
	case !refused:
		return err
	case a.worker.known():
		return egress.Refusal{Reason: "the worker would refuse to call " + target + ": " + refusal.Reason, Transient: refusal.Transient}
	default:
		return egress.Failuref("the worker's default rules refuse %s: %s. If the worker already allows it, add --allow-host %[1]s", target, refusal.Reason)
	}
}

// explainUnreachable says why a Service cannot be reached through the API server, and what to do about it.
func (a *attempt) explainUnreachable(guard egress.Guard, target string, err error) error {
	if _, wrong := errors.AsType[serviceError](err); wrong {
		return egress.Failuref("%v", err)
	}
	if apierrors.IsForbidden(err) {
		return egress.Failuref("cannot reach %s through the API server: %v. Ask for that right, or add --allow-host %[1]s if this machine reaches the host directly%[3]s", target, err, orPrometheus(guard))
	}
	return egress.Failuref("cannot reach %s through the API server: %v. Check that `kubectl port-forward` works%s", target, err, orPrometheus(guard))
}

func orPrometheus(guard egress.Guard) string {
	if guard.Purpose == egress.Query {
		return ", or give another address with --prometheus URL"
	}
	return ""
}

// targetOf returns the HOST:PORT that is dialled for a URL.
func targetOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme]))
}
