package gitgate

import (
	"fmt"
	"io"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
)

// pushable begins the name of each ref that may be pushed to.
const pushable = git.Heads + "hangar/"

// mayPush says whether the caller may write to the remote at all.
func (e *exchange) mayPush() error {
	switch {
	case !e.tenant.Git.Push:
		return fault.Blocked.Errorf("this sandbox may only fetch")
	case e.remote.Submodule:
		return fault.Blocked.Errorf("a submodule may only be fetched").Hint("`hangar sb pull` brings work in a submodule to the sandbox's owner.")
	case e.early:
		return fault.Blocked.Errorf("a program that began before the sandbox was anyone's may only fetch").Hint("Start it again.")
	}
	return nil
}

func (e *exchange) listPushTargets() error {
	if err := e.mayPush(); err != nil {
		return e.refuse(err)
	}
	refs, err := e.upstream.PushTargets(e.r.Context())
	if err != nil {
		return e.refuse(err)
	}
	return e.relay(advertisementOf(git.ReceivePack), refs)
}

func (e *exchange) push() error {
	if err := e.mayPush(); err != nil {
		return e.refuse(err)
	}
	body, err := e.body(git.MaxPack)
	if err != nil {
		return err
	}
	report := e.answer(resultOf(git.ReceivePack))
	push, err := git.ReadPush(body)
	if err == nil {
		err = e.judge(push)
	}
	if err == nil && len(push.Moves) > 0 {
		err = e.upstream.Push(e.r.Context(), push, body, report, func() { e.audit("git.push", describe(push)) })
	}
	if err == nil || e.begun {
		return err
	}
	if _ = e.refuse(err); len(push.Capabilities) == 0 {
		return err
	}
	// Git reads no answer until it has sent everything.
	_, _ = io.CopyN(io.Discard, e.r.Body, git.MaxPack)
	_, err = io.WriteString(report, push.Refusal(err))
	return err
}

// judge refuses a whole push for any part of it.
func (e *exchange) judge(push git.Push) error {
	for _, m := range push.Moves {
		if !strings.HasPrefix(m.Ref, pushable) || m.Ref == git.Heads+e.remote.Default {
			return fault.Blocked.Errorf("a sandbox may push only to hangar/* branches, and not to %s", m.Ref).
				Hint("Nothing was pushed. Use a branch such as this: git push origin HEAD:refs/heads/hangar/NAME")
		}
	}
	// With these some hosts merge the branch, or make the repo public.
	if push.Asks("push-options") {
		return fault.Blocked.Errorf("push options are not passed on").Hint("Push without -o.")
	}
	return nil
}

func describe(push git.Push) string {
	moves := make([]string, len(push.Moves))
	for i, m := range push.Moves {
		moves[i] = fmt.Sprintf("%s %.12s..%.12s", m.Ref, m.Old, m.New)
	}
	return strings.Join(moves, ", ")
}
