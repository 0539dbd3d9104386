// Package names builds object names and digests within Kubernetes' limits.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Digest returns a hexadecimal digest of the parts, of at most 64 digits.
func Digest(digits int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])[:digits]
}

// Join returns base+suffix as an object name of at most limit characters. A base
// that is too long is cut and given a digest, so different bases stay apart.
func Join(base, suffix string, limit int) string {
	if len(base)+len(suffix) <= limit {
		return base + suffix
	}
	tail := "-" + Digest(8, base) + suffix
	return strings.TrimRight(base[:limit-len(tail)], "-.") + tail
}
