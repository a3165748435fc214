package web

import (
	"fmt"
	"html/template"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/web/page"
)

// formats is what templates may call.
var formats = template.FuncMap{
	"prose":    page.Prose,
	"output":   output,
	"cut":      func(limit int, text string) string { return plain.Cut(text, limit) },
	"relative": plain.When,
	"duration": duration,
	"lasted":   func(from, to time.Time) string { return duration(to.Sub(from).Seconds()) },
	"bytes":    func(n int64) string { return humanize.IBytes(uint64(max(n, 0))) },
	"count":    humanize.Comma,
	"dollars":  dollars,
	"commit":   func(id string) string { return id[:min(len(id), 7)] },
	"repoName": func(repo string) string { return strings.TrimSuffix(path.Base(repo), ".git") },
	"prefixed": strings.HasPrefix,
	"standing": client.Sandbox.Standing,
	"words":    func(state any) string { return strings.ReplaceAll(fmt.Sprint(state), "_", " ") },
	"tone":     func(state any) string { return tones[fmt.Sprint(state)] },
}

// tones colours the states of everything. One that is not here is grey.
var tones = map[string]string{
	"ready": "good", "done": "good", "succeeded": "good", "approved": "good", "answered": "good", "intact": "good",
	"starting": "busy", "running": "busy", "queued": "busy", "restarting": "busy", "removing": "busy", "unfinished": "busy", "provisioning": "busy", "verifying": "busy",
	"not ready": "warn", "waiting": "warn", "pending": "warn", "needs input": "warn", "awaiting approval": "warn",
	"failed": "bad", "uncertain": "bad", "denied": "bad", "broken": "bad",
}

func duration(seconds float64) string {
	switch whole := int(seconds); {
	case seconds < 1:
		return fmt.Sprintf("%d ms", int(seconds*1000))
	case seconds < 60:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%d min %d s", whole/60, whole%60)
	default:
		return fmt.Sprintf("%d h %d min", whole/3600, whole/60%60)
	}
}

func dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// output is what a terminal would leave of a program's output, less its colours.
func output(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		lines = append(lines, plain.Text(line[strings.LastIndexByte(line, '\r')+1:]))
	}
	return strings.Join(lines, "\n")
}
