package store

import "context"

// PutRepoPolicy stores a repo's policy, as JSON, in place of any other.
func (s *Store) PutRepoPolicy(ctx context.Context, repo, document string) error {
	return s.exec(ctx, `INSERT INTO repo_policies (repo, document) VALUES ($1, $2) ON CONFLICT (repo) DO UPDATE SET document = $2`, repo, document)
}

// DeleteRepoPolicy forgets a repo's policy, if it has one.
func (s *Store) DeleteRepoPolicy(ctx context.Context, repo string) error {
	return s.exec(ctx, `DELETE FROM repo_policies WHERE repo = $1`, repo)
}

// RepoPolicy returns a repo's policy, or ErrNotFound.
func (s *Store) RepoPolicy(ctx context.Context, repo string) (string, error) {
	return one(ctx, s, single[string], `SELECT document FROM repo_policies WHERE repo = $1`, repo)
}

// RepoPolicies returns every policy, in the order of the repos' names.
func (s *Store) RepoPolicies(ctx context.Context) ([]string, error) {
	return all(ctx, s, single[string], `SELECT document FROM repo_policies ORDER BY repo`)
}
