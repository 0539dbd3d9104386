package apisix

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// maxState bounds a state that has been unpacked.
const maxState = 64 << 20

// State is what must be remembered between rounds of pushes, even across a restart. It is stored with a conditional write,
// which orders the rounds.
type State struct {
	// Version is the highest that has been handed out.
	Version int64 `json:"version"`
	// Digest identifies the translation that last got a version, and Since is the first version that it got.
	Digest    string                `json:"digest"`
	Since     int64                 `json:"since"`
	LastGood  map[types.UID]Content `json:"lastGood,omitempty"`
	Instances map[string]Holding    `json:"instances,omitempty"`
	// Namespaces are those of that translation's routes. A worker whose cache lacks one must still read it.
	Namespaces []string `json:"namespaces,omitempty"`
}

// Holding is a push that an instance has stored.
type Holding struct {
	Version int64 `json:"version"`
	// Live is true if the instance said that all its workers had loaded it.
	Live     bool       `json:"live,omitempty"`
	Rejected Rejections `json:"rejected,omitempty"`
}

// Stamp is the digest header of a push. It is new with every version: APISIX skips a push whose digest it has, version and all.
func Stamp(version int64) string { return fmt.Sprint("sluice-", version) }

// Holds returns the push that an instance has stored, given its digest header, if that push is of the present translation.
// A push from before the translation last changed does not count, because a delayed push from in between could still
// replace it.
func (s State) Holds(instance, stamp, digest string) (Holding, bool) {
	holding, known := s.Instances[instance]
	return holding, known && s.Digest == digest && holding.Version >= s.Since && Stamp(holding.Version) == stamp
}

// Reserve returns the state with a new version for a translation. The clock keeps versions rising if the state is lost.
func (s State) Reserve(digest string, now time.Time) State {
	s.Version = max(s.Version+1, now.UnixMilli())
	if s.Digest != digest {
		s.Digest, s.Since = digest, s.Version
	}
	return s
}

func (s State) rejects(uid types.UID) bool {
	for _, holding := range s.Instances {
		if _, refused := holding.Rejected[uid]; refused {
			return true
		}
	}
	return false
}

// After returns the state that some results leave.
func (s State) After(t Translation, results []Result) State {
	next := s
	next.LastGood, next.Instances = map[types.UID]Content{}, map[string]Holding{}
	for _, result := range results {
		next.Version = max(next.Version, result.Floor)
		if holding, known := s.Instances[result.Instance]; result.Holding != nil {
			next.Instances[result.Instance] = *result.Holding
		} else if known {
			next.Instances[result.Instance] = holding
		}
	}
	stored := slices.ContainsFunc(results, func(r Result) bool { return r.Holding != nil })
	everywhere := !slices.ContainsFunc(results, func(r Result) bool { return r.Holding == nil })
	for _, source := range t.Sources {
		good, known := s.LastGood[source.UID]
		// A route stays refused until the instance that refused it accepts it.
		switch refused := next.rejects(source.UID); {
		case stored && source.Problem == nil && !refused:
			content := source.Content
			// An instance that has not answered may yet refuse it.
			if known && !everywhere {
				content.Earlier = good.Earlier
				if good.Earlier == nil && good.Generation != content.Generation {
					content.Earlier = &good
				}
			}
			next.LastGood[source.UID] = content
		case refused && good.Earlier != nil && good.Generation == source.Generation:
			next.LastGood[source.UID] = *good.Earlier
		case known:
			next.LastGood[source.UID] = good
		}
	}
	return next
}

// Pack returns the state as it is stored: JSON, compressed.
func (s State) Pack() []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	// Neither a buffer nor these types can fail.
	_, _ = json.NewEncoder(writer).Encode(s), writer.Close()
	return packed.Bytes()
}

// Unpack reads a stored state. One that is damaged is empty, which costs only the routes' last good forms.
func Unpack(packed []byte) State {
	var s State
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil || json.NewDecoder(io.LimitReader(reader, maxState)).Decode(&s) != nil {
		return State{}
	}
	return s
}
