package ack

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/proptest"
)

const cartKey = "networking.istio.io/v1alpha3/virtualservices/shop/cart/"

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func cart(generation int64) *Resource {
	return &Resource{Kind: write.ReportedVirtualService, ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "cart", Generation: generation}}
}

var reportTexts = map[string]string{
	"reporter: a\ndataplanecount: 8\ninprogressresources:\n  " + cartKey + "7: 4\n":                   "4",
	"\ufeff---\r\nreporter: a\r\ndataPlaneCount: 8\r\ninProgressResources: {" + cartKey + "7: 4}\r\n": "4",
	`{"reporter": "a", "dataplanecount": 8, "future": [1]}`:                                           "0",
	"reporter: a\ndataplanecount: 8\ninprogressresources: {a/b: 1, " + cartKey + "7: 4}":              "4 Skipping",
	"reporter: a\ndataplanecount: 8\ninprogressresources: {" + cartKey + "7: 9}":                      "0 Skipping",
	"reporter: a\ndataplanecount: 8\ninprogressresources: {" + cartKey + "7: -1}":                     "0 Skipping",
	"reporter: a\ndataplanecount: 8\ninprogressresources: {" + cartKey + "x: 1}":                      "0 Skipping",
	"reporter: a\ndataplanecount: -1":                                                                 "malformed",
	"reporter: a\ndataplanecount: 99999999999":                                                        "malformed",
	"":       "malformed",
	"[1, 2]": "malformed",
}

func TestParsingReports(t *testing.T) {
	for text, want := range reportTexts {
		report := ParseReport(text)
		word, _, _ := strings.Cut(report.Problem, " ")
		got := strings.TrimSpace(fmt.Sprint(report.Acked[cart(7).key()][7], " ", word))
		if report.Malformed {
			got = "malformed"
		}
		assert.Equal(t, want, got, text)
	}
}

func FuzzParseReport(f *testing.F) {
	for text := range reportTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		report := ParseReport(text)
		report.Written = now
		assert.False(t, report.Malformed && report.Problem == "")
		assert.NotContains(t, report.Problem, "\x1b")
		set := reportSetOf(report)
		set.Clients(&v1alpha1.TrafficRouting{}, Audience{})
		for key, generations := range report.Acked {
			for generation := range generations {
				r := &Resource{Kind: write.Kind{GroupVersionResource: key.WithVersion("v1")}}
				r.Namespace, r.Name, r.Generation = key.Namespace, key.Name, generation
				tally := Count(set.Reported(r))
				assert.True(t, 0 <= tally.Confirmed && tally.Confirmed <= tally.Expected)
			}
		}
	})
}

func reportSetOf(reports ...*Report) ReportSet {
	return NewReportSet(reports, func(r *Report) bool { return len(r.OwnerReferences) > 0 }, time.Minute, now)
}

// store applies a write to a resource, and returns its Reconciled condition.
func store(r *Resource, request *write.Request) string {
	if request != nil {
		r.Conditions = request.Body["status"].(write.Fields)["conditions"].([]write.Fields)
	}
	condition := r.condition(v1alpha1.ConditionReconciled)
	return fmt.Sprint(condition["status"], " ", condition["message"])
}

func TestTheTallyCountsEveryLiveReporterForTheMatchingGeneration(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		resource := cart(1)
		resource.Conditions = []write.Fields{{"type": "Theirs"}, {"type": conditionFinished}}
		finished := map[int]bool{}
		for range rapid.IntRange(1, 6).Draw(t, "rounds") {
			if rapid.IntRange(0, 3).Draw(t, "edit") == 0 {
				resource.Generation++
				clear(finished)
			}
			var reports []*Report
			var acked, total int
			for i := range 3 {
				proxies, age := rapid.IntRange(0, 5).Draw(t, "proxies"), rapid.SampledFrom([]time.Duration{0, 0, 59 * time.Second, time.Minute}).Draw(t, "age")
				count, generation := rapid.IntRange(0, proxies).Draw(t, "count"), resource.Generation+rapid.Int64Range(-1, 1).Draw(t, "skew")
				report := ParseReport(fmt.Sprintf("{reporter: r, dataplanecount: %d, inprogressresources: {%s%d: %d}}", proxies, cartKey, generation, count))
				report.Name, report.Written = fmt.Sprint("r", i), now.Add(-age)
				if rapid.Bool().Draw(t, "has a pod") {
					report.OwnerReferences = make([]metav1.OwnerReference, 1)
				}
				reports = append(reports, report)
				switch {
				case age == time.Minute && report.OwnerReferences == nil:
					delete(finished, i)
					continue
				case generation == resource.Generation:
					acked, finished[i] = acked+count, count == proxies
				case finished[i]:
					acked += proxies
				}
				total += proxies
			}
			want := fmt.Sprintf("False %d/%d proxies up to date.", acked, total)
			if total == 0 {
				want = "Unknown No running xDS server reports a proxy that uses this resource."
			} else if acked == total {
				want = strings.Replace(want, "False", "True", 1)
			}
			require.Equal(t, want, store(resource, reportSetOf(reports...).Reconcile(resource, nil, now)))
			require.Nil(t, reportSetOf(rapid.Permutation(reports).Draw(t, "order")...).Reconcile(resource, nil, now.Add(time.Hour)), "no write without a change")
			require.Equal(t, write.Fields{"type": "Theirs"}, resource.Conditions[0])
		}
	})
}

func TestTheTransitionTimeMovesOnlyWithTheStatus(t *testing.T) {
	resource := cart(1)
	for i, c := range []struct {
		acked int
		since string
	}{{1, "12:00"}, {2, "12:00"}, {3, "12:02"}} {
		report := ParseReport(fmt.Sprintf("{reporter: r, dataplanecount: 3, inprogressresources: {%s1: %d}}", cartKey, c.acked))
		report.Written = now
		store(resource, reportSetOf(report).Reconcile(resource, nil, now.Add(time.Duration(i)*time.Minute)))
		assert.Contains(t, resource.condition(v1alpha1.ConditionReconciled)["lastTransitionTime"], c.since)
	}
}

func TestAClientIsConfirmedOnlyIfEveryLiveServerThatHasItSaysSo(t *testing.T) {
	routing := &v1alpha1.TrafficRouting{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", UID: "uid", Generation: 2}}
	proptest.Check(t, func(t *rapid.T) {
		audience := Audience{Service: "web", Mesh: "default", Endpoints: map[string]string{"web": "fresh"}}
		expected, vouched, doubted := map[string]bool{}, map[string]bool{}, map[string]bool{}
		var reports []*Report
		for range rapid.IntRange(0, 3).Draw(t, "servers") {
			service := ServiceReport{
				Routing: rapid.SampledFrom([]types.UID{"uid", "uid", "uid", "namesake"}).Draw(t, "uid"), Generation: rapid.Int64Range(1, 3).Draw(t, "generation"),
				Service: "web", Mesh: "default", Endpoints: map[string]string{"web": rapid.SampledFrom([]string{"fresh", "fresh", "old"}).Draw(t, "endpoints")},
				Rejected: map[string]string{},
			}
			live := rapid.IntRange(0, 3).Draw(t, "live") > 0
			for _, client := range []string{"shop/a", "shop/b"} {
				state := rapid.IntRange(0, 4).Draw(t, "state")
				switch state {
				case 0:
					continue
				case 1:
					service.Behind = append(service.Behind, Channel("web", client))
				case 2:
					service.Rejected[Channel("web", client)] = "no"
				default:
					service.Current = append(service.Current, Channel("web", client))
				}
				if good := state > 2 && service.Generation == 2 && service.Endpoints["web"] == "fresh"; live && service.Routing == "uid" {
					expected[client], vouched[client], doubted[client] = true, vouched[client] || good, doubted[client] || !good
				}
			}
			report := &Report{Content: Content{Server: OwnServer, Services: []ServiceReport{service}}}
			if reports = append(reports, report); live {
				report.Written = now
			}
		}
		if rapid.Bool().Draw(t, "subscribed") {
			audience.Subscribers = []*v1alpha1.Dataplane{{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "a"}, Mesh: "default"}, {Mesh: "other"}}
			dialled := v1alpha1.Subscription{"web": {}}
			audience.Subscribers[0].Status.Subscriptions = map[string]v1alpha1.Subscription{"shop/web": dialled}
			audience.Subscribers[1].Status = audience.Subscribers[0].Status
			if expected["shop/a"] = true; rapid.Bool().Draw(t, "another stream, cut off") {
				dialled["web:81"], doubted["shop/a"] = metav1.Time{}, true
			}
		}
		answers := reportSetOf(reports...).Clients(routing, audience)
		require.Len(t, answers, len(expected))
		for _, answer := range answers {
			require.Equal(t, vouched[answer.Proxy] && !doubted[answer.Proxy], answer.Result == v1alpha1.ResultConfirmed, answer)
		}
	})
}
