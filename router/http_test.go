package router

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-router/signalbox/internal/certtest"
)

// A browser asks one router over HTTP.
type browser struct {
	t    *testing.T
	http *http.Client
	base url.URL
}

func browse(t *testing.T, r *Router) browser {
	t.Helper()
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return browser{t, &http.Client{Transport: transport, Timeout: patience}, url.URL{Scheme: "http", Host: r.HTTPAddr().String()}}
}

// as logs in as one of [httpUsers].
func (b browser) as(user string) browser {
	b.base.User = url.UserPassword(user, user+"-secret")
	return b
}

func (b browser) open(method, path, body string) *http.Response {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.base.String()+path, strings.NewReader(body))
	require.NoError(b.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := b.http.Do(request)
	require.NoError(b.t, err)
	b.t.Cleanup(func() { response.Body.Close() })
	return response
}

// want makes a request, and returns the body of a response with the given status.
func (b browser) want(code int, method, path, body string) string {
	b.t.Helper()
	response := b.open(method, path, body)
	text, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	require.Equal(b.t, code, response.StatusCode, "%s: %s", path, text)
	return string(text)
}

func (b browser) get(code int, path string) string {
	b.t.Helper()
	return b.want(code, http.MethodGet, path, "")
}

func (b browser) post(code int, path, body string) string {
	b.t.Helper()
	return b.want(code, http.MethodPost, "/api/v1/"+path, body)
}

// list returns one attribute of the items on all pages.
func (b browser) list(attribute, query string) (values []any) {
	b.t.Helper()
	for after := ""; ; {
		var page struct {
			Items []map[string]any
			Next  any
		}
		require.NoError(b.t, json.Unmarshal([]byte(b.get(http.StatusOK, "/api/v1/"+query+"&after="+url.QueryEscape(after))), &page))
		for _, item := range page.Items {
			values = append(values, item[attribute])
		}
		if page.Next == nil {
			return values
		}
		after = fmt.Sprint(page.Next)
	}
}

// httpUsers turns HTTP on, with users given as name=manage. The anonymous one may use every address.
func httpUsers(t *testing.T, users ...string) string {
	t.Helper()
	var text strings.Builder
	text.WriteString("\n[http]\nlisten = 0\n")
	for _, user := range users {
		name, manage, _ := strings.Cut(user, "=")
		fmt.Fprintf(&text, "[[user]]\nname = %q\nmanage = %q\n", name, manage)
		if name == "anonymous" {
			text.WriteString("send = ['#']\nreceive = ['#']\n")
			continue
		}
		hash, err := bcrypt.GenerateFromPassword([]byte(name+"-secret"), bcrypt.MinCost)
		require.NoError(t, err)
		fmt.Fprintf(&text, "password_hash = '%s'\n", hash)
	}
	return text.String()
}

// serveText runs a standalone router, whose reloads read the text as it then is.
func serveText(t *testing.T, text string) (*Router, *atomic.Pointer[string]) {
	t.Helper()
	var file atomic.Pointer[string]
	file.Store(&text)
	load := func() (Config, error) {
		return ParseConfig("r.toml", []byte("router.id = 'A'\nlistener = { listen = 0, auth = ['anonymous'] }\n"+*file.Load()))
	}
	config, err := load()
	require.NoError(t, err)
	return serve(t, newRouterWith(t, config, &Options{LogOutput: t.Output(), LoadConfig: load})), &file
}

// startHTTPMesh links A to B. Each text follows its router's [mesh].
func startHTTPMesh(t *testing.T, textA, textB string) (a, b *meshRouter) {
	t.Helper()
	m := newTestMesh(t)
	a = m.start("A", "listen = 0\n%s", textA)
	b = m.start("B", "listen = 0\njoin = [%q]\n%s", a.MeshAddr(), textB)
	a.awaitRoute("B", "B", 1)
	b.awaitRoute("A", "A", 1)
	return a, b
}

const orderedJobs = "[[address]]\nprefix = 'jobs'\n[address.queue]\nordered = true\n"

func TestHTTPListsInPages(t *testing.T) {
	r, _ := serveText(t, httpUsers(t))
	c, b := newClient(t, dialMemory(t, r)), browse(t, r)
	names := []any{"a", `<img src="x">\`, "zoë", "right\u202eleft", "e", "f"}
	for _, name := range names {
		c.receiver(name.(string), 1)
	}

	assert.Contains(t, b.get(http.StatusOK, "/api/v1/why?address=a"), `"held_up":false`)
	for _, count := range []int{1, 4, 6, 1000} {
		assert.Equal(t, names, b.list("address", fmt.Sprint("addresses?count=", count)), "asking leaves no address of its own")
	}
	assert.Len(t, b.list("id", "connections?"), 1, "nor a connection")
	assert.Equal(t, []any{"zoë"}, b.list("address", "addresses?contains=zo"))
	for _, kind := range []string{"neighbours", "queues", "members", "tasks", "lanes", "keys"} {
		assert.JSONEq(t, `{"items":[],"next":null}`, b.get(http.StatusOK, "/api/v1/"+kind))
	}
	assert.Contains(t, b.get(http.StatusBadRequest, "/api/v1/addresses?after=x"), "must be an integer")
	assert.Contains(t, b.get(http.StatusBadRequest, "/api/v1/why?address="+strings.Repeat("a", 2000)), "1024")
	assert.Contains(t, b.post(http.StatusForbidden, "drain", ""), "read-only", "loopback gives no right over HTTP")
}

func TestHTTPAsksThroughTheMesh(t *testing.T) {
	a, other := startHTTPMesh(t, httpUsers(t, "anonymous=read", "ann=write"), httpUsers(t, "anonymous=read"))
	other.client().receiver("far?name=eu-1", 1)
	b := browse(t, a.Router)

	assert.Equal(t, []any{"A", "B"}, b.list("id", "routers?count=1"))
	assert.Equal(t, []any{"B"}, b.list("id", "neighbours?router=A"))
	assert.Equal(t, []any{"A"}, b.list("id", "neighbours?router=B"))
	assert.Equal(t, []any{"far"}, b.list("address", "addresses?router=B&count=1"), "the way back for replies is not listed")
	assert.Contains(t, b.get(http.StatusOK, "/api/v1/why?address=far&router=B"), "eu-1")
	assert.Contains(t, b.get(http.StatusNotFound, "/api/v1/links?router=C"), "knows of no router")
	b.as("ann").get(http.StatusForbidden, "/api/v1/routers?router=B")
	b.as("ann").post(http.StatusForbidden, "drain?router=B", "")
	assert.Equal(t, []any{false}, b.list("draining", "router?router=B"), "B decides, and knows no ann")

	other.stop()
	a.awaitNoRoute("B")
	assert.Contains(t, b.get(http.StatusServiceUnavailable, "/api/v1/routers?router=B"), "no route")
}

func TestHTTPOperatesQueuesAndStreamsTheirEvents(t *testing.T) {
	users := httpUsers(t, "anonymous=none", "ann=write", "bob=read")
	r, file := serveText(t, users+orderedJobs)
	ann, bob := browse(t, r).as("ann"), browse(t, r).as("bob")
	stream := bufio.NewScanner(bob.open(http.MethodGet, "/api/v1/events", "").Body)
	awaitEvent := func(name string) bool {
		for stream.Scan() {
			if strings.HasPrefix(stream.Text(), `data: {"event":"`+name+`"`) {
				return true
			}
		}
		return false
	}
	newClient(t, dialSocket(t, r)).receiver("jobs?queue=default", 1)
	require.True(t, awaitEvent("scheduler-changed"))

	const hold = `{"address": "jobs", "key": "k*"}`
	bob.post(http.StatusForbidden, "queues/hold", hold)
	assert.Contains(t, ann.post(http.StatusOK, "queues/hold", hold), `"summary":"holding`)
	assert.Equal(t, []any{"k*"}, bob.list("key", "keys?address=jobs&queue=default"))
	ann.post(http.StatusOK, "queues/resume", hold)
	assert.Empty(t, bob.list("key", "keys?"))
	ann.post(http.StatusNotFound, "queues/retry", `{"address": "none", "key": "k"}`)
	ann.post(http.StatusBadRequest, "queues/lanes", `{"address": "jobs"}`)

	ann.post(http.StatusOK, "reload", "")
	ann.post(http.StatusOK, "queues/lanes", `{"address": "jobs", "lanes": 4}`)
	require.True(t, awaitEvent("switch-changed"), "a reload that spares bob spares his stream")
	assert.Equal(t, []any{4.0}, bob.list("lanes", "queues?"))

	file.Store(new("nonsense = 1"))
	assert.Contains(t, ann.post(http.StatusConflict, "reload", "{}"), "nonsense")
	file.Store(new(httpUsers(t, "anonymous=none", "ann=write") + orderedJobs))
	ann.post(http.StatusOK, "reload", "")
	bob.get(http.StatusUnauthorized, "/api/v1/queues")
	awaitEvent("none of that name")
	assert.NoError(t, stream.Err(), "the stream ends with bob's right")
}

func TestHTTPOutlivesADrain(t *testing.T) {
	r, _ := serveText(t, "router.drain_timeout = '1h'"+httpUsers(t, "anonymous=none", "ann=write"))
	b, c := browse(t, r), newClient(t, dialSocket(t, r))
	receiver := c.receiver("work", 1)
	_, err := c.sender("work").SendWithReceipt(c.ctx, amqp.NewMessage(nil), nil)
	require.NoError(t, err)
	unsettled, err := receiver.Receive(c.ctx, nil)
	require.NoError(t, err)
	b.get(http.StatusOK, "/readyz")

	assert.Contains(t, b.as("ann").post(http.StatusOK, "drain", ""), "summary")
	assert.Contains(t, b.get(http.StatusServiceUnavailable, "/readyz"), "draining")
	b.get(http.StatusOK, "/healthz")
	assert.Contains(t, b.get(http.StatusOK, "/metrics"), "signalbox_draining 1\n")
	stream := b.as("ann").open(http.MethodGet, "/api/v1/events", "")
	require.Equal(t, http.StatusOK, stream.StatusCode)

	_ = receiver.AcceptMessage(c.ctx, unsettled) // the router may close before this returns
	c.wantClosed()
}

func TestHTTPAnswersADrainThatEndsAtOnce(t *testing.T) {
	r, _ := serveText(t, httpUsers(t, "anonymous=write"))
	assert.Contains(t, browse(t, r).post(http.StatusOK, "drain", ""), "summary")
}

func TestHTTPSKnowsUsersByTheirCertificates(t *testing.T) {
	authority := certtest.NewAuthority(t)
	own := authority.IssueServer()
	r, _ := serveText(t, fmt.Sprintf("http = { listen = 0, tls = 't' }\ntls.t = { cert_file = %q, key_file = %q, ca_file = %q }\n"+
		"user = [{ name = 'ann', manage = 'read' }]", own.Cert, own.Key, own.CA))
	with := func(certificate ...certtest.Files) browser {
		b := browse(t, r)
		b.base.Scheme, b.http.Transport.(*http.Transport).TLSClientConfig = "https", authority.ClientConfig(certificate...)
		return b
	}

	assert.JSONEq(t, `{"router":"A","user":"ann","manage":"read"}`, with(authority.IssueClient("ann")).get(http.StatusOK, "/api/v1/session"))
	assert.Contains(t, with(authority.IssueClient("eve")).get(http.StatusForbidden, "/"), "no user")
	with().get(http.StatusUnauthorized, "/")
	with().get(http.StatusOK, "/healthz")
	forger := with(certtest.NewAuthority(t).IssueClient("ann"))
	_, err := forger.http.Get(forger.base.String() + "/api/v1/session")
	assert.Error(t, err, "another authority's certificate")
}

func TestMetricsCountTrafficPassTheLintAndAreDocumented(t *testing.T) {
	a, _ := startHTTPMesh(t, httpUsers(t)+orderedJobs+"[[address]]\nprefix = 'orders'", "")
	c := a.client()
	c.receiver("jobs?queue=default", 1)
	receiver := c.receiver("orders.1", 1)
	receipt, err := c.sender("orders.1").SendWithReceipt(c.ctx, amqp.NewMessage(nil), nil)
	require.NoError(t, err)
	message, err := receiver.Receive(c.ctx, nil)
	require.NoError(t, err)
	require.NoError(t, receiver.AcceptMessage(c.ctx, message))
	_, err = receipt.Wait(c.ctx)
	require.NoError(t, err)

	text := browse(t, a.Router).get(http.StatusOK, "/metrics")
	for _, line := range []string{
		`signalbox_connections 1`,
		`signalbox_messages_received_total{rule="orders.#"} 1`,
		`signalbox_messages_settled_total{outcome="accepted",rule="orders.#"} 1`,
		`signalbox_settlement_seconds_bucket{rule="orders.#",le="600"} 1`,
		`signalbox_settlement_seconds_count{rule="orders.#"} 1`,
		`signalbox_mesh_routers_reachable 2`,
		`signalbox_mesh_link_cost{peer="B"} 1`,
		`signalbox_queue_members{address="jobs",queue="default"} 1`,
	} {
		assert.Contains(t, text, "\n"+line+"\n")
	}
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)

	read := func(path string) string {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(content)
	}
	assert.Equal(t, metricsNamedIn(text), metricsNamedIn(read("../docs/metrics.md")))
	alerted := metricsNamedIn(read("../deploy/alerts.yml"))
	require.NotEmpty(t, alerted)
	assert.Subset(t, metricsNamedIn(text), alerted)
}

// metricsNamedIn returns sorted names, with that of a histogram for those of its series.
func metricsNamedIn(text string) []string {
	names := map[string]bool{}
	for _, match := range regexp.MustCompile(`\b(signalbox_\w+?)(_bucket|_sum|_count)?\b`).FindAllStringSubmatch(text, -1) {
		names[match[1]] = true
	}
	return slices.Sorted(maps.Keys(names))
}
