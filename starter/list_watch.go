package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// redrawEvery keeps a burst of changes from redrawing a long table once for each.
const redrawEvery = 250 * time.Millisecond

// watchList shows some Rollouts, and then their changes until the context ends.
func (c *cli) watchList(ctx context.Context, first []*v1alpha1.Rollout, selector labels.Selector) error {
	changes, err := changesOf[v1alpha1.Rollout](ctx, c, write.Rollout, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return err
	}
	list := &liveList{listing: listing{c.namespace, selector}, rollouts: map[string]*v1alpha1.Rollout{}}
	list.widest = list.header()
	for _, rollout := range first {
		list.rollouts[keyOf(rollout)] = rollout
		list.widen(list.row(rollout, time.Now()))
	}
	screen := newScreen(c.out)
	var redraw <-chan time.Time
	switch {
	case c.output != "":
		// The watch begins with the present version of each.
	case screen.size == nil:
		err = c.print(nil, list.table(first, time.Now()))
	default:
		redraw = time.Tick(redrawEvery)
	}
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case now := <-redraw:
			err = screen.redraw(list.table(list.sorted(), now))
		case change := <-changes:
			switch row := list.apply(change, time.Now()); {
			case c.output != "":
				err = c.printRollout(change.object, "")
			case screen.size == nil && row != "":
				err = c.print(nil, row)
			}
		}
	}
	return err
}

// liveList is the Rollouts that a watch has seen.
type liveList struct {
	listing
	rollouts map[string]*v1alpha1.Rollout
	// widest has the widest cell so far of each column, so that a row that is printed later lines up with those above it.
	widest []string
}

func (l *liveList) widen(row []string) {
	for i, cell := range row {
		if len(cell) > len(l.widest[i]) {
			l.widest[i] = cell
		}
	}
}

func keyOf(rollout *v1alpha1.Rollout) string { return rollout.Namespace + " " + rollout.Name }

func (l *liveList) sorted() (rollouts []*v1alpha1.Rollout) {
	for _, key := range slices.Sorted(maps.Keys(l.rollouts)) {
		rollouts = append(rollouts, l.rollouts[key])
	}
	return rollouts
}

// apply takes a change in. It returns the Rollout's new row, or nothing if that looks as it did.
func (l *liveList) apply(change change[v1alpha1.Rollout], now time.Time) string {
	rollout, key := change.object, keyOf(change.object)
	was := l.rollouts[key]
	l.rollouts[key] = rollout
	if change.deleted {
		delete(l.rollouts, key)
		rollout = &v1alpha1.Rollout{ObjectMeta: rollout.ObjectMeta}
		rollout.Status.Message = "Deleted, or no longer matches the selector"
	}
	cells := l.row(rollout, now)
	if was != nil && slices.Equal(l.row(was, now), cells) {
		return ""
	}
	l.widen(cells)
	_, row, _ := strings.Cut(columns([][]string{l.widest, cells}), "\n")
	return row
}
