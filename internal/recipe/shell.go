package recipe

import "strings"

const bareCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+:,./_-"

// words spells each text as one word of a shell command.
func words(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		if quoted[i] = text; text == "" || strings.Trim(text, bareCharacters) != "" {
			quoted[i] = "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func lines(texts ...string) string { return strings.Join(texts, "\n") }
