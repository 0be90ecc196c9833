package agent

import (
	"cmp"
	"maps"
	"net/http"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/internal/dispatch/logline"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/logbook"
	"github.com/signalbox-router/signalbox/router"
)

const defaultModule = "DEFAULT"

var enableWords = map[router.LogLevel]string{
	router.LogDebug: "trace+", router.LogInfo: "info+", router.LogWarn: "warning+", router.LogError: "error+",
}

// logModules show the router's one log as an entity for each of Dispatch's modules.
// Its level is the lowest that any of them has been given.
type logModules struct {
	agent   *agent
	config  router.LogConfig  // effective; the rest holds for as long as this is the router's
	enables map[string]string // by module, as they were given; DEFAULT always has one
	output  string            // as it was given
}

func (a *agent) logType() *entityType {
	m := &logModules{agent: a}
	return &entityType{Type: schema.Log, list: m.list, update: m.update}
}

func moduleNames() []string { return schema.Log.Attribute("module").Values }

func (m *logModules) list(*request) (entities []entity) {
	if now := m.agent.router.Effective().Log; now != m.config {
		m.config, m.enables = now, map[string]string{defaultModule: enableWords[now.Level]}
		m.output = cmp.Or(now.File, string(now.Output), string(router.LogToStderr))
	}
	for _, module := range moduleNames() {
		entities = append(entities, m.entity(module))
	}
	return entities
}

func (m *logModules) entity(module string) entity {
	identity := schema.Log.Name + "/" + module
	e := entity{"identity": identity, "name": identity, "module": module, "enable": orNull(m.enables[module])}
	if module == defaultModule {
		e["outputFile"], e["includeTimestamp"], e["includeSource"] = m.output, true, false
	}
	return e
}

func (m *logModules) update(r *request, current entity, changes map[string]any) (entity, error) {
	module, enables, output := current.text("module"), maps.Clone(m.enables), m.output
	if enable, ok := changes["enable"]; ok {
		enables[module], _ = enable.(string)
	}
	level, err := lowestLevel(enables)
	if err != nil {
		return nil, badRequest("enable: %v", err)
	}
	switch wanted, ok := changes["outputFile"].(string); {
	case !ok || wanted == output:
	case wanted == "":
		return nil, badRequest(`outputFile is empty; give a path, "stderr", "stdout" or "syslog"`)
	case module != defaultModule:
		return nil, badRequest("the router has one log for all modules, so only log/DEFAULT takes an outputFile")
	default:
		output = wanted
	}
	err = m.agent.edit(r, output != m.output, func(config *router.Config) error {
		if config.Log.Level = level; output != m.output {
			config.Log.Output, config.Log.File = conf.LogOutput(output)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	m.config, m.enables, m.output = m.agent.router.Effective().Log, enables, output
	return m.entity(module), nil
}

func lowestLevel(enables map[string]string) (router.LogLevel, error) {
	lowest := router.LogError
	for module, enable := range enables {
		level, err := conf.LogLevel(enable)
		if err != nil {
			return "", err
		}
		if module == defaultModule {
			level = cmp.Or(level, router.LogInfo)
		}
		if level != "" && level.Level() < lowest.Level() {
			lowest = level
		}
	}
	return lowest, nil
}

// logStatsType counts all records as those of DEFAULT.
func (a *agent) logStatsType() *entityType {
	return &entityType{Type: schema.LogStats, list: func(*request) (entities []entity) {
		counts := map[string]uint64{}
		for level, n := range a.log.Counts() {
			counts[logline.LevelName(level)] += n
		}
		for _, module := range moduleNames() {
			e := entity{"identity": schema.LogStats.Name + "/" + module, "name": module}
			for _, level := range []string{"trace", "debug", "info", "notice", "warning", "error", "critical"} {
				if e[level+"Count"] = 0; module == defaultModule {
					e[level+"Count"] = counts[level]
				}
			}
			entities = append(entities, e)
		}
		return entities
	}}
}

// errLogIsLocal keeps the names of users, peers and files from strangers who may read only because nothing says otherwise.
var errLogIsLocal = failuref(http.StatusForbidden,
	`with no [[user]], the log is shown only on loopback: connect from the router's own machine, or set manage = "read" under [router]`)

// recentLog answers GET-LOG. A record has no place in the source.
func (a *agent) recentLog(r *request) (any, error) {
	var byDefault bool
	a.inspect(func(c *core.Core) { byDefault = c.HasDefaultRights() })
	if byDefault && !r.from.Loopback {
		return nil, errLogIsLocal
	}
	limit, err := r.number("limit", logbook.Capacity)
	lines := []any{}
	for _, record := range a.log.Latest(limit) {
		line := logline.Describe(record)
		lines = append(lines, []any{line.Module, line.Level, line.Text, nil, nil, record.Time.Unix()})
	}
	return lines, err
}
