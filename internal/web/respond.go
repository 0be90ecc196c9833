package web

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/signalbox-router/signalbox/internal/client"
)

// A statusError is a request's failure that the server finds by itself.
type statusError struct {
	code int
	text string
}

func (e *statusError) Error() string { return e.text }

func refuse(code int, format string, args ...any) error {
	return &statusError{code, fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

// fail answers with an error of this package or of package client.
func fail(w http.ResponseWriter, err error) {
	code, text := client.Status(err)
	if own, ok := errors.AsType[*statusError](err); ok {
		code = own.code
	}
	switch code {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Basic realm="Signalbox", charset="UTF-8"`)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	body, _ := client.JSON(map[string]string{"error": text}) // no string is refused
	writeJSON(w, code, append(body, '\n'))
}

// respond answers with a value that encoding/json knows.
func respond(w http.ResponseWriter, value any) error {
	body, err := client.JSON(value)
	if err == nil {
		writeJSON(w, http.StatusOK, append(body, '\n'))
	}
	return err
}

func writeJSON(w http.ResponseWriter, code int, body []byte) {
	write(w, code, "application/json", body)
}

func writeLine(w http.ResponseWriter, code int, line string) {
	write(w, code, "text/plain; charset=utf-8", []byte(line+"\n"))
}

func write(w http.ResponseWriter, code int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(code)
	_, _ = w.Write(body) // if the caller has gone, there is nobody to tell
}

// only refuses every other method. GET includes HEAD.
func only(method string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method && (method != http.MethodGet || r.Method != http.MethodHead) {
			w.Header().Set("Allow", method)
			fail(w, refuse(http.StatusMethodNotAllowed, "this path takes only %s", method))
			return
		}
		next.ServeHTTP(w, r)
	})
}
