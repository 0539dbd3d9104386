package xds

import (
	"context"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
)

// A gRPC channel that is closed, or goes idle, drops its routes. One whose connection breaks keeps them. To a handler both
// look like a cancelled stream, and grpc-go often hangs up before its requests to unsubscribe have been sent. The HTTP/2
// frames do tell them apart. A client that closes its channel resets its stream and then sends GOAWAY. A client that only
// drops the connection sends GOAWAY alone, and one that only drops the stream opens another.

// The layout of HTTP/2, from RFC 9113.
const (
	prefaceLength     = 24
	frameHeaderLength = 9

	frameHeaders = 0x1
	frameReset   = 0x3
	frameGoAway  = 0x7
)

// goAwayTimeout is how long after the end of a stream the client's GOAWAY may come.
const goAwayTimeout = 5 * time.Second

// connection follows the frames that a client sends.
type connection struct {
	net.Conn
	// skip is how many bytes come before the next frame, and header is what has been read of that frame's header.
	skip   int
	header []byte
	// reset is true if the client has reset a stream, and has opened none since.
	reset bool

	// ended is closed at the client's GOAWAY or the end of the connection. By then, deliberate has been set.
	ended      chan struct{}
	endOnce    sync.Once
	deliberate bool
}

func newConnection(conn net.Conn) *connection {
	return &connection{Conn: conn, skip: prefaceLength, ended: make(chan struct{})}
}

func (c *connection) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.scan(buffer[:n])
	return n, err
}

func (c *connection) Close() error {
	c.end(false)
	return c.Conn.Close()
}

func (c *connection) scan(data []byte) {
	for len(data) > 0 {
		skipped := min(c.skip, len(data))
		c.skip, data = c.skip-skipped, data[skipped:]
		taken := min(frameHeaderLength-len(c.header), len(data))
		c.header, data = append(c.header, data[:taken]...), data[taken:]
		if len(c.header) < frameHeaderLength {
			return
		}
		switch c.header[3] {
		case frameHeaders:
			c.reset = false
		case frameReset:
			c.reset = true
		case frameGoAway:
			c.end(c.reset)
		}
		c.skip = int(c.header[0])<<16 | int(c.header[1])<<8 | int(c.header[2])
		c.header = c.header[:0]
	}
}

func (c *connection) end(deliberate bool) {
	c.endOnce.Do(func() {
		c.deliberate = deliberate
		close(c.ended)
	})
}

// closedByClient reports whether a stream has ended because its client closed the channel.
func closedByClient(stream context.Context) bool {
	conn := peerOf(stream).connection
	if conn == nil {
		return false
	}
	select {
	case <-conn.ended:
		return conn.deliberate
	case <-time.After(goAwayTimeout):
		return false
	}
}

// followFrames wraps the server's credentials, since they are the only place where gRPC shows a decrypted connection.
type followFrames struct {
	credentials.TransportCredentials
}

func (f followFrames) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := f.TransportCredentials.ServerHandshake(raw)
	if err != nil {
		return nil, nil, err
	}
	followed := newConnection(conn)
	return followed, peerInfo{info, followed}, nil
}

func (f followFrames) Clone() credentials.TransportCredentials {
	return followFrames{f.TransportCredentials.Clone()}
}

// peerInfo is the result of the handshake, and the connection on which it was made.
type peerInfo struct {
	credentials.AuthInfo
	connection *connection
}

func peerOf(stream context.Context) peerInfo {
	caller, ok := peer.FromContext(stream)
	if !ok {
		return peerInfo{}
	}
	info, _ := caller.AuthInfo.(peerInfo)
	return info
}
