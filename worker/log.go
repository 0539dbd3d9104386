package main

import (
	"fmt"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
)

// newLogger returns the worker's logger, and puts client-go's behind it.
func newLogger(level, format string) (*zap.Logger, error) {
	config := zap.NewProductionConfig()
	config.Encoding, config.Sampling, config.DisableStacktrace = format, nil, true
	config.EncoderConfig.EncodeTime = zapcore.ISO8601TimeEncoder
	if err := config.Level.UnmarshalText([]byte(level)); err != nil {
		return nil, fmt.Errorf("--log-level %q: use debug, info, warn or error", level)
	}
	if format != "json" && format != "console" {
		return nil, fmt.Errorf("--log-format %q: use json or console", format)
	}
	log, err := config.Build()
	if err != nil {
		return nil, fmt.Errorf("set up logging: %w", err)
	}
	klog.SetLogger(zapr.NewLogger(log.Named("kubernetes")))
	return log, nil
}

// temporalLogger puts zap behind the SDK's logger.
type temporalLogger struct{ log *zap.SugaredLogger }

func (l temporalLogger) Debug(message string, fields ...any) { l.log.Debugw(message, fields...) }
func (l temporalLogger) Info(message string, fields ...any)  { l.log.Infow(message, fields...) }
func (l temporalLogger) Warn(message string, fields ...any)  { l.log.Warnw(message, fields...) }
func (l temporalLogger) Error(message string, fields ...any) { l.log.Errorw(message, fields...) }
