package xds

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	grpcxds "google.golang.org/grpc/xds"
)

// farewells is an xDS server that answers nothing, and says how each stream has ended.
type farewells struct {
	discoveryv3.UnimplementedAggregatedDiscoveryServiceServer
	opened         chan *connection
	closedByClient chan bool
}

func (f farewells) StreamAggregatedResources(ads discoveryv3.AggregatedDiscoveryService_StreamAggregatedResourcesServer) error {
	_, err := ads.Recv()
	f.opened <- peerOf(ads.Context()).connection
	for err == nil {
		_, err = ads.Recv()
	}
	f.closedByClient <- closedByClient(ads.Context())
	return err
}

func TestAClosedOrIdleChannelIsToldFromABrokenConnection(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, f := grpc.NewServer(Listen{}.serverOptions()...), farewells{opened: make(chan *connection, 1), closedByClient: make(chan bool, 1)}
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(server, f)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	dial := func(idleTimeout time.Duration) *grpc.ClientConn {
		resolver, err := grpcxds.NewXDSResolverWithConfigForTesting(fmt.Appendf(nil,
			`{"xds_servers": [{"server_uri": "passthrough:///%s", "channel_creds": [{"type": "insecure"}]}], "node": {"id": "shop/a"}}`, listener.Addr()))
		require.NoError(t, err)
		client, err := grpc.NewClient("xds:///web", grpc.WithResolvers(resolver), grpc.WithIdleTimeout(idleTimeout), grpc.WithTransportCredentials(insecure.NewCredentials()))
		require.NoError(t, err)
		client.Connect()
		return client
	}

	// If grpc-go is not reading the stream in the instant of the close, its GOAWAY can overtake the reset. That counts as broken.
	recognised := 0
	for range 50 {
		client := dial(0)
		<-f.opened
		require.NoError(t, client.Close())
		if <-f.closedByClient {
			recognised++
		}
	}
	assert.GreaterOrEqual(t, recognised, 45, "closed")

	idle := dial(time.Second)
	<-f.opened
	assert.True(t, <-f.closedByClient, "idle")
	require.NoError(t, idle.Close())

	// A client that is hung up on sends GOAWAY too, but keeps its routes.
	cutOff := dial(0)
	require.NoError(t, (<-f.opened).Conn.(*net.TCPConn).CloseWrite())
	assert.False(t, <-f.closedByClient, "cut off")
	require.NoError(t, cutOff.Close())
}

func TestOnlyAResetThatGoAwayFollowsIsDeliberateHoweverTheBytesArrive(t *testing.T) {
	frame := func(kind byte, payload ...byte) []byte {
		return append([]byte{0, byte(len(payload) >> 8), byte(len(payload)), kind, 0, 0, 0, 0, 1}, payload...)
	}
	headers, reset, goAway := frame(frameHeaders, 1, 2), frame(frameReset, 0, 0, 0, 8), frame(frameGoAway, make([]byte, 8)...)
	lookalike, empty := frame(0, slices.Repeat(slices.Concat(reset, goAway), 20)...), frame(4)
	for name, c := range map[string]struct {
		frames     [][]byte
		deliberate bool
	}{
		"closed":                      {[][]byte{headers, lookalike, reset, empty, goAway}, true},
		"the connection was given up": {[][]byte{headers, goAway, reset}, false},
		"the stream was replaced":     {[][]byte{headers, reset, headers, goAway}, false},
		"lost after a reset":          {[][]byte{headers, reset}, false},
		"a payload is not a frame":    {[][]byte{headers, lookalike}, false},
	} {
		sent := append([]byte("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), slices.Concat(c.frames...)...)
		for size := 1; size <= len(sent); size++ {
			conn := newConnection(nil)
			for chunk := range slices.Chunk(sent, size) {
				conn.scan(chunk)
			}
			conn.end(false)
			require.Equal(t, c.deliberate, conn.deliberate, "%s, in reads of %d bytes", name, size)
		}
	}
}
