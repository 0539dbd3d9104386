package panics

import (
	"go.uber.org/zap"
	"k8s.io/utils/lru"
)

// remembered is how many panics a Log knows again.
const remembered = 4096

// Log writes a panic's stack once for each object, however often the worker tries that object again.
type Log struct {
	log  *zap.Logger
	seen *lru.Cache
}

// NewLog returns a Log that writes to a logger.
func NewLog(log *zap.Logger) *Log { return &Log{log, lru.New(remembered)} }

// Record logs a panic unless it has done so before.
func (l *Log) Record(kind, object string, caught *Error) {
	key := [...]string{kind, object, caught.function}
	if _, seen := l.seen.Get(key); seen {
		return
	}
	l.seen.Add(key, nil)
	l.log.Error("Cannot handle an object", zap.String("kind", kind), zap.String("object", object), zap.Error(caught), zap.ByteString("stack", caught.stack))
}

// Catch calls a function that works on an object, and records and returns its panic if it has one.
func (l *Log) Catch(kind, object string, f func()) *Error {
	caught := Catch(f)
	if caught != nil {
		l.Record(kind, object, caught)
	}
	return caught
}

// Contain is Catch for a caller that has nobody else to tell.
func (l *Log) Contain(kind, object string, f func()) { _ = l.Catch(kind, object, f) }
