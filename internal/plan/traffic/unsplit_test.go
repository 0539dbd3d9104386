package traffic

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

func TestAWithdrawalIsConfirmedAnewOnlyIfTheRouteMayHaveLedToTheCanaryAgain(t *testing.T) {
	for _, kind := range []string{"HTTPRoute", "GRPCRoute", "VirtualService"} {
		for _, c := range []struct {
			name string
			// rounds holds the specs that another writer stores between two of Sluice's writes.
			rounds [][]string
			stands bool
		}{
			{"the manifest", [][]string{{"manifest"}}, true},
			{"the manifest, again and again", [][]string{{"manifest"}, {"manifest"}, {"manifest"}}, true},
			{"the old split", [][]string{{"split"}}, false},
			{"the old split, hidden by the manifest", [][]string{{"split", "manifest"}}, false},
			{"the manifest, and later the old split", [][]string{{"manifest"}, {"split"}}, false},
		} {
			t.Run(kind+"/"+c.name, func(t *testing.T) {
				s := providers[kind].store(t, []rule{{"r", []match{{path: "/a"}}, []backend{{"web", 1}}}})
				specs := map[string]route.Fields{"manifest": s.spec()}
				s.write(s.route().Guarded("web", map[string]string{"web": "web-canary"}).MetadataWrites())
				require.NoError(t, s.apply(editOf(t, "web", "weight: 50")))
				specs["split"] = s.spec()
				withdraw := func() (answer string) {
					s.converge(func(r *route.Route) []write.Request {
						outcome, err := r.Apply(route.Edit{Owner: "web", Intent: "uid/2", Token: "tweb", Withdrawn: []string{"web"}})
						require.NoError(t, err)
						return outcome.Writes
					})
					probe, _ := s.probe()
					return probe.Answer
				}
				answer, confirmed := withdraw(), s.route().Observed()

				var next string
				for _, round := range c.rounds {
					for _, spec := range round {
						s.objects["r"]["spec"] = specs[spec]
						route.Map(s.objects["r"], "metadata")["generation"] = s.route().Generation + 1
					}
					beforeRepair := s.route().Observed()
					next = withdraw()
					assert.Equal(t, beforeRepair == confirmed, s.route().Observed() == confirmed, "the verdict does not wait for the repair")
				}
				assert.Equal(t, c.stands, next == answer, "the probe's answer stays")
				assert.Equal(t, c.stands, s.route().Observed() == confirmed, "the tally stays")
			})
		}
	}
}
