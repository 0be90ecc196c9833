package bench

import (
	"cmp"
	"math"
	"slices"
)

// Quantile sorts values and returns the least that a share q of them do not exceed, or zero if there are none.
func Quantile[T cmp.Ordered](values []T, q float64) (value T) {
	if len(values) == 0 {
		return value
	}
	slices.Sort(values)
	return values[max(int(math.Ceil(q*float64(len(values))))-1, 0)]
}

// Median is the [Quantile] of one half.
func Median[T cmp.Ordered](values []T) T { return Quantile(values, 0.5) }

// Medians takes the median of each figure by itself.
func Medians(results []Result) Result {
	of := func(figure func(Result) float64) float64 {
		values := make([]float64, len(results))
		for i, r := range results {
			values[i] = figure(r)
		}
		return Median(values)
	}
	return Result{
		Rate:       of(func(r Result) float64 { return r.Rate }),
		P50Micros:  of(func(r Result) float64 { return r.P50Micros }),
		P99Micros:  of(func(r Result) float64 { return r.P99Micros }),
		CPUMicros:  of(func(r Result) float64 { return r.CPUMicros }),
		PeakRSSMiB: of(func(r Result) float64 { return r.PeakRSSMiB }),
	}
}
