package agent

// configTypes returns the types whose entities are parts of the router's configuration.
func (a *agent) configTypes() []*entityType { return nil }

// configOperations returns the operations on the log and the schema, by name.
func (a *agent) configOperations() map[string]operation { return nil }
