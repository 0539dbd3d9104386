package manual

import (
	"strings"

	"github.com/stretchr/testify/assert"
)

// releaseAChart follows helm.md, with its waits cut short.
func (u user) releaseAChart() {
	u.underLoad()
	assert.Contains(u, u.follow("helm.md", "Create the chart"), "Checked 1 object")
	u.run(`sed -i 's/duration: 30s/duration: 1s/' hello/templates/rollout.yaml
		echo '  confirm: {drain: 0s}' >>hello/templates/rollout.yaml`)
	const state = "kubectl get rollouts.sluice.dev hello -o jsonpath='{.status.phase} {.status.stable.revision}'"

	u.follow("helm.md", "Install")
	assert.Equal(u, "Healthy hello-v1", u.run(state))
	u.follow("helm.md", "Upgrade")
	assert.Equal(u, "Healthy hello-v2", u.run(state))
	const pods = "kubectl get pods -l app=hello -o name"
	stable := u.run(pods)

	// A crash loop aborts a release at once, and a failed pull only after 30 s.
	upgrade := strings.ReplaceAll(u.blocks("docs/helm.md", "When a release fails", "sh")[0], "unpullable", "crashing")
	assert.Regexp(u, "UPGRADE FAILED: .* hello-v3 was aborted", u.fail(upgrade))
	assert.Equal(u, "Aborted hello-v2", u.run(state))

	assert.Regexp(u, "hello-v3 .* Aborted", u.follow("helm.md", "Roll back"))
	assert.Equal(u, "Healthy hello-v2", u.run(state))
	assert.Equal(u, stable, u.run(pods), "the rollback restarts no pod")

	u.follow("helm.md", "Uninstall")
	assert.Contains(u, u.fail(state), "NotFound")
	u.await(pods+" | wc -l", "0")
}
