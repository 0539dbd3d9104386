package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/install"
)

func (c *cli) install() *cobra.Command {
	var installer install.Installer
	var crds bool
	var image string
	command := &cobra.Command{
		Use:   "install (--crds | --image IMAGE)",
		Short: "Apply the CRDs and the admission policies, or a whole trial install",
		Long: `Apply the CRDs, and the admission policies of the hold mode that the cluster supports.
Do this before each upgrade: Helm does not upgrade CRDs. It is safe to repeat, and
leaves alone what Helm manages.

With --image, also run two workers from that image in namespace sluice-system, and
one Temporal pod on a volume. That is for trials; the Helm chart has the options.`,
		Example: "  sluice install --crds\n  sluice install --image example.com/sluice-worker:v0.1.0",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if crds == (image != "") || !isImage(cmp.Or(image, "none")) {
				return usageError("give either --crds, for the CRDs and the policies alone, or --image with the worker's image, for a trial")
			}
			if err := c.connect(); err != nil {
				return err
			}
			installer.Client = c.client
			err := installer.CRDs(command.Context())
			if err == nil && image != "" {
				err = installer.Trial(command.Context(), image)
			}
			if len(installer.Steps) == 0 {
				return err
			}
			lines := make([]string, len(installer.Steps))
			for i, step := range installer.Steps {
				lines[i] = fmt.Sprintf("%s %s: %s", step.Kind, step.Name, step.Result)
			}
			return errors.Join(err, c.print(installer.Steps, strings.Join(lines, "\n")))
		},
	}
	command.Flags().BoolVar(&crds, "crds", false, "apply only the CRDs and the policies")
	command.Flags().StringVar(&image, "image", "", "also run the worker from this image, with a Temporal for trials")
	command.Flags().BoolVar(&installer.SkipPolicy, "skip-policy", false, "apply no admission policy")
	command.Flags().BoolVar(&installer.Downgrade, "downgrade", false, "replace newer CRDs, and lose what is stored in their further fields")
	return command
}
