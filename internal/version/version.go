// Package version holds the release that all four programs belong to.
package version

// Current is a semantic version. A release build may set it with -ldflags -X.
var Current = "0.1.0"
