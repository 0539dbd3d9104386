package convert

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
)

// Argo's conditions are programs. Only these forms are sure to mean the same here.
var (
	comparison = regexp.MustCompile(`^\s*(?:result(?:\[0\])?|asFloat\(result(?:\[0\])?\))\s*(<=|>=|<|>|==)\s*(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*$`)
	equality   = regexp.MustCompile(`^\s*result((?:\.[A-Za-z_]\w*)*)\s*==\s*(true|false|"[^"\\]*"|'[^'\\]*')\s*$`)
	plainPath  = regexp.MustCompile(`^(?:\{\$?((?:\.[A-Za-z_]\w*|\[\d+\])*)\})?$`)

	negation = map[string]string{"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
)

// bounds turns the conditions into the range of numbers that passes.
func (m *metric) bounds() {
	success, failure := m.get("successCondition"), m.get("failureCondition")
	if !success.present() && !failure.present() {
		m.fail("it has no condition, and a check of a number needs a min or a max")
	}
	if success.present() {
		for term := range strings.SplitSeq(m.filled(success), "&&") {
			m.bound(success, term, false)
		}
	}
	if failure.present() {
		for term := range strings.SplitSeq(m.filled(failure), "||") {
			m.bound(failure, term, true)
		}
	}
	if success.present() && failure.present() {
		failure.differ("a number that meets neither condition now fails, where Argo would pause")
	}
}

func (m *metric) bound(condition *field, term string, negated bool) {
	found := comparison.FindStringSubmatch(term)
	if found == nil || (negated && found[1] == "==") {
		m.fail("its condition %.80q cannot be written as a lowest and a highest number", strings.TrimSpace(condition.loose()))
		return
	}
	operator := found[1]
	if negated {
		operator = negation[operator]
	}
	n, err := strconv.ParseFloat(found[2], 64)
	if err != nil {
		m.fail("the number %.40s is out of range", found[2])
	}
	// min and max include their number. For a count, `< 1` must not let 1 pass.
	switch operator {
	case "<":
		n = math.Nextafter(n, math.Inf(-1))
	case ">":
		n = math.Nextafter(n, math.Inf(1))
	}
	if operator[0] != '<' {
		m.check.Min = new(max(n, ptr.Deref(m.check.Min, n)))
	}
	if operator[0] != '>' {
		m.check.Max = new(min(n, ptr.Deref(m.check.Max, n)))
	}
}

// judgeAnswer converts the conditions of a web metric, which apply to the part of the answer at a JSONPath.
func (m *metric) judgeAnswer(jsonPath string) {
	success, failure := m.get("successCondition"), m.get("failureCondition")
	path := plainPath.FindStringSubmatch(jsonPath)
	equal := equality.FindStringSubmatch(m.filled(success))
	switch {
	case path == nil:
		m.fail("its jsonPath has more than field names and indexes")
	case !success.present() && !failure.present():
	case equal != nil && !failure.present():
		m.check.HTTP.Condition = "body" + path[1] + equal[1] + " == " + equal[2]
	default:
		m.check.HTTP.Value = "body" + path[1]
		if strings.Contains(success.loose()+failure.loose(), "result[0]") {
			m.fail("its condition picks an item from a list")
		}
		m.bounds()
	}
}
