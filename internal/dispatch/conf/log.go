package conf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/router"
)

var (
	logLevelNames = []string{"trace", "debug", "info", "notice", "warning", "error", "critical", "none", "default"}
	logLevels     = map[string]router.LogLevel{
		"trace": router.LogDebug, "debug": router.LogDebug, "info": router.LogInfo, "notice": router.LogInfo,
		"warning": router.LogWarn, "error": router.LogError, "critical": router.LogError, "none": router.LogError,
	}
)

// log folds the modules into the router's one log. DEFAULT sets it, and another
// module can bring it down to info, but not to debug, which would bury that module's lines.
func (t *translator) log(e *schema.Entity) error {
	level, err := LogLevel(e.String("enable"))
	if err != nil {
		return e.Errorf("enable", "%v", err)
	}
	config := &t.config.Log
	if e.String("module") == "DEFAULT" {
		config.Level = level
		config.Output, config.File = LogOutput(e.String("outputFile"))
		t.came("log", e)
		return nil
	}
	if level == router.LogDebug && config.Level != router.LogDebug {
		t.warnf(e, "enable", "has no effect below info: Signalbox has one level for all modules, which is that of DEFAULT")
		level = router.LogInfo
	}
	if level != "" && level.Level() < config.Level.Level() {
		config.Level = level
	}
	if output, file := LogOutput(e.String("outputFile")); e.Has("outputFile") && (output != config.Output || file != config.File) {
		t.warnf(e, "outputFile", "has no effect: Signalbox has one log for all modules, which is that of DEFAULT")
	}
	return nil
}

// LogLevel returns the level that logs all that a value of "enable" asks for, or "" for the default.
func LogLevel(enable string) (least router.LogLevel, _ error) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(enable), isListSeparator) {
		word = strings.TrimSuffix(word, "+")
		if !slices.Contains(logLevelNames, word) {
			return "", fmt.Errorf("unknown level %s; %s", spell.Quote(word), spell.Hint(word, logLevelNames))
		}
		if level := logLevels[word]; level != "" && (least == "" || level.Level() < least.Level()) {
			least = level
		}
	}
	return least, nil
}

// LogOutput returns the two keys of the log that a value of "outputFile" stands for.
func LogOutput(outputFile string) (output router.LogTarget, file string) {
	switch outputFile {
	case "", "stderr":
		return "", ""
	case "stdout", "syslog":
		return router.LogTarget(outputFile), ""
	}
	return "", absolute(outputFile)
}
