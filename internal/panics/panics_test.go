package panics

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func second(items []string) string { return items[1] }

func TestOnlyTheRuntimesOwnWordsAreTold(t *testing.T) {
	assert.Nil(t, Catch(func() {}))
	require.ErrorContains(t, Catch(func() { second([]string{"hunter2"}) }), "in panics.second: runtime error: index out of range [1] with length 1")

	core, logs := observer.New(zap.DebugLevel)
	log := NewLog(zap.New(core))
	for i, value := range []any{"hunter2", errors.New("hunter2"), map[string]string{"PASSWORD": "hunter2"}} {
		caught := log.Catch("Rollout", fmt.Sprint(i), func() { panic(value) })
		require.ErrorContains(t, caught, fmt.Sprintf("a value of type %T", value))
		assert.NotContains(t, fmt.Sprint(caught, logs.All()[i].ContextMap()), "hunter2")
	}
}

func TestAStackIsLoggedOnceForEachObject(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	log := NewLog(zap.New(core))
	for _, object := range []string{"shop/web", "shop/web", "shop/cart", "shop/web"} {
		require.Error(t, log.Catch("Rollout", object, func() { second(nil) }))
	}
	require.Equal(t, 2, logs.Len())
	assert.Contains(t, logs.All()[0].ContextMap()["stack"], "panics.second")
}

func TestAMembersPanicIsRaisedByWaitOnceTheOthersHaveFinished(t *testing.T) {
	var finished bool
	caught := Catch(func() {
		var group WaitGroup
		group.SetLimit(1)
		group.Go(func() { second(nil) })
		group.Go(func() { finished = true })
		group.Wait()
	})
	require.ErrorContains(t, caught, "in panics.second")
	assert.Contains(t, string(caught.stack), "panics.second")
	assert.True(t, finished)

	var group ErrGroup
	group.Go(func() error { return assert.AnError })
	require.ErrorIs(t, group.Wait(), assert.AnError)
}
