package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
	"github.com/hangar/hangar/internal/web/page"
	"github.com/hangar/hangar/internal/weblib"
)

const logLines = 1000

func (d *dashboard) sandboxTabRoutes() {
	d.tab("", "overview", func(v *visit, s *client.Sandbox) (facts, error) {
		inbox, err := v.inbox(s.Info.Requests)
		return facts{"Timeline": timelineOf(s.Steps, time.Now()), "Inbox": inbox}, err
	})
	d.tab("/logs", "logs", logs)
	d.tab("/changes", "changes", changes)
	d.tab("/runs", "runs", func(v *visit, s *client.Sandbox) (facts, error) {
		runs, err := v.api.AgentRuns(v.Context(), s.ID, maxRows)
		return facts{"Runs": runs, "Cut": len(runs) == maxRows}, err
	})
	d.tab("/artifacts", "artifacts", func(v *visit, s *client.Sandbox) (facts, error) {
		artifacts, err := v.api.Artifacts(v.Context(), s.ID)
		return facts{"Artifacts": newest(artifacts)}, err
	})

	d.tab("/terminal", "terminal", func(v *visit, _ *client.Sandbox) (facts, error) {
		page.Allow(v.header, "style-src", "'unsafe-inline'") // xterm.js writes its own rules
		return facts{"HasXterm": d.HasLibrary(weblib.Xterm) && d.HasLibrary(weblib.XtermFit)}, nil
	})
	d.relay("/sandboxes/{ref}/session", "/api/sandboxes/{ref}/session")

	d.tab("/screen", "screen", func(*visit, *client.Sandbox) (facts, error) { return facts{}, nil })
	d.action("/sandboxes/{ref}/screen", func(v *visit) (string, error) {
		ticket, err := v.api.ScreenTicket(v.Context(), v.PathValue("ref"), v.field("control") != "")
		if err != nil {
			return "", err
		}
		return ticket.URL, nil
	})

	d.handle("POST /sandboxes/{ref}/previews/{port}", openPreview)
}

// tab is a page about one sandbox. What the API refuses of it is shown under the sandbox's heading.
func (d *dashboard) tab(path, name string, gather func(*visit, *client.Sandbox) (facts, error)) {
	d.page("/sandboxes/{ref}"+path, "sandbox/"+name, func(v *visit) (facts, error) {
		s, err := v.api.SandboxOrRemoved(v.Context(), v.PathValue("ref"))
		if err != nil {
			return nil, err
		}
		found, err := gather(v, s)
		if err != nil {
			found = facts{"Problem": page.Problem(err)}
		}
		found["Sandbox"], found["Tab"] = s, name
		return found, nil
	})
}

func logs(v *visit, s *client.Sandbox) (facts, error) {
	var names []string
	for _, p := range s.Processes {
		names = append(names, p.Name)
	}
	var underway string
	for _, step := range s.Steps {
		if slices.Contains(spec.Steps, step.Name) {
			names = append(names, step.Name)
			if step.State != client.StepDone {
				underway = step.Name
			}
		}
	}
	found := facts{"Names": names, "Limit": logLines}
	if len(names) == 0 || s.State != client.Running && s.State != client.Starting {
		found["Names"] = nil
		return found, nil
	}
	name := cmp.Or(v.field("of"), underway, names[0])
	log, err := v.api.ProcessLog(v.Context(), s.ID, name, logLines)
	if err != nil {
		return nil, err
	}
	found["Name"], found["Text"] = name, strings.Join(log.Lines, "\n")
	return found, nil
}

func changes(v *visit, s *client.Sandbox) (facts, error) {
	patch, err := v.api.Diff(v.Context(), s.ID)
	if err != nil {
		return nil, err
	}
	defer patch.Close()
	diff, err := readDiff(patch, "hangar sb diff "+s.Name)
	return facts{"Diff": diff}, err
}

// openPreview makes a link only now, since one lasts two minutes. It goes there by Refresh, as after
// a redirect the form-action of our policy would hold for the link and wherever the app then leads.
func openPreview(w http.ResponseWriter, v *visit) {
	previews, err := v.api.Previews(v.Context(), v.PathValue("ref"))
	i := slices.IndexFunc(previews, func(p client.Preview) bool { return strconv.Itoa(int(p.Port)) == v.PathValue("port") })
	if i < 0 {
		page.Fail(w, cmp.Or[error](err, fault.NotFound.Errorf("that port has no preview").Hint("Declare it under `ports` in the repo's file.")))
		return
	}
	w.Header().Set("Refresh", "0; url="+previews[i].URL)
	page.Write(w, http.StatusOK, page.Page{Title: "Opening the preview"})
}
