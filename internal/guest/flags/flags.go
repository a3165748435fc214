// Package flags reads the command lines of hangar-agent.
package flags

import (
	"flag"
	"io"
)

// Parse reads flags wherever they stand, and returns the other arguments. It prints nothing.
func Parse(set *flag.FlagSet, args []string) (words []string, err error) {
	set.SetOutput(io.Discard)
	for {
		if err := set.Parse(args); err != nil {
			return nil, err
		}
		if set.NArg() == 0 {
			return words, nil
		}
		words, args = append(words, set.Arg(0)), set.Args()[1:]
	}
}
