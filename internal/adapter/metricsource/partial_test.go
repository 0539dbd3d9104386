package metricsource

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/adapter/egress"
)

func TestPartialDataIsNoEvidence(t *testing.T) {
	const (
		passed = "Passed: value 1, limit 1"
		warned = "Error: the answer has a warning, so data may be missing; run the query at the source to see the warning"
	)
	for name, c := range map[string]struct{ fields, want string }{
		"a store of Thanos is down": {`"warnings":["receive series from 10.0.0.1:10901: Unavailable"]`, warned},
		"a remote read has failed":  {`"warnings":["remote_read: Post \"https://store.test/read?key=` + secret + `\": EOF"]`, warned},
		"a note beside a warning":   {`"warnings":["PromQL info: metric might not be a counter","store: PromQL info: lost"]`, warned},
		"warnings were left out":    {`"warnings":["PromQL warning: bucket label is missing","3 more warning annotations omitted"]`, warned},
		"VictoriaMetrics, partial":  {`"isPartial":true`, "Error: the answer is marked as partial; check that every storage node of the source is up"},
		"VictoriaMetrics, whole":    {`"isPartial":false`, passed},
		"a note of Prometheus 3":    {`"infos":["PromQL info: metric might not be a counter","2 more info annotations omitted"]`, passed},
		"a note of Thanos":          {`"warnings":["PromQL info: metric might not be a counter"]`, passed},
		"a remark on the query":     {`"warnings":["PromQL warning: bucket label \"le\" is missing"]`, passed},
		"no warnings":               {`"warnings":[]`, passed},
	} {
		spec := prometheus(serve(t, answers(200, "{"+c.fields+","+one[1:])))
		assert.Equal(t, c.want, read(t, loopback, spec, egress.Credentials{}), name)
		_, reading := readAt(t, loopback, spec, egress.Credentials{}, time.Time{})
		assert.False(t, reading.Refused, name)
	}

	// With onNoData: Pass, a series that is on the store that is down would otherwise pass.
	empty := `{"status":"success","warnings":["store is down"],"data":{"resultType":"vector","result":[]}}`
	assert.Equal(t, warned, read(t, loopback, prometheus(serve(t, answers(200, empty))), egress.Credentials{}))
}

func TestAQueryAsksForAllTheDataOrNone(t *testing.T) {
	for _, method := range []string{http.MethodPost, http.MethodGet} {
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != method {
				w.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			assert.Equal(t, `up{a="b&c"} false 1`, strings.Join([]string{r.FormValue("query"), r.FormValue("partial_response"), r.FormValue("deny_partial_response")}, " "))
			answers(200, one)(w, r)
		})
		assert.Contains(t, read(t, loopback, prometheus(address), egress.Credentials{}), "Passed", method)
	}
}
