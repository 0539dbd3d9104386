package route

import (
	"fmt"

	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/traffic/profile"
)

// ProbePrefix starts the path of every HTTP probe.
const ProbePrefix = "/.sluice/"

// PreloadPath is the path of a rule that no request fits, and that leads to both sides of each split. It keeps both loaded in a mesh's
// clients whatever the weight, because grpc-go fails calls that pick a backend in the instant in which a route first names it.
func PreloadPath(edit Edit) string { return ProbePrefix + edit.Token + "/preload" }

// AnswerSuffix ends the answer of every probe.
const AnswerSuffix = ".sluice.invalid"

// VersionHeader carries the version that a gRPC probe asks about.
const VersionHeader = "sluice-version"

// Probe is how to ask a proxy whether it routes by an edit.
type Probe struct {
	// Path redirects to the host Answer on a proxy that has the edit.
	Path, Answer string
	// GRPC is true for a gRPC route, which cannot redirect. The probe then calls a side's path, which leads to its pods. A
	// proxy that has the edit answers the call itself if VersionHeader holds Answer. With the Form ResponseHeader, it adds
	// that header to the pod's response instead.
	GRPC bool
	Form profile.GRPCProbe
	// Unfit says why the route's gateways do not support the probe. It is empty if they do.
	Unfit string
	// Untried names the features in the sides' rules that only the route's annotation says are supported.
	Untried []string
	// Sides holds a Side for each of the user's Services, by name.
	Sides map[string]Side
}

// Side is where the probe of one of the user's Services leads.
type Side struct {
	// Service is the one whose endpoints the proxy must know.
	Service string
	// Path leads only to that Service. It is empty if no proof is needed.
	Path string
	// Port is the Service's port, or 0 for its only one.
	Port int32
}

// NewProbe returns an edit's HTTP probe, with a side for each Service of which the route has a port.
func NewProbe(edit Edit, portOf func(service string) (int32, bool)) Probe {
	probe := Probe{
		Path:   ProbePrefix + edit.Token + "/version",
		Answer: fmt.Sprintf("g%d-%s%s", edit.Generation, names.Digest(8, edit.Intent), AnswerSuffix),
		Sides:  map[string]Side{},
	}
	for _, service := range edit.Withdrawn {
		if port, found := portOf(service); found {
			probe.Sides[service] = Side{Service: service, Port: port}
		}
	}
	for _, split := range edit.Splits {
		if port, found := portOf(split.Service); found {
			probe.Sides[split.Service] = Side{split.Reach, ProbePrefix + edit.Token + "/reach/" + split.Reach, port}
		}
	}
	return probe
}
