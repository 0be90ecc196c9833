package conf

import (
	"cmp"
	"slices"

	"github.com/signalbox-router/signalbox/router"
)

// RemoveAddress takes the rule at an index out of a configuration, as the operation
// DELETE does. One that has replaced defaultDistribution gives way to that again.
func RemoveAddress(config *router.Config, i int) {
	if config.Addresses[i].Pattern == everyAddress && config.Router.Vocabulary == router.VocabularyDispatch {
		config.Addresses[i] = defaultRule(cmp.Or(config.Router.Labels["defaultDistribution"], "balanced"))
		return
	}
	config.Addresses = slices.Delete(config.Addresses, i, i+1)
}
