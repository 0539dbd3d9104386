package kube

import (
	"slices"

	"go.uber.org/zap"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/adapter/redact"
	"sluice.dev/sluice/internal/plan/write"
)

// holdsTemplate reports whether admission sees a pod template in any write of a kind, whatever the write carries.
// The errors of such writes must be redacted.
func holdsTemplate(kind write.Kind) bool {
	return slices.Contains([]write.Kind{write.Deployment, write.StatefulSet, write.ReplicaSet, write.Revision, write.Pod, write.Job, write.Component}, kind)
}

// WarningLogger logs the API server's warnings in place of client-go, which would log what admission says of a template.
func WarningLogger(log *zap.Logger) rest.WarningHandler { return warningLogger{log} }

type warningLogger struct{ log *zap.Logger }

func (w warningLogger) HandleWarningHeader(_ int, _, text string) {
	w.log.Info("The API server warns", zap.String("warning", redact.APIWarning(text)))
}
