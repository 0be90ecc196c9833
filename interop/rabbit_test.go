//go:build unix

package interop

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// rabbitHome is where scripts/clients.sh installs RabbitMQ.
const rabbitHome = "rabbitmq/bin"

// brokerPatience is for a start, which takes the broker far longer than anything else that tests wait for.
const brokerPatience = 3 * time.Minute

// A rabbit is a RabbitMQ node on loopback, with durable queues.
type rabbit struct {
	t       *testing.T
	address string
	bin     string
	env     []string
	node    *process
}

func newRabbit(t *testing.T, queues ...string) *rabbit {
	t.Helper()
	bin, err := filepath.Abs(rabbitHome)
	require.NoError(t, err)
	_, err = os.Stat(filepath.Join(bin, "rabbitmq-server"))
	requireInstalled(t, err)

	ports, dir := sparePorts(t, 3), t.TempDir()
	r := &rabbit{t: t, address: "127.0.0.1:" + ports[0], bin: bin}
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	config := fmt.Sprintf("listeners.tcp.1 = %s\ndistribution.listener.interface = 127.0.0.1\ndisk_free_limit.absolute = 1MB\n"+
		"definitions.import_backend = local_filesystem\ndefinitions.local.path = %s\n", r.address, write("definitions.json", rabbitDefinitions(queues)))
	r.env = append(os.Environ(),
		"PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "HOME="+dir,
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT="+ports[1], "RABBITMQ_DIST_PORT="+ports[2], "RABBITMQ_NODENAME=interop@localhost",
		"RABBITMQ_CONFIG_FILE="+write("rabbitmq.conf", config), "RABBITMQ_ENABLED_PLUGINS_FILE="+write("plugins", "[].\n"),
		"RABBITMQ_MNESIA_BASE="+dir, "RABBITMQ_LOG_BASE="+dir,
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none") // no spinning beside other tests

	// Left to itself, the node would start a port mapper that outlives the test.
	r.run("epmd")
	return r
}

func rabbitDefinitions(queues []string) string {
	declared := make([]string, len(queues))
	for i, name := range queues {
		declared[i] = fmt.Sprintf(`{"name": %q, "vhost": "/", "durable": true, "auto_delete": false, "arguments": {}}`, name)
	}
	return `{"vhosts": [{"name": "/"}], "users": [{"name": "router", "password": "secret", "tags": []}],
		"permissions": [{"user": "router", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}],
		"queues": [` + strings.Join(declared, ", ") + `]}`
}

// sparePorts returns free ports below those that the system hands out, so that they stay free while the broker is down.
func sparePorts(t *testing.T, n int) (ports []string) {
	t.Helper()
	for port := 20000 + rand.N(10000); len(ports) < n; port++ {
		require.Less(t, port, 32768, "no port is free")
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			l.Close()
			ports = append(ports, strconv.Itoa(port))
		}
	}
	return ports
}

// run starts one of the broker's programs in a process group of its own, since its script leaves the work to a child.
func (r *rabbit) run(program string) *process {
	r.t.Helper()
	cmd := exec.Command(filepath.Join(r.bin, program))
	cmd.Env, cmd.SysProcAttr = r.env, &syscall.SysProcAttr{Setpgid: true}
	p := startProcess(r.t, cmd)
	r.t.Cleanup(func() { killGroup(p) })
	return p
}

func killGroup(p *process) {
	select {
	case <-p.exited:
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // it may have exited since
		<-p.exited
	}
}

// start returns once the broker listens.
func (r *rabbit) start() {
	r.t.Helper()
	r.node = r.run("rabbitmq-server")
	for timeout := time.After(brokerPatience); ; {
		if conn, err := net.Dial("tcp", r.address); err == nil {
			conn.Close()
			return
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-r.node.exited:
		case <-timeout:
		}
		output, _ := r.node.stdout.read()
		r.t.Fatalf("RabbitMQ did not start:\n%s", output)
	}
}

func (r *rabbit) crash() { killGroup(r.node) }
