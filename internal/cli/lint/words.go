package lint

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/cli/manifest"
)

var (
	index        = regexp.MustCompile(`\[\d+\]`)
	repeatedPath = regexp.MustCompile(`^\S* ?in body `)
	// metadataFields are those that people write.
	metadataFields = []string{"annotations", "finalizers", "generateName", "labels", "name", "namespace", "ownerReferences"}
)

// describe words an error of the API server for someone who has the file open.
func describe(o manifest.Object, err *field.Error) manifest.Remark {
	path := strings.TrimPrefix(err.Field, "<nil>")
	message := repeatedPath.ReplaceAllString(err.Detail, "")
	switch {
	case err.Type == field.ErrorTypeRequired:
		message = cmp.Or(message, "is required") + "; add it"
	case err.Type == field.ErrorTypeNotSupported:
		message = fmt.Sprintf("%.60q is not allowed; %s", fmt.Sprint(err.BadValue), message)
	case err.Type == field.ErrorTypeDuplicate:
		message = err.ErrorBody() + "; keep one"
	case strings.HasSuffix(message, `of type string: "boolean"`):
		message = "must be a string, and YAML reads yes, no, on, off, true and false as booleans; put it in quotes"
	case strings.Contains(message, "must be of type string") && strings.HasPrefix(path, "metadata."):
		message = "must be a string; put it in quotes"
	case strings.HasSuffix(message, `of type string: "integer"`), strings.HasSuffix(message, `of type string: "number"`):
		message = "must be a string; put it in quotes, and give a duration its unit, as in 30s"
	case strings.HasSuffix(message, `of type integer: "string"`), strings.HasSuffix(message, `of type number: "string"`):
		message = "must be a number; write it with no quotes and no unit"
	case strings.HasSuffix(message, `of type object: "boolean"`):
		message = "must be an object; write {} for one with no fields"
	case strings.HasPrefix(path, "spec.rollouts") && strings.Contains(message, "must be of type array"):
		message = "must be a list; write spec.rollouts as a list of groups, such as [[payments], [cart, web]]"
	case strings.HasPrefix(path, "spec.waves") && strings.Contains(message, "must be of type object"):
		message = "must be an object; write each wave as {clusters: [NAME]}"
	case strings.Contains(message, "must be of type date-time"):
		message = `must be a date with a time and an offset, such as "2030-12-20T00:00:00Z" or "2030-12-20T00:00:00+01:00"`
	case strings.HasPrefix(message, "should match '^https?://"):
		message = "must be a URL that begins with http:// or https://, and has no user name or password in it"
	case message == "":
		message = err.ErrorBody()
	}
	return o.Remarkf(path, "%s", message)
}

// advise says what to write in place of an unknown field.
func (r *rules) advise(path string) string {
	if name, ok := strings.CutPrefix(path, "metadata."); ok {
		return suggest(name, metadataFields)
	}
	if _, name, ok := strings.Cut(path, "].judge."); ok && strings.HasPrefix(path, "spec.steps[") {
		return fmt.Sprintf("a judge step is just `judge: {}`, so put %s under spec.judge", name)
	}
	at, parts := r.structural, strings.Split(index.ReplaceAllString(path, ""), ".")
	for len(parts) > 1 {
		next, known := at.Properties[parts[0]]
		if !known {
			break
		}
		for at, parts = &next, parts[1:]; at.Items != nil; {
			at = at.Items
		}
	}
	return suggest(strings.Join(parts, "."), slices.Sorted(maps.Keys(at.Properties)))
}

func suggest(word string, known []string) string {
	if near := nearest(word, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(known) == 0 {
		return "remove it"
	}
	return "use one of " + strings.Join(known, ", ")
}

// nearest returns the known word that a word is most likely a typo of, if there is one. Two swapped letters count as one mistake.
func nearest(word string, known []string) (best string) {
	least := min(len(word)/3, 2) + 1
	for _, candidate := range known {
		if len(word) > len(candidate)+least {
			continue
		}
		if d := edlib.OSADamerauLevenshteinDistance(strings.ToLower(word), strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}
