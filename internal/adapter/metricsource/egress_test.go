package metricsource

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/adapter/egress"
)

type noCluster struct{}

func (noCluster) Locate(string, netip.AddrPort) egress.Place { return egress.Outside }

func only(hosts ...string) egress.Sender { return egress.Sender{Policy: egress.Policy{Hosts: hosts}} }

// forbidden starts a server at an address that loopback does not list, and fails the test if it is asked.
func forbidden(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.2:0")
	if err != nil {
		t.Skip("127.0.0.2 is not local here")
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was asked") })}}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func TestLoopbackIsRefusedByDefaultAndAfterARedirect(t *testing.T) {
	server := forbidden(t)
	redirect := serve(t, http.RedirectHandler(server+"/api/v1/query", http.StatusTemporaryRedirect).ServeHTTP)
	byName := strings.Replace(serve(t, answers(200, one)), "127.0.0.1", "localhost", 1)
	for address, sender := range map[string]egress.Sender{server: loopback, redirect: loopback, byName: {Addresses: noCluster{}}} {
		for _, source := range sources {
			_, reading := readAt(t, sender, source(address), bearer, time.Time{})
			assert.Contains(t, reading.Message, "--outbound-extra-hosts")
			assert.True(t, reading.Refused)
		}
	}
	assert.Contains(t, read(t, only("localhost"), get(byName), bearer), "Passed")
}

// The two refusals of a loopback address show by which rule a request was judged.
func TestOnlyAQueryGoesWhereQueriesMay(t *testing.T) {
	const asQuery, asRequest = "a loopback address", "neither public nor"
	server := forbidden(t)
	for path, want := range map[string]string{"/select/0:1/prometheus": asQuery, "/admin%3F": asRequest, "/admin%23": asRequest, "/admin;": asRequest, "/admin%20": asRequest} {
		assert.Contains(t, read(t, loopback, prometheus(server+path), bearer), want, path)
	}
	for path, want := range map[string]string{"/api/v1/query": asQuery, "/admin": asRequest, "/admin?/api/v1/query": asRequest, "/admin#/api/v1/query": asRequest} {
		redirect := serve(t, http.RedirectHandler(server+path, http.StatusTemporaryRedirect).ServeHTTP)
		assert.Contains(t, read(t, loopback, prometheus(redirect), bearer), want, path)
	}
	assert.Contains(t, read(t, loopback, get(server+"/api/v1/query"), bearer), asRequest)

	allowed := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/admin/api/v1/query", r.URL.Path)
		answers(200, one)(w, r)
	})
	for _, end := range []string{"?", "#", "?a=", "#a"} {
		assert.Contains(t, read(t, loopback, prometheus(allowed+"/admin"+end), bearer), "Passed")
	}
}
