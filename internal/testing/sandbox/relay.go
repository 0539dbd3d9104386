package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
)

// A Relay passes TCP connections on to one address of the sandbox, and can be cut as a network can.
type Relay struct {
	// Address is its own host and port.
	Address string

	listener net.Listener
	mu       sync.Mutex
	// open ends when the relay is cut, and takes the connections with it.
	open context.Context
	cut  context.CancelFunc
}

func (s *Sandbox) startRelay(ctx context.Context, target string) (*Relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(s.Address(), "0"))
	if err != nil {
		return nil, fmt.Errorf("start a relay: %w", err)
	}
	r := &Relay{Address: listener.Addr().String(), listener: listener}
	r.Restore()
	go func() {
		for {
			from, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(from, target)
		}
	}()
	return r, nil
}

// pass ends when either side closes, or the relay is cut. How it ends is for the two sides to notice.
func (r *Relay) pass(from net.Conn, target string) {
	r.mu.Lock()
	ctx, done := context.WithCancel(r.open)
	r.mu.Unlock()
	defer func() { _ = from.Close() }()
	defer done()
	to, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = to.Close() }()
	for _, ends := range [][2]net.Conn{{from, to}, {to, from}} {
		go func() {
			_, _ = io.Copy(ends[0], ends[1])
			done()
		}()
	}
	<-ctx.Done()
}

// Cut drops every connection, and refuses new ones until Restore.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
}

// Restore lets connections through.
func (r *Relay) Restore() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil || r.open.Err() != nil {
		r.open, r.cut = context.WithCancel(context.Background())
	}
}

func (r *Relay) close() {
	r.Cut()
	_ = r.listener.Close()
}
