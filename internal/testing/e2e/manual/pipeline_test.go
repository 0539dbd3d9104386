package manual

import (
	"github.com/stretchr/testify/assert"
)

// releaseFromAPipeline follows pipelines.md and on-call.md, and leaves the tutorial's version stable.
func (u user) releaseFromAPipeline() {
	u.underLoad()
	u.follow("pipelines.md", "Add a gate")
	assert.Contains(u, u.follow("pipelines.md", "Write the job"), "web-v4 is stable")
	assert.Contains(u, u.run("./release.sh nginx:1.29 true"), "nginx:1.29 is already stable", "the job may run again")
	assert.Contains(u, u.follow("on-call.md", "Go back to the previous version"), "web-v2 is stable")

	u.fail("./release.sh nginx:1.30 false")
	u.await("sluice status web", "was aborted")
	assert.Regexp(u, "default +web +Aborted .*the tests failed", u.follow("on-call.md", "See what is going on"))
	assert.Contains(u, u.follow("on-call.md", "Find out why a release was aborted"), "web-v5 was aborted (admin requested an abort: the tests failed)")
	assert.Contains(u, u.fail("./release.sh nginx:1.30 true"), "sluice retry web", "an aborted image does not pass for released")

	u.run("sluice retry web --until Paused")
	u.follow("on-call.md", "Stop a release")
	u.follow("on-call.md", "Go back to the previous version")
	assert.Regexp(u, "admin +paused web-v5 +checking the error rate", u.follow("on-call.md", "Find out who did what"))
	assert.Contains(u, u.run("./release.sh nginx:1.27 false"), "nginx:1.27 is already stable")
	u.run("kubectl apply -f rollout.yaml")
	u.awaitOnlyStable()
}
