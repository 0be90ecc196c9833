// Package rabbit runs a RabbitMQ node on loopback, for tests and benchmarks.
package rabbit

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// The one user, who may do everything.
const (
	User     = "router"
	Password = "secret"
)

// StartTimeout bounds [Node.Start]. It allows for a busy machine.
const StartTimeout = 3 * time.Minute

// ErrNotInstalled says that the given folder holds no RabbitMQ.
var ErrNotInstalled = errors.New("RabbitMQ is not installed")

// A Queue is a durable queue that the node has from its start.
type Queue struct {
	Name   string
	Quorum bool // rather than classic
}

// Address returns what AMQP 1.0 clients send to and receive from.
func (q Queue) Address() string { return "/queues/" + q.Name }

// A Node is one broker. It keeps its port and its data when it is killed and started again.
type Node struct {
	HostPort string

	bin, dir       string
	env            []string
	mapper, server *group
}

// New prepares a node of the RabbitMQ that scripts/clients.sh has installed in home.
// The node keeps its files in dir. It must be closed, even if it is never started.
func New(home, dir string, queues ...Queue) (*Node, error) {
	bin, err := filepath.Abs(filepath.Join(home, "bin"))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(bin, "rabbitmq-server")); err != nil {
		return nil, fmt.Errorf("%w in %s", ErrNotInstalled, home)
	}
	ports, err := sparePorts(3)
	if err != nil {
		return nil, err
	}
	n := &Node{HostPort: "127.0.0.1:" + ports[0], bin: bin, dir: dir}
	for name, text := range map[string]string{
		"plugins":          "[].\n",
		"definitions.json": definitions(queues),
		"rabbitmq.conf": fmt.Sprintf("listeners.tcp.1 = %s\ndistribution.listener.interface = 127.0.0.1\ndisk_free_limit.absolute = 1MB\n"+
			"definitions.import_backend = local_filesystem\ndefinitions.local.path = %s\n", n.HostPort, n.file("definitions.json")),
	} {
		if err := os.WriteFile(n.file(name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	n.env = append(os.Environ(),
		"PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "HOME="+dir,
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT="+ports[1], "RABBITMQ_DIST_PORT="+ports[2], "RABBITMQ_NODENAME=rabbit@localhost",
		"RABBITMQ_CONFIG_FILE="+n.file("rabbitmq.conf"), "RABBITMQ_ENABLED_PLUGINS_FILE="+n.file("plugins"),
		"RABBITMQ_MNESIA_BASE="+dir, "RABBITMQ_LOG_BASE="+dir,
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none") // no spinning beside other processes

	// Left to itself, the node would start a port mapper that outlives it.
	if n.mapper, err = startGroup(filepath.Join(bin, "epmd"), n.env); err != nil {
		return nil, err
	}
	return n, nil
}

func (n *Node) file(name string) string { return filepath.Join(n.dir, name) }

func definitions(queues []Queue) string {
	declared := make([]string, len(queues))
	for i, q := range queues {
		kind := "classic"
		if q.Quorum {
			kind = "quorum"
		}
		declared[i] = fmt.Sprintf(`{"name": %q, "vhost": "/", "durable": true, "auto_delete": false, "arguments": {"x-queue-type": %q}}`, q.Name, kind)
	}
	return fmt.Sprintf(`{"vhosts": [{"name": "/"}], "users": [{"name": %[1]q, "password": %[2]q, "tags": []}],
		"permissions": [{"user": %[1]q, "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}],
		"queues": [%[3]s]}`, User, Password, strings.Join(declared, ", "))
}

// sparePorts returns free ports below those that the system hands out, so that they stay free while the node is down.
func sparePorts(n int) (ports []string, _ error) {
	for port := 20000 + rand.N(10000); port < 32768; port++ {
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			l.Close()
			if ports = append(ports, strconv.Itoa(port)); len(ports) == n {
				return ports, nil
			}
		}
	}
	return nil, errors.New("no port is free")
}

// Start returns once the node listens.
func (n *Node) Start(ctx context.Context) (err error) {
	if n.server, err = startGroup(filepath.Join(n.bin, "rabbitmq-server"), n.env); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, StartTimeout)
	defer cancel()
	for {
		if conn, err := net.Dial("tcp", n.HostPort); err == nil {
			return conn.Close()
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-n.server.exited:
		case <-ctx.Done():
		}
		n.Kill()
		return fmt.Errorf("RabbitMQ did not start:\n%s", &n.server.output)
	}
}

// Kill ends the node with no chance to save anything.
func (n *Node) Kill() {
	if n.server != nil {
		n.server.kill()
	}
}

// Close ends all of the node's processes.
func (n *Node) Close() {
	n.Kill()
	n.mapper.kill()
}
