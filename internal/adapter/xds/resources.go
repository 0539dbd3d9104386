package xds

import (
	"slices"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	routerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	managerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	resourcev3 "github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// typeURLs are the types served. They are sent in this order, so that clusters and endpoints arrive before a route that uses them.
var typeURLs = []string{resourcev3.ClusterType, resourcev3.EndpointType, resourcev3.ListenerType, resourcev3.RouteType}

var overADS = &corev3.ConfigSource{
	ResourceApiVersion: corev3.ApiVersion_V3, ConfigSourceSpecifier: &corev3.ConfigSource_Ads{Ads: &corev3.AggregatedConfigSource{}},
}

// resource is one xDS resource. Its digest comes from its content, and so is the same on every replica.
type resource struct {
	body   *anypb.Any
	digest string
	// clusters names those that a route sends calls to.
	clusters []string
}

// resource returns a resource, or nil if there is none. Only a listener can be absent: a client
// may still be using a cluster whose Service has gone, and would wait 15 s for absent endpoints.
func (c *catalog) resource(key resourceKey) *resource {
	if made, found := c.resources.Load(key); found {
		return made.(*resource)
	}
	made := &resource{}
	var message proto.Message
	switch key.typeURL {
	case resourcev3.ListenerType:
		ports := c.ports(key.target.Name)
		target := key.target
		if target.Port == 0 && len(ports) > 0 {
			target.Port = ports[0]
		}
		if !slices.Contains(ports, target.Port) {
			return nil
		}
		message = listener(key.name, target)
	case resourcev3.RouteType:
		message, made.clusters = c.routes(key)
	case resourcev3.ClusterType:
		message = &clusterv3.Cluster{
			Name: key.name, ClusterDiscoveryType: &clusterv3.Cluster_Type{Type: clusterv3.Cluster_EDS},
			EdsClusterConfig: &clusterv3.Cluster_EdsClusterConfig{EdsConfig: overADS}, LbPolicy: clusterv3.Cluster_ROUND_ROBIN,
		}
	default:
		message = c.assignment(key)
	}
	made.body = pack(message)
	made.digest = names.Digest(16, string(made.body.GetValue()))
	c.resources.Store(key, made)
	return made
}

func pack(message proto.Message) *anypb.Any {
	packed := &anypb.Any{}
	// This fails only on text that is not UTF-8, which neither a request nor an object can hold.
	_ = anypb.MarshalFrom(packed, message, proto.MarshalOptions{Deterministic: true})
	return packed
}

func listener(name string, target dataplane.Target) *listenerv3.Listener {
	return &listenerv3.Listener{Name: name, ApiListener: &listenerv3.ApiListener{ApiListener: pack(&managerv3.HttpConnectionManager{
		RouteSpecifier: &managerv3.HttpConnectionManager_Rds{Rds: &managerv3.Rds{ConfigSource: overADS, RouteConfigName: target.String()}},
		HttpFilters:    []*managerv3.HttpFilter{{Name: "router", ConfigType: &managerv3.HttpFilter_TypedConfig{TypedConfig: pack(&routerv3.Router{})}}},
	})}}
}

func (c *catalog) routes(key resourceKey) (_ *routev3.RouteConfiguration, clusters []string) {
	var routes []*routev3.Route
	add := func(match *routev3.RouteMatch, canary dataplane.Target, percent int32) {
		split := &routev3.WeightedCluster{}
		for i, weight := range []int32{100 - percent, percent} {
			if name := []dataplane.Target{key.target, canary}[i].String(); weight > 0 {
				split.Clusters = append(split.Clusters, &routev3.WeightedCluster_ClusterWeight{Name: name, Weight: wrapperspb.UInt32(uint32(weight))})
				clusters = append(clusters, name)
			}
		}
		action := &routev3.RouteAction{ClusterSpecifier: &routev3.RouteAction_WeightedClusters{WeightedClusters: split}}
		routes = append(routes, &routev3.Route{Match: match, Action: &routev3.Route_Route{Route: action}})
	}
	canary, percent := key.target, int32(0)
	claim := c.claim(key.target.Name, key.mesh)
	if claim != nil {
		canary.Name, percent = string(claim.CanaryService), claim.Weight
		// A claim that cannot be expressed keeps its weight alone. Its tally says why.
		conditions, _ := traffic.MeshConditions(key.mesh, traffic.SplitOf(*claim))
		for _, condition := range conditions {
			for _, match := range matches(condition) {
				add(match, canary, 100)
			}
		}
	}
	add(matches(route.Condition{})[0], canary, percent)
	if claim != nil {
		// No call gets this far. The route keeps both clusters loaded whatever the weight, because
		// grpc-go fails calls that pick a cluster in the instant in which a route first names it.
		add(matches(route.Condition{})[0], canary, 50)
	}
	return &routev3.RouteConfiguration{Name: key.name, VirtualHosts: []*routev3.VirtualHost{{Name: key.name, Domains: []string{"*"}, Routes: routes}}}, clusters
}

func matches(condition route.Condition) []*routev3.RouteMatch {
	var headers []*routev3.HeaderMatcher
	for _, test := range condition.Headers {
		value := &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: test.Value}}
		if test.Regex {
			value.MatchPattern = &matcherv3.StringMatcher_SafeRegex{SafeRegex: &matcherv3.RegexMatcher{Regex: test.Value}}
		}
		headers = append(headers, &routev3.HeaderMatcher{Name: test.Name, HeaderMatchSpecifier: &routev3.HeaderMatcher_StringMatch{StringMatch: value}})
	}
	var all []*routev3.RouteMatch
	if !condition.Path.Exact {
		all = append(all, &routev3.RouteMatch{Headers: headers, PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: condition.Path.Value + "/"}})
	}
	if condition.Path.Value != "" {
		all = append(all, &routev3.RouteMatch{Headers: headers, PathSpecifier: &routev3.RouteMatch_Path{Path: condition.Path.Value}})
	}
	return all
}

func (c *catalog) assignment(key resourceKey) *endpointv3.ClusterLoadAssignment {
	// A client acknowledges a locality without a weight and then ignores it. It rejects an address that is listed twice.
	group := &endpointv3.LocalityLbEndpoints{Locality: &corev3.Locality{Region: key.mesh}, LoadBalancingWeight: wrapperspb.UInt32(1)}
	seen := map[endpoint]bool{}
	for _, e := range c.endpoints[[2]string{key.mesh, key.target.Tag()}] {
		e.pod = ""
		if seen[e] {
			continue
		}
		seen[e] = true
		address := &corev3.SocketAddress{Address: e.address, PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: uint32(e.port)}}
		group.LbEndpoints = append(group.LbEndpoints, &endpointv3.LbEndpoint{
			HealthStatus:   corev3.HealthStatus_HEALTHY,
			HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: &endpointv3.Endpoint{Address: &corev3.Address{Address: &corev3.Address_SocketAddress{SocketAddress: address}}}},
		})
	}
	assignment := &endpointv3.ClusterLoadAssignment{ClusterName: key.name}
	if len(group.LbEndpoints) > 0 {
		assignment.Endpoints = []*endpointv3.LocalityLbEndpoints{group}
	}
	return assignment
}
