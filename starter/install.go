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
Run this with --crds before each upgrade, because Helm does not upgrade CRDs. It is
safe to repeat, and it does not change objects that Helm manages.

With --image, it also starts two workers from that image in the namespace
sluice-system, and one Temporal pod with a persistent volume. That is meant for
trying Sluice out. For production, or to set any option, use the Helm chart.`,
		Example: "  sluice install --crds\n  sluice install --image example.com/sluice-worker:v0.1.0",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if crds == (image != "") || !isImage(cmp.Or(image, "none")) {
				return usageError("give either --crds to apply only the CRDs and the admission policies, or --image with the worker's image to install a trial")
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
	command.Flags().BoolVar(&crds, "crds", false, "apply only the CRDs and the admission policies")
	command.Flags().StringVar(&image, "image", "", "also run the worker from this image, and a Temporal server for a trial")
	command.Flags().BoolVar(&installer.SkipPolicy, "skip-policy", false, "do not apply the admission policies")
	command.Flags().BoolVar(&installer.Downgrade, "downgrade", false, "replace CRDs that are newer than this CLI; what is stored in their extra fields is lost")
	return command
}
