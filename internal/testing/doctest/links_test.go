package doctest

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	heading   = regexp.MustCompile(`(?m)^#{1,6} +(.*?) *$`)
	// link matches an inline link, the definition of a reference, and an HTML attribute.
	link       = regexp.MustCompile(`(?m)\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)|\b(?:src|href)="([^"]+)"`)
	inlineLink = regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`)
	// notInAnchor is what GitHub drops from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\p{L}\p{M}\p{N}_ -]`)
)

// anchors returns the anchors that GitHub gives a page's headings.
func anchors(page string) map[string]bool {
	found := map[string]bool{}
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		title := strings.ToLower(inlineLink.ReplaceAllString(match[1], "$1"))
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")
		anchor := base
		for n := 1; found[anchor]; n++ {
			anchor = fmt.Sprintf("%s-%d", base, n)
		}
		found[anchor] = true
	}
	return found
}

// brokenLinks says what is wrong with each relative link of a page that leads nowhere.
func brokenLinks(t *testing.T, path string) (problems []string) {
	t.Helper()
	prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(read(t, path), ""), "")
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		written := match[1] + match[2] + match[3]
		target, err := url.Parse(written)
		require.NoError(t, err, path)
		if target.IsAbs() {
			continue
		}
		file := path
		if target.Path != "" {
			file = filepath.Join(filepath.Dir(path), target.Path)
		}
		if _, err := os.Stat(file); err != nil {
			problems = append(problems, written+": no such file")
		} else if target.Fragment != "" && filepath.Ext(file) == ".md" && !anchors(read(t, file))[target.Fragment] {
			problems = append(problems, written+": no such heading")
		}
	}
	return problems
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	const root = "../../../"
	pages, err := filepath.Glob(root + "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range append(pages, root+"README.md", root+"CHANGELOG.md") {
		for _, problem := range brokenLinks(t, page) {
			t.Errorf("%s links to %s", strings.TrimPrefix(page, root), problem)
		}
	}
}

func TestAnchorsFollowGitHubsRule(t *testing.T) {
	for page, want := range map[string][]string{
		"# In hold mode Always":             {"in-hold-mode-always"},
		"## Linkerd's `spec.control`, too?": {"linkerds-speccontrol-too"},
		"## Client-side & honor_labels":     {"client-side--honor_labels"},
		"## See [the CLI](cli.md)":          {"see-the-cli"},
		"# Helm\n## Helm\n### Helm":         {"helm", "helm-1", "helm-2"},
		"```sh\n# a comment\n```\n# Größe":  {"größe"},
	} {
		assert.Equal(t, want, slices.Sorted(maps.Keys(anchors(page))), page)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	require.NoError(t, os.WriteFile(page, []byte(strings.Join([]string{
		"# Title",
		"[good](#title), [`good`](page.md#title), [folder](.), [elsewhere](https://example.com/a#b), `[code](absent.md)`",
		"```\n[code](absent.md)\n```",
		`[bad](#gone), [over two` + "\n" + `lines](absent.md#title), <img src="absent.png">`,
		"[reference]: page.md#Title",
	}, "\n")), 0o600))
	assert.Equal(t, []string{
		"#gone: no such heading", "absent.md#title: no such file", "absent.png: no such file", "page.md#Title: no such heading",
	}, brokenLinks(t, page))
}
