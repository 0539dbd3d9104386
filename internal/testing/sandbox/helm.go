package sandbox

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// Helm runs helm with some input, and returns what it printed.
func (s *Sandbox) Helm(ctx context.Context, input string, args ...string) (string, error) {
	if err := s.install(ctx, "helm"); err != nil {
		return "", err
	}
	command := s.Command(ctx, "helm", args...)
	command.Stdin, command.Env = strings.NewReader(input), append(command.Env, briefGC, s.HelmEnv())
	return output(command)
}

// HelmEnv is the variable that sends Helm's requests through the proxy that startHelmProxy starts.
func (s *Sandbox) HelmEnv() string { return "HELM_KUBEAPISERVER=https://" + s.helmProxy }

// startHelmProxy serves the API with consistent lists until the context ends. Helm begins a wait with a streaming list,
// which is never stale. The sandbox's etcd is too old for those, so Helm would fall back on the API server's cache, which
// under load may not even show Helm's own apply yet.
func (s *Sandbox) startHelmProxy(ctx context.Context) error {
	target, err := url.Parse(s.Config.Host)
	if err != nil {
		return fmt.Errorf("read the API server's address: %w", err)
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(s.Config))
	if err != nil {
		return fmt.Errorf("configure Helm's proxy: %w", err)
	}
	port, err := s.network.port(ctx)
	if err != nil {
		return err
	}
	s.helmProxy = local(port)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.helmProxy)
	if err != nil {
		return fmt.Errorf("start Helm's proxy: %w", err)
	}
	quiet := log.New(io.Discard, "", 0)
	server := &http.Server{ErrorLog: quiet, ReadHeaderTimeout: time.Minute, Handler: &httputil.ReverseProxy{
		Transport: transport, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			if query := r.Out.URL.Query(); query.Get("resourceVersion") == "0" && !query.Has("watch") {
				query.Del("resourceVersion")
				r.Out.URL.RawQuery = query.Encode()
			}
		},
	}}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	// It has the API server's certificate, so the usual kubeconfig trusts it.
	go func() {
		_ = server.ServeTLS(listener, filepath.Join(s.Dir, "tls.crt"), filepath.Join(s.Dir, "tls.key"))
	}()
	return nil
}
