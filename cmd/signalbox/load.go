package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

// A loader returns a valid configuration, and the warnings about it.
type loader func() (conf.Result, error)

func readSource(path string) (conf.Source, error) {
	data, err := tomlfile.ReadFile(path)
	return conf.Source{Name: path, Data: data}, err
}

// parse reads TOML, or either format of Dispatch's, and the virtual hosts that it imports.
func parse(source conf.Source, options conf.Options) (conf.Result, error) {
	if source.IsDispatch() {
		return conf.Translate(options, source)
	}
	if options.Users != nil {
		return conf.Result{}, errors.New("a folder of passwords goes only with a file of Dispatch's; in TOML, write a [[user]] for each")
	}
	return parseTOML(source)
}

func parseTOML(source conf.Source, overrides ...func(*router.Config)) (result conf.Result, err error) {
	if result.Config, err = router.ParseConfig(source.Name, source.Data, overrides...); err == nil {
		err = result.ImportVhosts()
	}
	return result, err
}

func printWarnings(w io.Writer, warnings []error) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "warning:", errorText(warning))
	}
}
