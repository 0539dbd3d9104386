package e2e

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/testing/sandbox"
)

// tap is a proxy in front of the API server. It can hold back what a gateway
// learns, let a test act between two writes of the worker, and fail like a network.
type tap struct {
	server     *httptest.Server
	kubeconfig string
	// hooks holds a func(write) for each namespace that has one.
	hooks sync.Map
	// failures holds a func(*http.Request) int for each namespace that has one, and for ""
	// that of the watches. A code other than 0 answers the request.
	failures sync.Map
	// forbidden holds, as keys, the words in which RBAC has refused requests, other than while excusing is set.
	forbidden sync.Map
	excusing  atomic.Bool

	mu      sync.Mutex
	changed *sync.Cond
	// held is part of the path of the watches that are held back, if any are.
	held *string
}

// request is a request to change an object, which has not reached the API server yet.
type request struct {
	method string
	// resource is the path after the namespace, such as rollouts/web/status.
	resource string
	body     string
	// done is closed once the API server has answered, with the code in status. A hook
	// that stores a code there answers in its place.
	done   <-chan struct{}
	status *atomic.Int32
	// fate is for the hook to set before it returns.
	fate *fate
}

type fate struct {
	// unfenced takes the resourceVersion out of the write, and unanswered cuts its sender off once it has landed.
	unfenced, unanswered bool
}

type statusKey struct{}

// answer waits for the API server's answer to the write, and returns its code.
func (w request) answer() int {
	<-w.done
	return int(w.status.Load())
}

func newTap(name, token string) (*tap, error) {
	target, err := url.Parse(box.Config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(box.Config))
	if err != nil {
		return nil, err
	}
	t := &tap{kubeconfig: filepath.Join(box.Dir, "kubeconfig-"+name)}
	t.changed = sync.NewCond(&t.mu)
	quiet := log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, ErrorLog: quiet,
		ModifyResponse: func(response *http.Response) error {
			if status, hooked := response.Request.Context().Value(statusKey{}).(*atomic.Int32); hooked {
				status.Store(int32(response.StatusCode))
			}
			if response.StatusCode == http.StatusForbidden && !t.excusing.Load() {
				t.noteRefusal(response)
			}
			if response.Request.URL.Query().Get("watch") == "true" {
				response.Body = heldBody{response.Body, t, response.Request.URL.Path}
			}
			return nil
		},
	}
	t.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		done := make(chan struct{})
		defer close(done)
		if code := t.failure(r); code != 0 {
			w.WriteHeader(code)
			return
		}
		var fate fate
		r = t.intercept(r, done, &fate)
		if status, hooked := r.Context().Value(statusKey{}).(*atomic.Int32); hooked && status.Load() != 0 {
			w.WriteHeader(int(status.Load()))
			return
		}
		if fate.unanswered {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.server.EnableHTTP2, t.server.Config.ErrorLog = true, quiet
	t.server.StartTLS()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: t.server.Certificate().Raw})
	return t, sandbox.WriteKubeconfig(t.kubeconfig, t.server.URL, ca, token)
}

var lackOfRights = regexp.MustCompile(`cannot (\w+ resource|set (blockOwnerDeletion|an ownerRef))[ -~]{0,120}`)

func (t *tap) noteRefusal(response *http.Response) {
	body, _ := io.ReadAll(response.Body)
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	// An API server that has just started may not know an owner's kind yet.
	if words := lackOfRights.Find(body); words != nil && !bytes.Contains(words, []byte("cannot find RESTMapping")) {
		t.forbidden.Store(string(words), true)
	}
}

func targetOf(r *http.Request) (namespace, resource string) {
	_, path, _ := strings.Cut(r.URL.Path, "/namespaces/")
	namespace, resource, _ = strings.Cut(path, "/")
	return namespace, resource
}

func (t *tap) failure(r *http.Request) int {
	namespace, _ := targetOf(r)
	stored, _ := t.failures.Load(namespace)
	if fail, found := stored.(func(*http.Request) int); found {
		return fail(r)
	}
	return 0
}

// dropWatches cuts every connection, and tells each watch that resumes that it has fallen too far behind.
func (t *tap) dropWatches() {
	var told sync.Map
	t.failures.Store("", func(r *http.Request) int {
		if query := r.URL.Query(); query.Get("watch") == "true" && !query.Has("sendInitialEvents") {
			if _, again := told.LoadOrStore(r.URL.Path, true); !again {
				return http.StatusGone
			}
		}
		return 0
	})
	t.server.CloseClientConnections()
}

func (t *tap) intercept(r *http.Request, done <-chan struct{}, fate *fate) *http.Request {
	namespace, resource := targetOf(r)
	stored, _ := t.hooks.Load(namespace)
	hook, hooked := stored.(func(request))
	if !hooked || r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || strings.HasPrefix(resource, "events") {
		return r
	}
	body, _ := io.ReadAll(r.Body)
	status := new(atomic.Int32)
	hook(request{r.Method, resource, string(body), done, status, fate})
	if fate.unfenced {
		body = regexp.MustCompile(`,"resourceVersion":"\d+"`).ReplaceAll(body, nil)
	}
	// Like a packet on its way, the write arrives even if its sender has gone. Given a
	// context that cannot end, the proxy would watch the sender's connection instead.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	go func() {
		<-done
		cancel()
	}()
	r = r.WithContext(context.WithValue(ctx, statusKey{}, status))
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return r
}

// hold holds back the watches whose path contains a text, until release.
func (t *tap) hold(part string) { t.setHeld(&part) }
func (t *tap) release()         { t.setHeld(nil) }

func (t *tap) setHeld(part *string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held = part
	t.changed.Broadcast()
}

type heldBody struct {
	io.ReadCloser
	tap  *tap
	path string
}

func (b heldBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.tap.mu.Lock()
	defer b.tap.mu.Unlock()
	for b.tap.held != nil && strings.Contains(b.path, *b.tap.held) {
		b.tap.changed.Wait()
	}
	return n, err
}
