package sandbox

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
)

// Headers of a pod's answer. The lane is that of the request. The configuration is encoded like a URL's query.
const (
	imageHeader  = "X-Image"
	laneHeader   = "X-Lane"
	podHeader    = "X-Pod"
	configHeader = "X-Config"
)

// application is what every pod runs: a page, and gRPC's health service.
func application(pod, image string, config url.Values) http.HandlerFunc {
	broken, encoded := strings.Contains(image, "broken"), config.Encode()
	for key := range config {
		broken = broken || config.Get(key) == "broken"
	}
	calls := grpc.NewServer()
	healthv1.RegisterHealthServer(calls, health.NewServer())
	var requests atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		delay, _ := time.ParseDuration(r.URL.Query().Get("sleep"))
		if strings.Contains(image, "sluggish") {
			delay += 200 * time.Millisecond
		}
		if delay > 0 {
			select {
			case <-time.After(delay):
			case <-r.Context().Done():
			}
		}
		w.Header().Set(imageHeader, image)
		w.Header().Set(laneHeader, r.Header.Get(laneHeader))
		w.Header().Set(podHeader, pod)
		if encoded != "" {
			w.Header().Set(configHeader, encoded)
		}
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			calls.ServeHTTP(w, r)
			return
		}
		if broken || r.URL.Query().Get("fail") == image || (strings.Contains(image, "flaky") && requests.Add(1)%20 == 0) {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprintln(w, image)
	}
}
