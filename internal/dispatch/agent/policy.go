package agent

// policyTypes returns the types policy, vhost and vhostStats.
func (a *agent) policyTypes() []*entityType { return nil }
