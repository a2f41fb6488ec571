package diag

// WithPrivilege says how to run jitconv so that it has a capability, such as SYS_PTRACE.
// sudo does not help root, who only lacks a capability in a container.
func WithPrivilege(isRoot bool, capability string) string {
	if isRoot {
		return "in a container with --cap-add " + capability
	}
	return "with sudo"
}
