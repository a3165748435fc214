package spec_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

func TestThePartsOfAGitSkill(t *testing.T) {
	for source, want := range map[string][4]string{
		"https://a.test/org/skills#review@main":    {"https://a.test/org/skills", "review", "main", "review"},
		"https://a.test/org/skills#/x/y/@feat/z":   {"https://a.test/org/skills", "x/y", "feat/z", "y"},
		"https://a.test/org/skills.git#@v1":        {"https://a.test/org/skills.git", "", "v1", "skills"},
		"https://a.test/org/skills@v1":             {"https://a.test/org/skills", "", "v1", "skills"},
		"ssh://git@a.test/org/skills/":             {"ssh://git@a.test/org/skills/", "", "", "skills"},
		"git@a.test:skills.git":                    {"git@a.test:skills.git", "", "", "skills"},
		"git@a.test:org/skills.git#review@abc1234": {"git@a.test:org/skills.git", "review", "abc1234", "review"},
	} {
		skill := layers(fmt.Sprintf("skills: [{git: %q}]", source))[0].Skills[0]
		url, folder, ref := skill.GitParts()
		equal(t, [4]string{url, folder, ref, skill.EffectiveName()}, want)
	}
}

func TestReadingASkill(t *testing.T) {
	files, err := new(spec.SkillBudget).Read(fstest.MapFS{
		"SKILL.md": {Data: []byte("a"), Mode: 0o600}, "bin/run": {Data: []byte("b"), Mode: 0o700 | fs.ModeSetuid}, ".git/config": {}, "sub/.git": {},
	})
	equal(t, err, nil)
	equal(t, files, []spec.SkillFile{{Path: "SKILL.md", Mode: 0o644, Content: []byte("a")}, {Path: "bin/run", Mode: 0o755, Content: []byte("b")}})

	if _, err := new(spec.SkillBudget).Read(fstest.MapFS{"pipe": {Mode: fs.ModeNamedPipe}}); fault.KindOf(err) != fault.Invalid {
		t.Errorf("a pipe gave %v", err)
	}
}

func TestTheLimitsHoldForAllSkillsTogether(t *testing.T) {
	many := fstest.MapFS{}
	for i := range spec.MaxSkillFiles {
		many[fmt.Sprint(i)] = &fstest.MapFile{}
	}
	for _, full := range []fs.FS{many, fstest.MapFS{"a": {Data: make([]byte, spec.MaxSkillBytes)}}} {
		var budget spec.SkillBudget
		must(budget.Read(full))
		if _, err := budget.Accept([]spec.SkillFile{{Path: "a", Content: []byte("a")}}); err == nil || !strings.Contains(err.Error(), "8 MiB in all") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSentFilesStayInTheirSkill(t *testing.T) {
	for _, paths := range [][]string{{}, {"../a"}, {"/a"}, {"."}, {""}, {"a//b"}, {"a\nb"}, {".git/hooks/x"}, {"a", "a"}, {"a/b", "a-", "a"}} {
		var files []spec.SkillFile
		for _, path := range paths {
			files = append(files, spec.SkillFile{Path: path})
		}
		if _, err := new(spec.SkillBudget).Accept(files); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%q gave %v", paths, err)
		}
	}
}
