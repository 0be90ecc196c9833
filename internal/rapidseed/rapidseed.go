// Package rapidseed makes the property tests that import it try the same cases
// in every run. To try others, give go test -rapid.seed=N, or 0 for random ones.
package rapidseed

import (
	"flag"

	_ "pgregory.net/rapid" // which registers the flag
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
