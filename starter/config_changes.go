package main

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/text"
)

// configChange says how the content of a ConfigMap or a Secret differs between two revisions. Its JSON holds no value.
type configChange struct {
	v1alpha1.ConfigRef
	Keys []config.KeyChange `json:"keys,omitempty"`
	// Note says what the keys do not, or why they are not known.
	Note string `json:"note,omitempty"`

	from, to config.Content
}

// copyReader reads copies with the user's own rights, each one once.
type copyReader struct {
	// get returns an object's content, and its resourceVersion if it exists.
	get  func(context.Context, v1alpha1.ConfigRef) (config.Content, string, error)
	read map[v1alpha1.ConfigVersion]config.Content
}

func (c *cli) newCopyReader() *copyReader {
	return &copyReader{read: map[v1alpha1.ConfigVersion]config.Content{}, get: func(ctx context.Context, ref v1alpha1.ConfigRef) (config.Content, string, error) {
		return c.client.ConfigContent(ctx, c.namespace, ref)
	}}
}

// changes compares the configuration of two revisions.
func (r *copyReader) changes(ctx context.Context, from, to *revision.Revision) (changes []configChange, _ error) {
	for _, versions := range config.Changes(from.Template, to.Template) {
		change, err := r.compare(ctx, versions)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func (r *copyReader) compare(ctx context.Context, versions config.Change) (configChange, error) {
	change := configChange{ConfigRef: versions.ConfigRef}
	switch {
	case versions.From == "":
		change.Note = "now versioned"
		return change, nil
	case versions.To == "":
		change.Note = "no longer versioned"
		return change, nil
	case versions.From == v1alpha1.ConfigAbsent:
		change.Note = "created"
	case versions.To == v1alpha1.ConfigAbsent:
		change.Note = "deleted"
	}
	var contents [2]config.Content
	for i, name := range []string{versions.From, versions.To} {
		version := v1alpha1.ConfigVersion{ConfigRef: versions.ConfigRef, Version: name}
		content, exists, err := r.content(ctx, version)
		switch {
		case apierrors.IsForbidden(err):
			change.Note = "changed, and you may not read its copies to see how"
			return change, nil
		case err != nil:
			return change, err
		case !exists:
			change.Note = fmt.Sprintf("changed, and the copy %s has been deleted", version.Copy().Name)
			return change, nil
		}
		contents[i] = content
	}
	change.from, change.to, change.Keys = contents[0], contents[1], config.ChangedKeys(contents[0], contents[1])
	return change, nil
}

func (r *copyReader) content(ctx context.Context, version v1alpha1.ConfigVersion) (_ config.Content, exists bool, _ error) {
	if content, known := r.read[version]; known || version.Version == v1alpha1.ConfigAbsent {
		return content, true, nil
	}
	content, resourceVersion, err := r.get(ctx, version.Copy())
	if resourceVersion != "" {
		r.read[version] = content
	}
	return content, resourceVersion != "", err
}

// summary is the change on one line, as in "ConfigMap web: LEVEL changed, RETRIES added".
func (c configChange) summary() string {
	var keys []string
	for _, key := range c.Keys {
		keys = append(keys, key.Key+" "+string(key.Action))
	}
	if c.Note != "" {
		return c.String() + ": " + c.Note
	}
	return c.String() + ": " + text.List(keys)
}

// unified is the change as part of a diff. It shows the values of a ConfigMap's text keys, and of no others.
func (c configChange) unified(from, to string) (string, error) {
	var out strings.Builder
	if c.Note != "" {
		fmt.Fprintf(&out, "%s: %s\n", c, c.Note)
	}
	for _, key := range c.Keys {
		was, wasText := c.from.Data[key.Key]
		is, isText := c.to.Data[key.Key]
		binary := (!wasText && key.Action != config.KeyAdded) || (!isText && key.Action != config.KeyRemoved)
		if c.Kind == v1alpha1.KindSecret || binary || was == is {
			fmt.Fprintf(&out, "%s: key %s %s\n", c, key.Key, key.Action)
			continue
		}
		title := fmt.Sprintf(": %s, key %s", c, key.Key)
		lines, err := unifiedDiff(was, is, from+title, to+title)
		if err != nil {
			return "", err
		}
		out.WriteString(lines)
	}
	return out.String(), nil
}
