package convert

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/manifest"
)

// field is a part of a source object. The only way to its value marks it as read,
// and report lists whatever has not been, so nothing can be dropped in silence.
// An absent field reads as zero.
type field struct {
	path  string
	value any
	keys  map[string]*field
	items []*field

	read bool
	// instead says what to do about a field that has not been carried over, read or not.
	instead string
	// differs says how a field that has been carried over now behaves.
	differs []string
	// mistake says why the source's own controller would not take it either.
	mistake string
}

func newField(path string, value any) *field {
	f := &field{path: path, value: value}
	switch value := value.(type) {
	case map[string]any:
		f.keys = map[string]*field{}
		for key, child := range value {
			f.keys[key] = newField(f.pathTo(key), child)
		}
	case []any:
		for i, item := range value {
			f.items = append(f.items, newField(fmt.Sprintf("%s[%d]", path, i), item))
		}
	}
	return f
}

func (f *field) pathTo(key string) string {
	if strings.Contains(key, ".") {
		return f.path + "[" + key + "]"
	}
	return strings.TrimPrefix(f.path+"."+key, ".")
}

func (f *field) present() bool { return f.value != nil }

func (f *field) get(keys ...string) *field {
	for _, key := range keys {
		if f.present() && f.keys == nil {
			f.mistake = "must be a mapping"
		}
		child := f.keys[key]
		if child == nil {
			child = &field{path: f.pathTo(key)}
		}
		f = child
	}
	return f
}

func (f *field) names() []string { return slices.Sorted(maps.Keys(f.keys)) }

func (f *field) list() []*field {
	if _, ok := f.value.([]any); f.present() && !ok {
		f.mistake = "must be a list"
	}
	f.read = f.read || len(f.items) == 0
	return f.items
}

func scalar[T any](f *field, must string) T {
	value, ok := f.value.(T)
	if f.read = true; f.present() && !ok {
		f.mistake = must
	}
	return value
}

func (f *field) text() string { return scalar[string](f, "must be a string; put it in quotes") }

// require reads a string that must be there.
func (f *field) require(keys ...string) string {
	child := f.get(keys...)
	text := child.text()
	if text == "" && child.mistake == "" && f.mistake == "" {
		f.mistake = child.path + " is missing; add it"
	}
	return text
}

func (f *field) flag() bool { return scalar[bool](f, "must be true or false") }

func (f *field) count() int32 {
	const must = "must be a whole number of 0 or more, without quotes"
	n := scalar[int64](f, must)
	if n < 0 || n > math.MaxInt32 {
		f.mistake, n = must, 0
	}
	return int32(n)
}

var wholePercentage = regexp.MustCompile(`^[0-9]+%$`)

// pods reads a number of pods, or a percentage of the replicas. A percentage above 100% reads as 100%.
func (f *field) pods() intstr.IntOrString {
	if text, ok := f.value.(string); ok && wholePercentage.MatchString(text) {
		// The only error left is that of a number that is too large, for which Atoi returns the largest int.
		percent, _ := strconv.Atoi(strings.TrimSuffix(f.text(), "%"))
		return intstr.FromString(fmt.Sprintf("%d%%", min(percent, 100)))
	}
	n := f.count()
	if f.mistake != "" {
		f.mistake += ", or a percentage such as 25%"
	}
	return intstr.FromInt32(n)
}

func (f *field) number() *float64 {
	if whole, ok := f.value.(int64); ok {
		f.read = true
		return new(float64(whole))
	}
	if n := scalar[float64](f, "must be a number, without quotes"); f.present() {
		return &n
	}
	return nil
}

// loose reads a string or a number as text.
func (f *field) loose() string {
	if whole, ok := f.value.(int64); ok {
		f.read = true
		return fmt.Sprint(whole)
	}
	return f.text()
}

func (f *field) duration() time.Duration {
	text := f.loose()
	d, ok := parseDuration(text)
	if text != "" && !ok {
		f.mistake = "must be a duration, such as 30s or 5m"
	}
	return d
}

// whole reads a field with all that is in it.
func (f *field) whole() any {
	f.read = true
	for _, child := range f.children() {
		child.whole()
	}
	return f.value
}

func (f *field) children() []*field {
	children := slices.Clone(f.items)
	for _, name := range f.names() {
		children = append(children, f.keys[name])
	}
	return children
}

func (f *field) drop(format string, args ...any) { f.instead = fmt.Sprintf(format, args...) }

func (f *field) differ(format string, args ...any) {
	f.differs = appendNew(f.differs, fmt.Sprintf(format, args...))
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// touched reports whether anything in the field has been dealt with.
func (f *field) touched() bool {
	return f.present() && (f.read || f.instead != "" || slices.ContainsFunc(f.children(), (*field).touched))
}

// unread returns the largest parts of the field that nothing has dealt with.
func (f *field) unread() (found []*field) {
	if !f.present() || f.instead != "" {
		return nil
	}
	if !f.touched() && f.path != "" {
		return []*field{f}
	}
	for _, child := range f.children() {
		found = append(found, child.unread()...)
	}
	return found
}

// source is an object of another tool.
type source struct {
	*field
	object manifest.Object
}

// report adds what is to be said about a source to a result.
func (s source) report(result *Result) {
	for _, f := range s.unread() {
		f.instead = advice(s.object.GetKind(), f.path)
	}
	s.visit(s.field, result, false)
}

func (s source) visit(f *field, result *Result, dropped bool) {
	switch {
	case f.mistake != "":
		result.Mistakes = append(result.Mistakes, s.object.Remarkf(f.path, "%s", f.mistake))
		return
	case dropped:
	case f.instead != "" && f.present():
		dropped = true
		result.Dropped = append(result.Dropped, s.object.Remarkf(f.path, "%s", f.instead))
	default:
		for _, difference := range f.differs {
			result.Changed = append(result.Changed, s.object.Remarkf(f.path, "%s", difference))
		}
	}
	for _, child := range f.children() {
		s.visit(child, result, dropped)
	}
}

// parseDuration takes a bare number for seconds, as Argo does.
func parseDuration(text string) (time.Duration, bool) {
	if strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	return max(d, 0), err == nil && d >= 0
}

// spell writes 5m where Go writes 5m0s.
func spell(d time.Duration) v1alpha1.Duration {
	text := d.Truncate(time.Millisecond).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return v1alpha1.Duration(text)
}

func seconds(n int32) v1alpha1.Duration { return spell(time.Duration(n) * time.Second) }
