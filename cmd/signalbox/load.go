package main

import (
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

// parse reads TOML, or either format of Dispatch's.
func parse(source conf.Source, options conf.Options) (conf.Result, error) {
	if source.IsDispatch() {
		return conf.Translate(options, source)
	}
	config, err := router.ParseConfig(source.Name, source.Data)
	return conf.Result{Config: config}, err
}

func printWarnings(w io.Writer, warnings []error) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "warning:", errorText(warning))
	}
}
