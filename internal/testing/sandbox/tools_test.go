package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runTools runs tools.sh on a machine that has the basic utilities and some made-up programs.
func runTools(t *testing.T, programs map[string]string) (tools, printed string, err error) {
	t.Helper()
	bin, tools := t.TempDir(), t.TempDir()
	for _, name := range []string{"cat", "chmod", "cut", "mkdir", "mv", "rm", "sha256sum", "uname"} {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Skipf("%s is not installed", name)
		}
		require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	for name, script := range programs {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o700))
	}
	command := exec.CommandContext(t.Context(), "bash", "tools.sh", "lint")
	command.Env = []string{"PATH=" + bin, "SLUICE_TOOLS=" + tools}
	output, err := command.CombinedOutput()
	return tools, string(output), err
}

func TestAnyOfTheThreeInstallersWillDo(t *testing.T) {
	for _, installer := range []string{"micromamba", "mamba", "conda"} {
		tools, printed, err := runTools(t, map[string]string{installer: `echo "$@"; mkdir -p "$5"`})
		require.NoError(t, err, printed)
		assert.Contains(t, printed, "--override-channels --channel conda-forge golangci-lint=")
		assert.FileExists(t, filepath.Join(tools, "lint/.packages"))
	}
}

func TestADownloadThatFailsOrDoesNotMatchItsChecksumIsNeverRun(t *testing.T) {
	for name, curl := range map[string]string{
		"offline":  "exit 6",
		"tampered": `while [ "$1" != --output ]; do shift; done; printf '#!/bin/sh\necho ran\n' >"$2"`,
	} {
		tools, printed, err := runTools(t, map[string]string{"curl": curl})
		require.Error(t, err, name)
		assert.Equal(t, 1, strings.Count(printed, "\n"), printed)
		assert.Contains(t, printed, "install micromamba, mamba or conda")
		assert.NoFileExists(t, filepath.Join(tools, "micromamba"))
	}
}
