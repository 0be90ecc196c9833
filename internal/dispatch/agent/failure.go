package agent

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/signalbox-router/signalbox/internal/management"
)

// Clients match on these descriptions.
var (
	errForbidden = failuref(http.StatusForbidden, "Forbidden")
	errNotFound  = failuref(http.StatusNotFound, "Not Found")
	errUnnamed   = badRequest("No name or identity provided")
)

// failuref returns an error with a status code. Any other error is answered as a bad request.
func failuref(code int32, format string, args ...any) error {
	return &management.StatusError{Code: code, Description: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return failuref(http.StatusBadRequest, format, args...)
}

func asFailure(err error) *management.StatusError {
	if failure, ok := errors.AsType[*management.StatusError](err); ok || err == nil {
		return failure
	}
	return &management.StatusError{Code: http.StatusBadRequest, Description: err.Error()}
}
