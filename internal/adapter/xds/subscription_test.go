package xds

import (
	"fmt"
	"strings"
	"testing"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Each script is the server's content (A, B), and the client's requests: ack, nack, stale (an ACK of the
// response before), more (a new name, with the version last accepted) and none (no names).
func TestWhatCountsAsAnACK(t *testing.T) {
	for script, want := range map[string]string{
		"A":                   "1 sent, behind",
		"A ack":               "1 sent, current",
		"A ack A":             "1 sent, current",
		"A ack B":             "2 sent, behind",
		"A ack B stale":       "2 sent, behind",
		"A ack B A":           "3 sent, behind",
		"A ack B A ack":       "3 sent, current",
		"A ack B nack":        "2 sent, rejected",
		"A ack B nack B":      "2 sent, rejected",
		"A ack B nack more":   "2 sent, rejected",
		"A ack B nack more B": "3 sent, behind",
		"A ack B nack A ack":  "3 sent, current",
		"A ack more A":        "2 sent, current",
		"A ack none":          "1 sent, behind",
		"A ack none more A":   "2 sent, behind",
	} {
		var s subscription
		var responses []*discoveryv3.DiscoveryResponse
		var current *resource
		var accepted string
		names := []string{"web"}
		s.handleRequest(&discoveryv3.DiscoveryRequest{ResourceNames: names})
		for word := range strings.FieldsSeq(script) {
			if word == "A" || word == "B" {
				current = &resource{digest: word}
				if response := s.respond(map[string]*resource{"web": current}, fmt.Sprint(len(responses)+1)); response != nil {
					responses = append(responses, response)
				}
				continue
			}
			last := responses[len(responses)-1]
			request := &discoveryv3.DiscoveryRequest{ResponseNonce: last.GetNonce(), VersionInfo: accepted}
			switch word {
			case "ack":
				accepted, request.VersionInfo = last.GetVersionInfo(), last.GetVersionInfo()
			case "nack":
				request.ErrorDetail = status.New(codes.InvalidArgument, "").Proto()
			case "stale":
				request.ResponseNonce, request.VersionInfo = responses[0].GetNonce(), last.GetVersionInfo()
			case "more":
				names = []string{"web", "cart"}
			case "none":
				names = nil
			}
			request.ResourceNames = names
			s.handleRequest(request)
		}
		standing := "behind"
		if acked, rejection := s.has("web", current); acked {
			standing = "current"
		} else if rejection != "" {
			standing = "rejected"
		}
		assert.Equal(t, want, fmt.Sprint(len(responses), " sent, ", standing), script)
	}
}
