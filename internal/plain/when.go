package plain

import (
	"fmt"
	"time"
)

// When says how long ago a time was, or how far off it is. It counts in nothing under a minute, so that a page at rest does not change.
func When(t time.Time) string {
	var span string
	ahead := time.Until(t)
	switch d := ahead.Abs(); {
	case d < time.Minute && ahead > 0:
		return "in a moment"
	case d < time.Minute:
		return "just now"
	case d.Round(time.Minute) < time.Hour:
		span = fmt.Sprintf("%.0f min", d.Minutes())
	case d < 47*time.Hour:
		span = fmt.Sprintf("%.0f h", d.Hours())
	default:
		span = fmt.Sprintf("%.0f days", d.Hours()/24)
	}
	if ahead > 0 {
		return "in " + span
	}
	return span + " ago"
}
