//go:build linux

package guest

var RunService = runService
