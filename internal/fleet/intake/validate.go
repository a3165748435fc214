package intake

import (
	"context"
	"errors"
	"path"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/spec"
)

// Validate says what would keep a sandbox of the caller's with this file from being ready. It fetches nothing.
func (in *Intake) Validate(ctx context.Context, caller access.Person, request client.Validate) (result client.Validation, err error) {
	var repo plan.Repo
	if request.Repo != "" {
		if repo, err = in.repo(ctx, caller, request.Repo, path.IsAbs(request.Repo)); err != nil {
			return result, err
		}
	}
	result.Problems = []client.FileProblem{}
	repo.File, err = spec.ParseRepoFile(spec.RepoFilePath, []byte(request.Content))
	if problems, invalid := errors.AsType[spec.Problems](err); invalid {
		for _, p := range problems {
			result.Problems = append(result.Problems, client.FileProblem{Line: p.Line, Column: p.Column, Message: p.Message, Suggestion: p.Suggestion})
		}
		return result, nil
	}
	planned, err := in.Planner.Make(ctx, plan.Request{Caller: caller, Environment: request.Environment}, repo)
	if err != nil && fault.KindOf(err) == fault.Failed {
		return result, err
	} else if err != nil {
		planned.Unmet = []client.SetupFailure{{Message: err.Error(), Hint: fault.HintOf(err)}}
	}
	for _, unmet := range planned.Unmet {
		result.Problems = append(result.Problems, client.FileProblem{Field: unmet.Step, Message: unmet.Message, Suggestion: unmet.Hint})
	}
	result.Valid, result.Environment = len(result.Problems) == 0, planned.Environment
	return result, nil
}
